// The application's pages.
import { ask, pagedList } from "./client.js";
import { html, percent, table, thousands } from "./dom.js";
import { layerNamesOf, neuronExplorer, neuronId } from "./explorer.js";
import { highlighted, methodName, methodPlace } from "./source.js";

/** @typedef {import("./source.js").Method} Method */

const SEARCH_HELP = [
  ["retry with exponential backoff", "what a method does"],
  ["ArrayList.add", "a name, whole or begun"],
  ['"not found"', "an exact phrase"],
  ["calls:Thread.sleep test:false", "what it calls, outside the tests"],
  ["parse complexity:>10", "the complex ones"],
  ["close -path:example", "a minus excludes; also repo:, type:, tag: and neuron:"],
];

/** @param {string} page @param {string} subject */
export function route(page, subject = "") {
  return `#/${page}/${encodeURIComponent(subject)}`;
}

/** @param {Method} method */
function methodLink(method) {
  return method.method_id ? html("a", { href: route("method", method.method_id) }, methodName(method)) : html("span", {}, methodName(method));
}

/** @param {string} query */
export async function searchView(query) {
  if (!query.trim()) {
    const rows = SEARCH_HELP.map(([example, what]) => [html("a", { href: route("search", example) }, html("code", {}, example)), what]);
    return [table(["Try", "To search by"], rows), html("p", { class: "quiet" }, "Press / to search, the arrow keys to move between results, and Enter to open one.")];
  }
  /** @param {Method & { why: { place: string, words: string[] }[], summary: string | null, snippet: { text: string, marked: string[] } }} found */
  const card = (found) =>
    html(
      "section",
      { class: "method result" },
      html(
        "header",
        {},
        methodLink(found),
        ...found.why.map((it) => html("span", { class: "badge" }, html("span", { class: "quiet" }, it.place), ` ${it.words.join(" ")}`)),
        html("span", { class: "quiet place" }, `${found.repo} · ${methodPlace(found)}`),
        found.summary && html("div", {}, plainDoc(found.summary)),
      ),
      highlighted(found.snippet.text, found.snippet.marked),
    );
  const list = pagedList("search", { q: query, limit: 20 }, card, "No method matches.");
  await list.loaded;
  return [list.element];
}

