// The results of a search, or examples to try.
import { ask, resultList } from "./client.js";
import { html, quietNote, table } from "./dom.js";
import { methodName, methodPlace, plainDoc } from "./methods.js";
import { methodLink, route } from "./routes.js";
import { codeBlock } from "./source.js";

/**
 * @typedef {import("./methods.js").Method & { why: { place: string, words: string[] }[], summary: string | null,
 *   snippet: { text: string, marked: string[] } }} Found
 */

const SEARCH_EXAMPLES = [
  ["retry with exponential backoff", "what a method does"],
  ["ArrayList.add", "a name, whole or begun"],
  ['"not found"', "an exact phrase"],
  ["calls:Thread.sleep test:false", "what it calls, outside the tests"],
  ["parse complexity:>10", "the complex ones"],
  ["close -path:example", "a minus excludes; also module:, type:, uses:, implements:, annotation:, tag: and neuron:"],
];

/** @param {import("./routes.js").Route} address @returns {Promise<import("./routes.js").View>} */
export async function searchView({ subject: query }) {
  if (!query.trim()) return { title: "Search", content: searchHelp() };
  const parameters = { q: query, limit: 20 };
  const firstPage = await ask("search", parameters);
  const list = resultList("search", parameters, { render: resultCard, none: "No method matches.", firstPage });
  await list.loaded;
  return { title: query, content: [...firstPage.notes.map(quietNote), list.element] };
}

function searchHelp() {
  const rows = [];
  for (const [example, what] of SEARCH_EXAMPLES) {
    rows.push([html("a", { href: route("search", example) }, html("code", {}, example)), what]);
  }
  const keys = quietNote("Press / to search, the arrow keys to move between results, and Enter to open one.");
  return [table(["Try", "To search by"], rows), keys];
}

/** A type leads to its methods, and a field to the methods that have its name. @param {Found} found */
function declarationLink(found) {
  const query = found.signature ? `"${found.name}"` : `type:${found.type_name}`;
  return html("a", { href: route("search", query) }, methodName(found));
}

/** @param {Found} found */
function resultCard(found) {
  const header = html("header", {}, found.method_id ? methodLink(found) : declarationLink(found));
  for (const { place, words } of found.why) {
    header.append(html("span", { class: "badge" }, html("span", { class: "quiet" }, place), ` ${words.join(" ")}`));
  }
  header.append(html("span", { class: "quiet place" }, methodPlace(found)));
  if (found.summary) header.append(html("div", {}, plainDoc(found.summary)));
  return html("section", { class: "method result" }, header, codeBlock(found.snippet.text, found.snippet.marked));
}
