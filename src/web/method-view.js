// One method: its source, tags, neurons, calls and history.
import { ask } from "./client.js";
import { html, quietNote } from "./dom.js";
import { fileOf, markLocal, markedLines, nameLinker } from "./file-view.js";
import { lineRanges } from "./format.js";
import { docParagraph } from "./javadoc.js";
import { isField, methodName } from "./methods.js";
import { MODEL_LABELLED } from "./neuron.js";
import { implementationsPanel, relationPanel, symbolItem, usesPanel } from "./relations.js";
import { placeLink, route, symbolLink, symbolRoute } from "./routes.js";
import { numberedSource, patchBlock, sourceRange } from "./source.js";
import { ownerLink } from "./symbol-view.js";
import { isUnknown } from "./trouble.js";

/**
 * @typedef {{ network: string, id: string, name: string | null, value: number, lines: number[] }} ActiveNeuron
 * @typedef {import("./methods.js").Method & { method_id: string, start_line: number, end_line: number,
 *   complexity: number,
 *   doc: string | null, source: string, tags: string[], inferred_tags: string[], neurons: ActiveNeuron[] }} Description
 */

/**
 * The parameter `line`, or else `network` and `neuron`, say which lines to highlight. `in` is the file that it was in.
 * @param {import("./routes.js").Route} address @param {() => boolean} isWanted @returns {Promise<import("./routes.js").View>}
 */
export async function methodView({ subject, parameters }, isWanted) {
  const method = await findMethod(subject, parameters.get("in"));
  const hasMoved = /^\d+$/.test(subject) && method.method_id !== subject;
  if (hasMoved) parameters.delete("line");
  if (isWanted()) history.replaceState(history.state, "", symbolRoute(method, Object.fromEntries(parameters)));
  const [file, overridden] = await Promise.all([fileOf(method), overriddenBy(method)]);
  const content = [
    html("h1", {}, methodName(method)),
    quietNote(placeLink(method), ownerLink(method), ` · complexity ${method.complexity}`),
    hasMoved && html("p", { class: "notice", role: "status" }, "Its signature, name or place has changed since that link was made."),
    overridden.length > 0 && quietNote("Overrides ", ...overridden.flatMap((above, at) => [at > 0 && ", ", symbolLink(above)])),
    method.tags.length > 0 && tagChips(method),
    docParagraph(method.doc ?? "{@inheritDoc}", await inheritedDoc(method, overridden)),
    sourceWithBehaviours(method, file, parameters),
    html("div", { class: "panels" }, ...relationPanels(method), ...neuronPanels(method)),
    relationPanel("History", "history", { method: method.method_id, patch: true, limit: 5 }, { render: commitItem, none: "It has no commits." }),
  ];
  return { title: methodName(method), content };
}

/** Following a method reads git's history, so that is only asked for when it must be.
 * @param {string} method @param {string | null} path @returns {Promise<Description>}
 */
async function findMethod(method, path) {
  try {
    return await ask("method", { method });
  } catch (error) {
    if (!path || !isUnknown(error)) throw error;
    return ask("method", { method, was_in: path });
  }
}

/** @param {Description} method @returns {Promise<import("./methods.js").Method[]>} */
async function overriddenBy(method) {
  return (await ask("show", { symbol: method.method_id })).overrides;
}

/** @param {Description} method @param {import("./methods.js").Method[]} overridden @returns {Promise<string>} */
async function inheritedDoc(method, overridden) {
  if (method.doc !== null && !method.doc.includes("{@inheritDoc}")) return "";
  for (const { method_id } of overridden) {
    const doc = method_id ? (await ask("show", { symbol: method_id })).doc : null;
    if (doc && !doc.includes("{@inheritDoc}")) return doc;
  }
  return "";
}

/** @param {Description} method */
function tagChips(method) {
  const chips = html("div", { class: "tags" }, "Tags:");
  for (const tag of method.tags) {
    const certainty = method.inferred_tags.includes(tag) ? "inferred" : "known";
    chips.append(html("a", { class: `badge ${certainty}`, href: route("tag", tag) }, `${tag} (${certainty})`));
  }
  return chips;
}

/**
 * The source, beside the neurons that can say which of its lines fired.
 * @param {Description} method @param {import("./file-view.js").SourceFile | null} file @param {URLSearchParams} parameters
 */