/** Javadoc's inline tags, as their text. @param {string} doc */
function plainDoc(doc) {
  return doc.replace(/\{@\w+\s+#?([^{}]*)\}|<\/?(?:p|b|i|em|code|tt|pre|ul|ol|li|br|strong)>/g, "$1");
}

/** @param {string} method */
export async function methodView(method) {
  const it = await ask("method", { method });
  /** @param {string} title @param {string} operation @param {(result: any) => (Node | string)[]} render @param {string} none */
  const section = (title, operation, render, none, options = {}) => {
    const item = (/** @type {any} */ result) => html("div", { class: "item" }, ...render(result));
    return html("section", {}, html("h3", {}, title), pagedList(operation, { method: it.method_id, ...options }, item, none).element);
  };
  const remark = (/** @type {string} */ text) => html("span", { class: "quiet" }, ` ${text}`);
  const via = (/** @type {{ via: string | null }} */ call) => (call.via ? `, via ${call.via}` : "");
  /** @param {{ id: string, name: string | null, value: number }} neuron */
  const chip = (neuron) => html("a", { class: "badge", href: route("neurons", neuron.id), title: `activation ${neuron.value.toFixed(2)}` }, neuron.name ?? neuron.id);
  return [
    html("h1", {}, methodName(it)),
    html("p", { class: "quiet" }, `${it.repo} · ${methodPlace(it)} · complexity ${it.complexity}`, ...it.tags.map((/** @type {string} */ tag) => html("a", { class: "badge", href: route("search", `tag:${tag}`) }, tag))),
    it.doc && html("p", { class: "doc" }, plainDoc(it.doc)),
    html("div", { class: "method" }, highlighted(it.source)),
    html(
      "div",
      { class: "panels" },
      section("Callers", "callers", (call) => [methodLink(call.caller), remark(`line ${call.lines.join(", ")}${via(call)}`)], "Nothing in the index calls it."),
      section("Callees", "callees", (call) => [methodLink(call.callee), remark(call.unresolved ?? `line ${call.lines.join(", ")}`)], "It calls nothing.", { no_overrides: "true" }),
      section("Similar methods", "similar", (other) => [methodLink(other), remark(other.similarity.toFixed(2))], "There are no others."),
      section("History", "history", (one) => [one.subject, remark(`${one.change} by ${one.author}, ${one.committed_at.slice(0, 10)}, ${one.commit_id.slice(0, 10)}`)], "It has no commits."),
      it.neurons.length > 0 && html("section", {}, html("h3", {}, "Active neurons"), html("div", { class: "chips" }, ...it.neurons.map(chip))),
    ),
  ];
}

/** @type {ReturnType<typeof neuronExplorer> | undefined} */
let explorer;

/** @param {string} id */
export async function neuronsView(id) {
  if (!explorer) {
    /** @type {(import("./explorer.js").Neuron & { network: string })[]} */
    const neurons = [];
    for (let offset = 0; offset !== null && offset <= 9500; ) {
      const page = await ask("neurons", { offset, limit: 500 });
      neurons.push(...page.results);
      offset = page.next_offset;
    }
    const { status } = await ask("status");
    explorer = neuronExplorer(neurons.sort((a, b) => a.layer - b.layer || a.neuron - b.neuron), {
      link: (neuron) => route("neurons", neuronId(neuron)),
      topMethods: async (neuron) => (await ask("neuron", { neuron: neuronId(neuron), limit: 10 })).results,
      methodLink: (method) => route("method", method.method_id ?? ""),
      layerNames: layerNamesOf(status.models.find((/** @type {any} */ it) => it.name === neurons[0]?.network)?.kind),
    });
  }
  await explorer.choose(id);
  return [explorer.element];
}

export async function healthView() {
  const [{ status }, tags] = await Promise.all([ask("status"), ask("tags", { limit: 500 })]);
  const figures = [
    [thousands(status.methods), "methods"],
    [thousands(status.files), "files"],
    [percent(1 - status.unresolved_calls / (status.calls || 1)), `of ${thousands(status.calls)} calls resolved`],
    [thousands(status.problems.length), "files with problems"],
    [`${(status.bytes / 2 ** 20).toFixed(1)} MiB`, "of tables"],
  ];
  /** @param {string} title @param {string[]} headings @param {any[]} items @param {(item: any) => any[]} row */
  const listing = (title, headings, items, row) => (items.length > 0 ? [html("h2", {}, title), table(headings, items.slice(0, 200).map(row))] : []);
  return [
    html("h1", {}, `Snapshot ${status.snapshot}`),
    html("p", { class: "quiet" }, `Published ${new Date(status.indexed_at).toLocaleString()}. ${status.jdk ? `JDK ${status.jdk}` : "No JDK"}; ${status.jars} jars.`),
    html("div", { class: "figures" }, ...figures.map(([value, what]) => html("div", {}, html("strong", {}, value), what))),
    ...listing("Sources", ["Name", "Commit", "State"], status.sources, (it) => [it.name, it.from_disk ? "as on disk" : it.commit?.slice(0, 10), it.failure ?? "up to date at this snapshot"]),
    ...listing("Models", ["Name", "Kind", "Trained on"], status.models, (it) => [it.name, it.kind, `${thousands(it.trained_on_methods)} methods`]),
    ...listing("Tags", ["Name", "Methods"], tags.results, (it) => [html("a", { href: route("search", `tag:${it.name}`) }, it.name), thousands(it.methods)]),
    ...listing("Files with problems", ["File", "Problem"], status.problems, (it) => [`${it.repo} · ${it.path}`, it.problem]),
    ...listing("Missing packages", ["Package", "Unresolved calls"], status.missing_packages.slice(0, 20), (it) => [it.package, thousands(it.calls)]),
  ];
}
