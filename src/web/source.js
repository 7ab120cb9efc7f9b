// Shows Java source: coloured, with chosen words marked and the lines that fired highlighted.
import { html } from "./dom.js";
import { counted } from "./format.js";
import { findWords, stem } from "./words.js";

const KEYWORDS = new Set(
  (
    "abstract assert boolean break byte case catch char class continue default do double else enum extends false " +
    "final finally float for if implements import instanceof int interface long native new null package private protected public " +
    "record return short static super switch synchronized this throw throws true try var void volatile while yield"
  ).split(" "),
);

/** A group's name is the token's class in the style sheet. */
const TOKEN_PATTERNS = [
  /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))/u,
  /(?<string>"""[^]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')/u,
  /(?<annotation>@|(?<=@)\w+)/u,
  /(?<literal>\d[\w.]*)/u,
  /[\p{L}_$][\p{L}\d_$]*| +|[^]/u,
];
const TOKEN = new RegExp(TOKEN_PATTERNS.map((pattern) => pattern.source).join("|"), "gu");

/** A method of up to this many lines is never cut. A longer one in which no line fired is cut to this many. */
const SHORT_METHOD_LINES = 12;
/** How many lines are kept before and after one that fired. */
const CONTEXT_LINES = 2;
const MAX_EXCERPT_LINES = 30;

/** The excerpts that the reader has expanded. They stay so, which keeps a page as tall as it was when it was left. */
const expandedExcerpts = new Set();

/** @typedef {(name: string, line: number, col: number) => Element | null} Decorate */

/** @param {string} source @param {string[]} marked words or whole identifiers @param {number} [firstLine] */
export function codeBlock(source, marked = [], firstLine) {
  const lines = colouredLines(source, marked);
  return linesBlock(firstLine ? numbered(lines, firstLine, []) : lines);
}

/**
 * A whole method, with its file's line numbers.
 * @param {string} source @param {number} firstLine @param {number[]} fired
 */
export function numberedSource(source, firstLine, fired) {
  return linesBlock(numberedLines(source, firstLine, fired, []));
}

/**
 * A whole file. `decorate` may give an element in place of a name, by its line and its column in code points.
 * @param {string} text @param {number[]} fired @param {Decorate} decorate
 */
export function fileSource(text, fired, decorate) {
  return linesBlock(numbered(colouredLines(text.replace(/\r\n?/g, "\n").replace(/\n$/, ""), [], decorate), 1, fired));
}

/**
 * Some lines of a file, as `fileSource` shows them.
 * @param {string} text @param {[number, number]} range @param {number[]} fired @param {Decorate} decorate
 */
export function sourceRange(text, [first, last], fired, decorate) {
  const lines = text.split(/\r\n?|\n/).slice(first - 1, last);
  const margin = Math.min(...lines.map((line) => (line.trim() ? line.search(/\S/) : Infinity)));
  const source = lines.map((line) => line.slice(margin)).join("\n");
  /** @type {Decorate} */
  const inFile = (name, line, col) => decorate(name, first + line - 1, margin + col);
  return linesBlock(numbered(colouredLines(source, [], inFile), first, fired));
}

/** A unified diff. @param {string} patch */
export function patchBlock(patch) {
  const classes = new Map([["+", "added"], ["-", "removed"], ["@", "comment"]]);
  const lines = patch.trimEnd().split("\n");
  return linesBlock(lines.map((line) => html("span", { class: `line ${classes.get(line[0]) ?? ""}` }, `${line}\n`)));
}

/**
 * A method cut to the neighbourhood of the lines that fired. Each gap is a button that shows the whole.
 * @param {{ key: string, source: string, firstLine: number, fired: number[], marked: string[] }} options
 */
export function sourceExcerpt({ key, source, firstLine, fired, marked }) {
  const lines = numberedLines(source, firstLine, fired, marked);
  if (lines.length <= SHORT_METHOD_LINES || expandedExcerpts.has(key)) return linesBlock(lines);

  const block = linesBlock([]);
  function expand() {
    expandedExcerpts.add(key);
    block.firstElementChild?.replaceChildren(...lines);
    block.focus({ preventScroll: true });
  }

  const kept = indexesToKeep(lines);
  const shown = [];
  let gapStart = 0;
  for (const index of [...kept, lines.length]) {
    const gap = lines.slice(gapStart, index);
    if (gap.length > 2) shown.push(html("button", { class: "gap", click: expand }, `Show ${counted(gap.length, "more line")}`));
    else shown.push(...gap);
    if (index < lines.length) shown.push(lines[index]);
    gapStart = index + 1;
  }
  block.firstElementChild?.replaceChildren(...shown);
  return block;
}

/** The method's first line and those around each that fired, or else that has a mark, in order.
 * @param {HTMLElement[]} lines
 */
function indexesToKeep(lines) {
  const indexes = [...lines.keys()];
  const fired = indexes.filter((index) => lines[index].classList.contains("fired"));
  const marked = indexes.filter((index) => lines[index].querySelector("mark"));
  const wanted = fired.length > 0 ? fired : marked;
  if (wanted.length === 0) return indexes.slice(0, SHORT_METHOD_LINES);

  const isNear = (/** @type {number} */ index) => wanted.some((other) => Math.abs(other - index) <= CONTEXT_LINES);
  const signature = lines.findIndex((line) => !line.textContent?.trimStart().startsWith("@"));
  const kept = indexes.filter((index) => index <= Math.max(0, signature) || isNear(index));
  return kept.slice(0, fired.length > 0 ? MAX_EXCERPT_LINES : SHORT_METHOD_LINES);
}

/** @param {HTMLElement[]} lines */
function linesBlock(lines) {
  // A long file has more lines than a call can have arguments.
  const code = html("code");
  for (const line of lines) code.append(line);
  return html("pre", { tabindex: 0 }, code);
}

/** @param {string} source @param {number} firstLine @param {number[]} fired @param {string[]} marked */
function numberedLines(source, firstLine, fired, marked) {
  return numbered(colouredLines(dedent(source), marked), firstLine, fired);
}

/** @param {HTMLElement[]} lines @param {number} firstLine @param {number[]} fired */
function numbered(lines, firstLine, fired) {
  for (const [index, line] of lines.entries()) {
    line.dataset.line = String(firstLine + index);
    if (fired.includes(firstLine + index)) line.classList.add("fired");
  }
  return lines;
}

/** A method's first line has lost its indentation, so the others lose as much. @param {string} source */
function dedent(source) {
  const [first, ...rest] = source.split("\n");
  let margin = Infinity;
  for (const line of rest) {
    if (line.trim()) margin = Math.min(margin, line.search(/\S/));
  }
  // Without an annotation or the closing brace, every other line is inside the body, and stays indented.
  const hasOuterLine = first.startsWith("@") || rest.at(-1)?.trim().startsWith("}");
  if (!hasOuterLine) margin = Math.max(0, margin - 4);
  return [first, ...rest.map((line) => line.slice(margin))].join("\n");
}

/** An element for each line. @param {string} source @param {string[]} marked @param {Decorate} [decorate] */
function colouredLines(source, marked, decorate) {
  const markedStems = new Set(marked.map(stem));
  let line = html("span", { class: "line" });
  const lines = [line];
  let col = 1;
  for (const token of source.replaceAll("\r", "").matchAll(TOKEN)) {
    const kind = tokenKind(token);
    // A comment or a text block can span lines.
    for (const [index, text] of token[0].split("\n").entries()) {
      if (index > 0) {
        line.append("\n");
        line = html("span", { class: "line" });
        lines.push(line);
        col = 1;
      }
      const decorated = kind !== "comment" && kind !== "string" ? decorate?.(text, lines.length, col) : null;
      col += [...text].length;
      if (decorated) {
        if (kind) decorated.classList.add(kind);
        line.append(decorated);
        continue;
      }
      const pieces = withMarks(text, markedStems);
      if (kind) line.append(html("span", { class: kind }, ...pieces));
      else line.append(...pieces);
    }
  }
  for (const each of lines) each.normalize();
  return lines;
}

/** @param {string} word */
export function isKeyword(word) {
  return KEYWORDS.has(word);
}

/** @param {RegExpExecArray} token */
function tokenKind(token) {
  if (KEYWORDS.has(token[0])) return "keyword";
  for (const [kind, text] of Object.entries(token.groups ?? {})) {
    if (text) return kind;
  }
  return null;
}

/**
 * Marks a whole token or whole words of it: "io" is marked in `IOException`, and not in `Exception`.
 * @param {string} token @param {Set<string>} markedStems
 */
function withMarks(token, markedStems) {
  if (markedStems.size === 0) return [token];
  if (markedStems.has(stem(token))) return [html("mark", {}, token)];
  const pieces = [];
  let end = 0;
  for (const match of findWords(token)) {
    const [word] = match;
    if (!markedStems.has(stem(word))) continue;
    pieces.push(token.slice(end, match.index), html("mark", {}, word));
    end = match.index + word.length;
  }
  pieces.push(token.slice(end));
  return pieces;
}
