// The results of a search, or examples to try.
import { ask, resultList } from "./client.js";
import { html, quietNote, table } from "./dom.js";
import { counted, thousands } from "./format.js";
import { plainDoc } from "./javadoc.js";
import { fileRoute, placeLink, route, symbolLink } from "./routes.js";
import { codeBlock } from "./source.js";

/**
 * @typedef {import("./methods.js").Method & { why: { place: string, words: string[] }[], summary: string | null,
 *   snippet: { line: number, text: string, marked: string[], doc?: string } }} Found
 * @typedef {{ repo: string, path: string, line: number, col: number, text: string }} MatchingLine
 */

const SEARCH_EXAMPLES = [
  ["retry with exponential backoff", "what code does"],
  ["ArrayList.add", "a name, whole or begun"],
  ["Connection to node 3 timed out after 5000 ms", "a pasted message, stack trace or bug report"],
  ['"not found"', "an exact phrase"],
];
const FILTER_EXAMPLES = [
  ["calls:Thread.sleep", "calls that"],
  ["uses:TimeUnit.SECONDS", "names that type or field"],
  ["implements:Runnable", "is of a type that extends or implements that"],
  ["annotation:Deprecated", "has that annotation"],
  ["type:*Handler", "is of such a type"],
  ["path:util", "has that in its path; also module: and repo:"],
  ["test:false", "is not a test"],
  ["complexity:>10", "has that many branches"],
  ['neuron:"swallows an exception"', "has that behaviour; also tag:"],
  ["close -path:example", "does not match the word or the filter after a minus"],
];
/** The value of the address's parameter `kind`, and its tab. */
const SEARCH_TABS = [["", "All"], ["method", "Methods"], ["type", "Types"], ["field", "Fields"], ["file", "Files"], ["text", "Exact text"], ["regex", "Regex"]];

/** It stays open from one key to the next. */
const filterHelp = html("details", { class: "filters" }, html("summary", {}, "Filters"), exampleTable(FILTER_EXAMPLES, "Keeps what"));

/** @param {import("./routes.js").Route} address @returns {Promise<import("./routes.js").View>} */
export async function searchView({ subject: query, parameters }) {
  if (!query.trim()) return { title: "Search", content: searchHelp() };
  const kind = parameters.get("kind") ?? "";
  const tally = html("span", { class: "quiet tally" });
  const results = kind === "text" || kind === "regex" ? matchingLines(query, kind, tally) : rankedResults(query, kind, tally);
  return { title: query.slice(0, 80), content: [searchTabs(query, kind, tally), filterHelp, ...(await results)] };
}

/** @param {string} query @param {string} kind @param {Element} tally */
async function rankedResults(query, kind, tally) {
  const parameters = { q: kind ? `kind:${kind} ${query.replace(/(^| )kind:\w+/g, "")}` : query, limit: 20 };
  const firstPage = await ask("search", parameters);
  /** @param {number} length @param {{ total: number | null }} page */
  function onGrow(length, { total }) {
    tally.textContent = total === null ? `More than ${thousands(length)} results` : counted(total, "result");
  }
  const list = resultList("search", parameters, { render: resultCard, none: "Nothing matches.", firstPage, onGrow });
  await list.loaded;
  return [...firstPage.notes.map((/** @type {string} */ note) => html("p", { class: "notice" }, note)), list.element];
}

/** @param {string} pattern @param {string} kind @param {Element} tally */
async function matchingLines(pattern, kind, tally) {
  const parameters = { pattern, fixed: kind === "text", limit: 50 };
  const firstPage = await ask("grep", parameters);
  /** @param {number} length @param {{ next_offset: number | null }} page */
  function onGrow(length, { next_offset }) {
    tally.textContent = next_offset === null ? counted(length, "line") : `More than ${thousands(length)} lines`;
  }
  const list = resultList("grep", parameters, { render: (match) => lineCard(match, kind === "text" ? pattern : null), none: "No line matches.", firstPage, onGrow });
  await list.loaded;
  return [list.element];
}

/** @param {string} query @param {string} chosen @param {Element} tally */
function searchTabs(query, chosen, tally) {
  const tabs = [];
  for (const [kind, label] of SEARCH_TABS) {
    tabs.push(html("a", { href: route("search", query, { kind }), "aria-current": kind === chosen && "page" }, label));
  }
  return html("nav", { class: "tabs", "aria-label": "Kinds of result" }, ...tabs, tally);
}

function searchHelp() {
  const keys = quietNote("Press / to search, the arrow keys to move between results, and Enter to open one.");
  return [exampleTable(SEARCH_EXAMPLES, "To search by"), exampleTable(FILTER_EXAMPLES, "To keep what"), keys];
}

/** @param {string[][]} examples @param {string} heading */
function exampleTable(examples, heading) {
  const rows = [];
  for (const [example, what] of examples) {
    rows.push([html("a", { href: route("search", example) }, html("code", {}, example)), what]);
  }
  return table(["Try", heading], rows);
}

/** @param {Found} found */
function resultCard(found) {
  const header = html("header", {}, symbolLink(found));
  if (!found.method_id) header.append(html("span", { class: "badge known" }, found.kind));
  for (const { place, words } of found.why) {
    header.append(" ", html("span", { class: "badge" }, html("span", { class: "quiet" }, place), ` ${words.join(" ")}`));
  }
  header.append(html("span", { class: "quiet place" }, placeLink(found)));
  const doc = plainDoc(found.snippet.doc ?? found.summary ?? "");
  if (doc) header.append(html("div", {}, doc));
  const { text, marked, line } = found.snippet;
  return html("section", { class: "method result" }, header, codeBlock(text, marked, line));
}

/** Only the start of a regular expression's match is known, so its first word is marked.
 * @param {MatchingLine} match @param {string | null} exact
 */
function lineCard(match, exact) {
  const link = html("a", { href: fileRoute(match, [match.line]) }, `${match.path}:${match.line}`);
  const before = [...match.text].slice(0, match.col - 1).join("");
  const rest = match.text.slice(before.length);
  const marked = exact ?? rest.match(/^(\w+|.?)/u)?.[0] ?? "";
  const parts = [before.trimStart().slice(-200), html("mark", {}, marked), rest.slice(marked.length, marked.length + 300)];
  return html("section", { class: "method result" }, html("header", {}, link), html("pre", { class: "plain" }, ...parts));
}