function sourceWithBehaviours(method, file, parameters) {
  const source = html("div", { class: "method", click: markLocal });
  /** @param {number[]} lines */
  function highlight(lines) {
    if (file) source.replaceChildren(sourceRange(file.text, [method.start_line, method.end_line], lines, nameLinker(file)));
    else source.replaceChildren(numberedSource(method.source, method.start_line, lines));
  }

  highlight(markedLines(parameters));
  const behaviours = method.neurons.filter((neuron) => neuron.lines.length > 0);
  if (behaviours.length === 0) return source;

  /** @param {ActiveNeuron} neuron */
  function choose(neuron) {
    highlight(neuron.lines);
    source.querySelector(".fired")?.scrollIntoView({ block: "nearest" });
    // The view is already right, so the address is only made to agree with it.
    history.replaceState(history.state, "", symbolRoute(method, { network: neuron.network, neuron: neuron.id }));
  }

  const named = behaviours.filter((neuron) => neuron.name);
  const unnamed = behaviours.filter((neuron) => !neuron.name);
  const list = html("div", { class: "pane" });
  for (const neuron of [...named, ...unnamed]) {
    const radio = html("input", { type: "radio", name: "behaviour", change: () => choose(neuron) });
    radio.checked = neuron.network === parameters.get("network") && neuron.id === parameters.get("neuron");
    if (radio.checked) highlight(neuron.lines);
    const lines = html("span", { class: "quiet place" }, lineRanges(neuron.lines));
    const label = html("label", {}, radio, html("span", {}, neuron.name ?? "unnamed", lines));
    const link = html("a", { href: activeNeuronRoute(neuron), title: "Other methods that it fires for" }, neuron.id);
    list.append(html("div", { class: "item behaviour" }, label, link));
  }
  const help = quietNote("Choose a neuron to see the lines that it fired for. ", MODEL_LABELLED);
  return html("div", { class: "annotated" }, source, html("aside", {}, html("h3", {}, "Behaviours"), help, list));
}

/** A panel for each network whose neurons fire for the method as a whole. @param {Description} method */
function neuronPanels(method) {
  const neurons = method.neurons.filter((neuron) => neuron.lines.length === 0);
  const panels = [];
  for (const network of new Set(neurons.map((neuron) => neuron.network))) {
    const chips = neurons.filter((neuron) => neuron.network === network).map(neuronChip);
    panels.push(html("section", {}, html("h3", {}, `Active neurons of ${network}`), html("div", { class: "chips" }, ...chips)));
  }
  return panels;
}

/** @param {ActiveNeuron} neuron */
function neuronChip(neuron) {
  const title = `Neuron ${neuron.id}, activation ${neuron.value.toFixed(2)}`;
  return html("a", { class: "badge", href: activeNeuronRoute(neuron), title }, neuron.name ?? neuron.id);
}

/** @param {ActiveNeuron} neuron */
function activeNeuronRoute(neuron) {
  return route("neurons", neuron.id, { network: neuron.network });
}

/** @param {Description} description */
function relationPanels(description) {
  const { method_id: method, kind, source } = description;
  const callees = () => relationPanel("Callees", "callees", { method, no_overrides: true }, { render: calleeItem, none: "It calls nothing." });
  if (isField(description)) return [usesPanel(`${description.type_name}#${description.name}`), callees()];
  if (kind === "initializer") return [callees()];
  const panels = [relationPanel("Callers", "callers", { method }, { render: callerItem, none: "Nothing in the index calls it." })];
  const hasBody = source.endsWith("}");
  if (!hasBody) panels.unshift(implementationsPanel(method, "Implementations", "No class in the index implements it. A lambda may."));
  if (hasBody) panels.push(callees());
  if (hasBody && kind === "method") panels.push(implementationsPanel(method, "Overridden by", "Nothing in the index overrides it."));
  panels.push(relationPanel("Similar methods", "similar", { method }, { render: similarItem, none: "There are no others." }));
  return panels;
}

/** @param {{ caller: import("./methods.js").Method, lines: number[], via: string | null }} call */
function callerItem(call) {
  const via = call.via ? `, via ${call.via}` : "";
  return symbolItem(call.caller, lineRanges(call.lines) + via, { line: call.lines.join(",") });
}

/** @param {{ callee: import("./methods.js").Method, lines: number[], unresolved: string | null }} call */
function calleeItem({ callee, lines, unresolved }) {
  if (!unresolved) return symbolItem(callee, lineRanges(lines));
  return html("div", { class: "item" }, callee.name, html("span", { class: "quiet place" }, unresolved));
}

/** @param {import("./methods.js").Method & { similarity: number }} other */
function similarItem(other) {
  return symbolItem(other, other.similarity.toFixed(2));
}

/** @param {{ subject: string, body: string, change: string, author: string, committed_at: string, commit_id: string,
 *   patch: string }} commit
 */
function commitItem(commit) {
  const facts = `${commit.change} by ${commit.author}, ${commit.committed_at.slice(0, 10)}, ${commit.commit_id.slice(0, 10)}`;
  const header = html("header", {}, html("strong", {}, commit.subject), html("span", { class: "quiet place" }, facts));
  if (commit.body) header.append(html("p", { class: "doc message" }, commit.body));
  return html("article", { class: "method commit" }, header, commit.patch && patchBlock(commit.patch));
}
