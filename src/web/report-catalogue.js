// Finds and sorts neurons in the data of a report, which has no server to ask.
import { writeSubject } from "./navigation.js";
import { neuronId } from "./neuron.js";
import { pageOf } from "./paging.js";
import { Refusal } from "./trouble.js";
import { findsWord, lowerCaseWords } from "./words.js";

/**
 * @typedef {import("./report.js").Report} Report
 * @typedef {import("./report.js").ReportedNeuron} ReportedNeuron
 * @typedef {(a: ReportedNeuron, b: ReportedNeuron) => number} Comparison
 */

const REPORTED_NEURONS_PER_PAGE = 200;
const ENTROPY_BANDS = ["middle", "low", "high"];
/** Words of a filter that need not be found. */
const SLIGHT_WORDS = new Set(["a", "an", "the", "of", "to", "that"]);

/** The first is the default. @type {Map<string, Comparison>} */
const REPORT_ORDERS = new Map([
  ["named", namedFirst],
  ["count", (a, b) => b.methods - a.methods],
  ["entropy", byEntropy],
  ["correlation", (a, b) => (b.correlation ?? 0) - (a.correlation ?? 0)],
  ["number", (a, b) => a.layer - b.layer || a.neuron - b.neuron],
]);

/** @param {Report} report @returns {import("./explorer.js").Catalogue} */
export function reportCatalogue(report) {
  const network = { name: report.network, kind: report.kind };
  const layers = [...new Set(report.neurons.map((neuron) => neuron.layer))];
  const hasCorrelations = report.neurons.some((neuron) => neuron.correlation);
  const orders = [...REPORT_ORDERS.keys()].filter((order) => order !== "correlation" || hasCorrelations);
  // A report has one model for good.
  const model = "";
  return {
    async list(filter, offset) {
      const found = filterNeurons(report.neurons, filter);
      const page = pageOf(found, offset, REPORTED_NEURONS_PER_PAGE);
      return { ...page, network, networks: [network.name], layers, orders, total: found.length, model };
    },
    async firings(_network, idOrName) {
      const neuron = findNeuron(report.neurons, idOrName);
      const methods = neuron.top.map(([id, value, lines]) => ({ ...report.methods[id], value, lines }));
      return { results: methods, next_offset: null, neuron, model };
    },
    link: ({ neuron, ...filter }) => `#${writeSubject(neuron, filter)}`,
  };
}

/** @param {ReportedNeuron[]} neurons @param {string} idOrName */
function findNeuron(neurons, idOrName) {
  const found = neurons.filter((neuron) => neuronId(neuron) === idOrName || neuron.name === idOrName);
  if (found.length === 0) throw new Refusal({ error: `In this report there is no neuron \`${idOrName}\`` });
  return found.sort((a, b) => b.methods - a.methods)[0];
}

/** @param {ReportedNeuron[]} neurons @param {import("./explorer-controls.js").Filter} filter */
function filterNeurons(neurons, filter) {
  let found = neurons.filter((neuron) => neuron.methods > 0);
  if (filter.layer !== "") found = found.filter((neuron) => String(neuron.layer) === filter.layer);
  if (filter.named === "true") found = found.filter((neuron) => neuron.name);
  const text = filter.words.trim();
  if (text === "") return found.sort(REPORT_ORDERS.get(filter.order) ?? namedFirst);
  if (/^\d+:\d*$/.test(text)) return found.filter((neuron) => neuronId(neuron).startsWith(text));
  return searchNeurons(found.sort(namedFirst), text);
}

/** Those whose name has every word come first, then those that need their skeleton too.
 * @param {ReportedNeuron[]} neurons @param {string} text
 */
function searchNeurons(neurons, text) {
  let typed = lowerCaseWords(text);
  if (typed.length === 0) return neurons.filter((neuron) => `${neuron.name} ${neuron.skeleton}`.includes(text));
  if (typed.length > 1) typed = typed.filter((word) => !SLIGHT_WORDS.has(word));

  const byName = [];
  const bySkeleton = [];
  for (const neuron of neurons) {
    const name = neuron.name ?? "";
    if (hasEveryWord(name, typed)) byName.push(neuron);
    else if (hasEveryWord(`${name} ${neuron.skeleton ?? ""}`, typed)) bySkeleton.push(neuron);
  }
  return [...byName, ...bySkeleton];
}

/** @param {string} text @param {string[]} typed */
function hasEveryWord(text, typed) {
  // With whole identifiers too, "hashcode" finds `hashCode`.
  const identifiers = lowerCaseWords(text.toLowerCase());
  const words = [...lowerCaseWords(text), ...identifiers];
  return typed.every((one) => words.some((word) => findsWord(one, word)));
}

/** @type {Comparison} */
function namedFirst(a, b) {
  if (Boolean(a.name) !== Boolean(b.name)) return a.name ? -1 : 1;
  return a.layer - b.layer || b.methods - a.methods;
}

/** The middle band upwards, then the low one downwards, then the high one. @type {Comparison} */
function byEntropy(a, b) {
  if (a.entropy_band !== b.entropy_band) return ENTROPY_BANDS.indexOf(a.entropy_band) - ENTROPY_BANDS.indexOf(b.entropy_band);
  if (a.entropy_band === "low") return b.entropy - a.entropy;
  return a.entropy - b.entropy;
}
