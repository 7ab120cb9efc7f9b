// A whole file, in which each name links to what it stands for.
import { ask } from "./client.js";
import { html, quietNote } from "./dom.js";
import { counted } from "./format.js";
import { memberName } from "./methods.js";
import { replaceAddress } from "./navigation.js";
import { fileRoute, route, symbolRoute } from "./routes.js";
import { fileSource, isKeyword } from "./source.js";
import { Refusal } from "./trouble.js";

/**
 * @typedef {import("./methods.js").Method & { start_line: number, end_line: number }} Declared
 * @typedef {{ repo: string, path: string, text: string, problem: string | null, declarations: Declared[],
 *   names: [number, number][] }} SourceFile
 */

/** @param {import("./routes.js").Route} address @returns {Promise<import("./routes.js").View>} */
export async function fileView({ subject, parameters }) {
  /** @type {SourceFile} */
  const file = await ask("file", { path: subject, repo: parameters.get("repo") });
  const source = linkedSource(file, markedLines(parameters));
  const title = file.path.split("/").at(-1) ?? file.path;
  const content = [
    html("h1", {}, title),
    quietNote(`${file.repo} · ${file.path} · ${counted(source.querySelectorAll(".line").length, "line")}`),
    file.problem && html("p", { class: "notice" }, `It is not fully indexed: ${file.problem}`),
    html("div", { class: "annotated" }, html("div", { class: "method" }, source), file.declarations.length > 0 && fileOutline(file)),
  ];
  return { title, content };
}

/** Goes on to the page of what a name stands for.
 * @param {import("./routes.js").Route} address @param {() => boolean} isWanted @returns {Promise<import("./routes.js").View>}
 */
export async function nameView({ subject, parameters }, isWanted) {
  const { symbol } = await ask("definition", { path: subject, ...Object.fromEntries(parameters) });
  if (isWanted()) replaceAddress(symbolRoute(symbol));
  return { title: symbol.name, content: [] };
}

/** Without its file, a declaration is shown all the same, though its names are no links.
 * @param {import("./methods.js").Method} symbol @returns {Promise<SourceFile | null>}
 */
export async function fileOf({ repo, path, name, start_line }) {
  try {
    /** @type {SourceFile} */
    const file = await ask("file", { repo, path });
    // A commit may have landed between the two requests.
    return file.declarations.some((it) => it.name === name && it.start_line === start_line) ? file : null;
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

/** Those of an address's `line=3,7`. @param {URLSearchParams} parameters */
export function markedLines(parameters) {
  return (parameters.get("line") ?? "").split(",").map(Number);
}

/** The width in pixels of the numbers at the left of the lines. */
const NUMBER_WIDTH = 56;

/** @param {SourceFile} file @param {number[]} marked */
function linkedSource(file, marked) {
  const source = fileSource(file.text, marked, nameLinker(file));
  source.addEventListener("click", (event) => {
    const line = event.target;
    if (!(line instanceof HTMLElement) || !line.matches(".line") || event.offsetX > NUMBER_WIDTH) return;
    goToLine(file, Number(line.dataset.line), "nearest");
  });
  source.addEventListener("click", markLocal);
  return source;
}

/** Marks a line of the file that is shown, and makes the address agree.
 * @param {SourceFile} file @param {number} number @param {ScrollLogicalPosition} block
 */
function goToLine(file, number, block) {
  for (const line of document.querySelectorAll(".fired")) line.classList.remove("fired");
  const line = document.querySelector(`.line[data-line="${number}"]`);
  line?.classList.add("fired");
  line?.scrollIntoView({ block, inline: "start" });
  history.replaceState(history.state, "", fileRoute(file, [number]));
}

/** A name that the index knows becomes a link. Any other in a method is taken as one of its variables.
 * @param {SourceFile} file @returns {import("./source.js").Decorate}
 */
export function nameLinker(file) {
  const known = new Set(file.names.map(String));
  const methods = file.declarations.filter((declared) => declared.method_id);
  return (name, line, col) => {
    if (!/^[\p{L}_$]/u.test(name)) return null;
    if (known.has(`${line},${col}`)) {
      const href = route("name", file.path, { repo: file.repo, line: String(line), col: String(col) });
      return html("a", { href }, name);
    }
    if (isKeyword(name)) return null;
    const method = methods.find((each) => each.start_line <= line && line <= each.end_line);
    return method ? html("span", { "data-local": `${method.method_id} ${name}` }, name) : null;
  };
}

/** A click on a variable marks its name all through its method, the declaration included. @param {Event} event */
export function markLocal(event) {
  const chosen = event.target instanceof HTMLElement ? event.target.dataset.local : undefined;
  for (const local of document.querySelectorAll("[data-local]")) {
    local.classList.toggle("same", local.getAttribute("data-local") === chosen);
  }
}

/** @param {SourceFile} file */
function fileOutline(file) {
  const list = html("div", { class: "pane" });
  for (const declared of file.declarations) {
    const member = memberName(declared);
    /** @param {MouseEvent} event */
    function click(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      event.stopPropagation();
      goToLine(file, declared.start_line, "start");
    }
    const link = html("a", { href: fileRoute(file, [declared.start_line]), click }, member || declared.name);
    list.append(html("div", { class: member ? "item member" : "item" }, link));
  }
  return html("aside", {}, html("h3", {}, "Outline"), list);
}
