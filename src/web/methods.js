// Names methods, and shows one as a card in a list.
import { html } from "./dom.js";
import { lineRanges } from "./format.js";
import { sourceExcerpt } from "./source.js";

/**
 * @typedef {{ method_id?: string | null, type_name: string, name: string, signature?: string, kind: string,
 *   repo: string | null,
 *   path: string | null, start_line: number | null }} Method
 * @typedef {Method & { source: string, lines: number[], is_cut?: boolean }} FiredMethod
 *   `lines` are the file's lines that fired. With `is_cut`, `source` is only the start of the method.
 */

/** @param {Method} method */
export function methodName(method) {
  if (method.kind === "file") return method.name;
  const simpleType = method.type_name.split(".").at(-1);
  return memberName(method) ? `${simpleType}#${memberName(method)}` : `${simpleType}`;
}

/** A field's name or a method's signature. A type has none. @param {Method} method */
export function memberName(method) {
  return isField(method) ? method.name : method.signature;
}

/** A field's initialiser is named after it, and is shown as the field. A block's has no Java name. @param {Method} method */
export function isField({ kind, name }) {
  if (kind === "initializer") return !name.startsWith("<");
  return ["field", "enum_constant", "record_component"].includes(kind);
}

/** @param {Method} method */
export function packageOf(method) {
  return method.type_name.split(".").slice(0, -1).join(".");
}

/** @param {Method} method */
export function methodPlace(method) {
  return method.path ? `${method.repo} · ${method.path}:${method.start_line}` : "";
}

/**
 * @param {FiredMethod} method
 * @param {{ href?: string, badges: Node[], marked?: string[] }} options
 */
export function methodCard(method, { href, badges, marked = [] }) {
  const name = href ? html("a", { href }, methodName(method)) : html("strong", {}, methodName(method));
  const place = html("span", { class: "quiet place" }, methodPlace(method));
  const firstLine = method.start_line ?? 1;
  const key = `${method.method_id} ${method.lines} ${marked}`;
  const excerpt = sourceExcerpt({ key, source: method.source, firstLine, fired: method.lines, marked });
  const card = html("section", { class: "method" }, html("header", {}, name, ...badges, place), excerpt);
  if (method.is_cut) card.append(cutNote(method, firstLine));
  return card;
}

/** @param {FiredMethod} method @param {number} firstLine */
function cutNote(method, firstLine) {
  const lastLine = firstLine + method.source.split("\n").length - 1;
  const unseen = method.lines.filter((line) => line > lastLine);
  const firing = unseen.length > 0 ? `, where ${lineRanges(unseen)} fired` : "";
  return html("footer", { class: "quiet" }, `The method goes on in its file${firing}.`);
}
