// One method: its source, tags, neurons, calls and history.
import { ask, resultList } from "./client.js";
import { html, quietNote } from "./dom.js";
import { lineRanges } from "./format.js";
import { methodName, methodPlace, plainDoc } from "./methods.js";
import { MODEL_LABELLED } from "./neuron.js";
import { methodLink, route } from "./routes.js";
import { numberedSource } from "./source.js";

/**
 * @typedef {{ network: string, id: string, name: string | null, value: number, lines: number[] }} ActiveNeuron
 * @typedef {import("./methods.js").Method & { method_id: string, start_line: number, complexity: number,
 *   doc: string | null, source: string, tags: string[], inferred_tags: string[], neurons: ActiveNeuron[] }} Description
 */

/**
 * The parameters `network` and `neuron` say whose lines to highlight.
 * @param {import("./routes.js").Route} address @returns {Promise<import("./routes.js").View>}
 */
export async function methodView({ subject, parameters }) {
  /** @type {Description} */
  const method = await ask("method", { method: subject });
  const content = [
    html("h1", {}, methodName(method)),
    quietNote(`${methodPlace(method)} · complexity ${method.complexity}`),
    method.tags.length > 0 && tagChips(method),
    method.doc && html("p", { class: "doc" }, plainDoc(method.doc)),
    sourceWithBehaviours(method, parameters),
    html("div", { class: "panels" }, ...relationPanels(method), ...neuronPanels(method)),
  ];
  return { title: methodName(method), content };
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
 * @param {Description} method @param {URLSearchParams} parameters
 */
function sourceWithBehaviours(method, parameters) {
  const source = html("div", { class: "method" }, numberedSource(method.source, method.start_line, []));
  const behaviours = method.neurons.filter((neuron) => neuron.lines.length > 0);
  if (behaviours.length === 0) return source;

  /** @param {ActiveNeuron} neuron */
  function highlight(neuron) {
    source.replaceChildren(numberedSource(method.source, method.start_line, neuron.lines));
  }

  /** @param {ActiveNeuron} neuron */
  function choose(neuron) {
    highlight(neuron);
    source.querySelector(".fired")?.scrollIntoView({ block: "nearest" });
    // The view is already right, so the address is only made to agree with it.
    history.replaceState(history.state, "", route("method", method.method_id, { network: neuron.network, neuron: neuron.id }));
  }

  const named = behaviours.filter((neuron) => neuron.name);
  const unnamed = behaviours.filter((neuron) => !neuron.name);
  const list = html("div", { class: "pane" });
  for (const neuron of [...named, ...unnamed]) {
    const radio = html("input", { type: "radio", name: "behaviour", change: () => choose(neuron) });
    radio.checked = neuron.network === parameters.get("network") && neuron.id === parameters.get("neuron");
    if (radio.checked) highlight(neuron);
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

/** @param {Description} method */
function relationPanels({ method_id: method }) {
  const callers = resultList("callers", { method }, { render: callerItem, none: "Nothing in the index calls it." });
  const callees = resultList("callees", { method, no_overrides: "true" }, { render: calleeItem, none: "It calls nothing." });
  const similar = resultList("similar", { method }, { render: similarItem, none: "There are no others." });
  const commits = resultList("history", { method }, { render: commitItem, none: "It has no commits." });
  return [
    html("section", {}, html("h3", {}, "Callers"), callers.element),
    html("section", {}, html("h3", {}, "Callees"), callees.element),
    html("section", {}, html("h3", {}, "Similar methods"), similar.element),
    html("section", {}, html("h3", {}, "History"), commits.element),
  ];
}

/** @param {{ caller: import("./methods.js").Method, lines: number[], via: string | null }} call */
function callerItem(call) {
  const via = call.via ? `, via ${call.via}` : "";
  return panelItem(methodLink(call.caller), lineRanges(call.lines) + via);
}

/** @param {{ callee: import("./methods.js").Method, lines: number[], unresolved: string | null }} call */
function calleeItem(call) {
  return panelItem(methodLink(call.callee), call.unresolved ?? lineRanges(call.lines));
}

/** @param {import("./methods.js").Method & { similarity: number }} other */
function similarItem(other) {
  return panelItem(methodLink(other), other.similarity.toFixed(2));
}

/** @param {{ subject: string, change: string, author: string, committed_at: string, commit_id: string }} commit */
function commitItem(commit) {
  const day = commit.committed_at.slice(0, 10);
  return panelItem(commit.subject, `${commit.change} by ${commit.author}, ${day}, ${commit.commit_id.slice(0, 10)}`);
}

/** @param {Node | string} subject @param {string} remark */
function panelItem(subject, remark) {
  return html("div", { class: "item" }, subject, html("span", { class: "quiet" }, ` ${remark}`));
}
