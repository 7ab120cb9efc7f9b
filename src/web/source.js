// Shows a method's source, coloured, with chosen words marked.
import { html } from "./dom.js";

/**
 * @typedef {{ method_id: string | null, type_name: string, name: string, signature: string, repo: string | null,
 *   path: string | null, start_line: number | null }} Method
 */

const KEYWORDS = new Set(
  (
    "abstract assert boolean break byte case catch char class continue default do double else enum extends false " +
    "final finally float for if implements instanceof int interface long native new null private protected public " +
    "record return short static super switch synchronized this throw throws true try var void volatile while yield"
  ).split(" "),
);
const TOKEN = /(\/\/.*|\/\*[^]*?(?:\*\/|$))|("""[^]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|(@\w+)|(\d[\w.]*)|([\p{L}_$][\p{L}\d_$]*)|[^]/gu;
const TOKEN_CLASSES = ["comment", "string", "annotation", "literal"];

/** The first line has lost its indentation, so the others lose as much. @param {string} source */
function dedent(source) {
  const [first, ...rest] = source.split("\n");
  const margin = rest.filter((line) => line.trim()).reduce((least, line) => Math.min(least, line.search(/\S/)), 200);
  const kept = rest.at(-1)?.trim().startsWith("}") || first.startsWith("@") ? 0 : 4;
  return [first, ...rest.map((line) => line.slice(Math.max(0, margin - kept)))].join("\n");
}

/** @param {string} source @param {string[]} marked in lower case; a token that holds one of them is marked */
export function highlighted(source, marked = []) {
  const code = html("code");
  for (const [text, ...groups] of dedent(source).matchAll(TOKEN)) {
    const kind = TOKEN_CLASSES[groups.findIndex(Boolean)] ?? (KEYWORDS.has(text) && "keyword");
    const token = kind ? html("span", { class: kind }, text) : text;
    const isMarked = kind !== "comment" && marked.some((word) => text.toLowerCase().includes(word));
    code.append(isMarked ? html("mark", {}, token) : token);
  }
  code.normalize();
  return html("pre", { tabindex: 0 }, code);
}

/** @param {Method} method */
export function methodName(method) {
  return `${method.type_name.split(".").at(-1)}#${method.signature}`;
}

/** @param {Method} method */
export function methodPlace(method) {
  return method.path ? `${method.path}:${method.start_line}` : "";
}
