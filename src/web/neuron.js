// Says in words what a neuron and its network are.
import { html, quietNote } from "./dom.js";
import { counted, smallPercent } from "./format.js";
import { codeBlock } from "./source.js";

/**
 * @typedef {{ layer: number, neuron: number, name: string | null, skeleton: string | null, methods: number,
 *   fire_rate: number, entropy: number, entropy_band: string, class: string, correlation?: number | null }} Neuron
 * @typedef {{ name: string, kind: string }} Network
 */

export const MODEL_LABELLED = "The names are model-labelled: a language model wrote them, so check them against the code.";

/** @type {Record<string, string[] | undefined>} */
const LAYER_NAMES = {
  sparse: ["specific layer", "body layer", "shape layer"],
  dense: ["code layer", "first decoder layer", "second decoder layer"],
};

/** Words that only join the parts of a generated name, such as "close() in a finally block". */
const CONNECTIVES = new Set(["in", "a", "of", "new", "statement", "block", "operator", "test", "with", "empty"]);

/** @param {Neuron} neuron */
export function neuronId(neuron) {
  return `${neuron.layer}:${neuron.neuron}`;
}

/** Empty if networks of this kind have no fixed layers. @param {Network} network */
export function layerNames(network) {
  return LAYER_NAMES[network.kind] ?? [];
}

/** What a neuron is, and what those of this network detect. @param {Network} network */
export function networkIntroduction(network) {
  const general =
    "A neuron is a detector that a network has learned from code, without labels. " +
    "It fires for the methods that show its pattern.";
  return html("div", { class: "introduction" }, html("p", {}, general), quietNote(...networkDescription(network)));
}

/** @param {Network} network */
function networkDescription(network) {
  const opening = ["The network ", html("strong", {}, network.name)];
  if (network.kind === "behaviour") {
    const reading =
      " reads the structure of fragments such as an if, a loop or a try, " +
      "so it finds what code does, whatever it is called. ";
    return [...opening, reading, MODEL_LABELLED];
  }
  const naming = "A neuron is named after the word, call or construct that best sets its methods apart.";
  if (network.kind === "sparse") return [...opening, " was trained on whole methods, and mostly detects their words. ", naming];
  return [...opening, " reads one vector for each method. ", naming];
}

/** Everything about a neuron but its methods. @param {Neuron} neuron @param {Network} network */
export function neuronSummary(neuron, network) {
  const heading = html("h3", {}, neuron.name && `${neuron.name} `, html("span", { class: "quiet" }, `Neuron ${neuronId(neuron)}`));
  const facts = [`Fires for ${counted(neuron.methods, "method")} (${smallPercent(neuron.fire_rate)}).`];
  const layerName = layerNames(network)[neuron.layer];
  if (layerName) facts.push(`In the ${layerName}.`);
  facts.push(`Entropy ${neuron.entropy.toFixed(3)}, in the ${neuron.entropy_band} band.`);
  if (neuron.correlation) facts.push(`Correlation ${neuron.correlation.toFixed(2)}.`);

  const summary = html("header", {}, heading, quietNote(facts.join(" ")));
  if (neuron.skeleton) summary.append(skeletonFigure(neuron.skeleton));
  return summary;
}

/** @param {string} skeleton */
export function skeletonFigure(skeleton) {
  const legend = html("span", { class: "quiet" }, "(… stands for what varies)");
  const caption = html("figcaption", {}, "The code that its methods share ", legend);
  return html("figure", { class: "skeleton" }, caption, codeBlock(skeleton));
}

/** The words of a neuron's name that can be found in its methods. @param {Neuron} neuron @param {Network} network */
export function wordsToMark(neuron, network) {
  // A behaviour's name is English, and is not taken from the code.
  if (!neuron.name || network.kind === "behaviour") return [];
  const words = neuron.name.replaceAll("()", "").split(" ");
  if (words.length === 1) return words;
  const marked = [];
  for (const word of words) {
    if (word === "loop") marked.push("for", "while");
    else if (!CONNECTIVES.has(word)) marked.push(word);
  }
  return marked;
}
