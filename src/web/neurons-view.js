// The explorer, with neurons from the server.
import { ask } from "./client.js";
import { html } from "./dom.js";
import { readChoice } from "./explorer-controls.js";
import { neuronExplorer } from "./explorer.js";
import { layerNames, networkIntroduction, neuronId } from "./neuron.js";
import { route, symbolRoute } from "./routes.js";
import { isUnknown } from "./trouble.js";

/**
 * @typedef {import("./explorer-controls.js").Filter} Filter
 * @typedef {import("./neuron.js").Neuron} Neuron
 */

const NEURONS_PER_PAGE = 200;
const METHODS_PER_PAGE = 10;

/** @type {import("./explorer.js").Catalogue} */
const SERVER_CATALOGUE = {
  list: listFromServer,
  firings: (network, neuron, offset) => ask("neuron", { network, neuron, offset, limit: METHODS_PER_PAGE }),
  link: ({ neuron, ...filter }) => route("neurons", neuron, filter),
  methodLink(method, neuron, network) {
    const highlight = { network: network.name, neuron: neuronId(neuron) };
    return symbolRoute(method, method.lines.length > 0 ? highlight : {});
  },
};

const neuronsHeader = html("header");
/** @type {ReturnType<typeof neuronExplorer> | undefined} */
let serverExplorer;

/**
 * @param {import("./routes.js").Route} address @param {() => boolean} isWanted
 * @returns {Promise<import("./routes.js").View>}
 */
export async function neuronsView({ subject, parameters }, isWanted) {
  // An explorer that has been off the screen may be out of date.
  if (!serverExplorer?.element.isConnected) serverExplorer = neuronExplorer(SERVER_CATALOGUE);
  const explorer = serverExplorer;
  await explorer.show(readChoice(subject, parameters), isWanted);
  const network = explorer.network();
  if (network && isWanted()) neuronsHeader.replaceChildren(html("h1", {}, "Neurons"), networkIntroduction(network));
  return { title: subject ? `Neuron ${subject}` : "Neurons", content: [neuronsHeader, explorer.element] };
}

/** @param {Filter} filter @param {number} offset @returns {Promise<import("./explorer.js").Listing>} */
async function listFromServer(filter, offset) {
  const [reply, { status }] = await Promise.all([matchingNeurons(filter, offset), ask("status")]);
  /** @type {import("./neuron.js").Network} */
  const network = status.models.find((/** @type {{ name: string }} */ model) => model.name === reply.network);
  const layers = new Set([...layerNames(network).keys(), ...reply.layers]);
  const orders = network.kind === "behaviour" ? ["characteristic", "count", "entropy"] : ["entropy", "count"];
  return { ...reply, network, orders, layers: [...layers].sort((a, b) => a - b) };
}

/**
 * The server cannot choose a layer or leave out the neurons that never fire, so this reads on until it has a page.
 * @param {Filter} filter @param {number} offset
 */
async function matchingNeurons(filter, offset) {
  const words = filter.words.trim();
  if (/^\d+:\d+$/.test(words)) return neuronWithId(filter.network, words);

  const limit = filter.layer === "" ? NEURONS_PER_PAGE : 500;
  const query = { network: filter.network, named: filter.named, words, order: words ? "" : filter.order, limit };
  /** @type {Neuron[]} */
  const results = [];
  const layers = new Set();
  let reply;
  do {
    reply = await ask("neurons", { ...query, offset });
    for (const neuron of reply.results) {
      layers.add(neuron.layer);
      const isInLayer = filter.layer === "" || filter.layer === String(neuron.layer);
      if (isInLayer && neuron.methods > 0) results.push(neuron);
    }
    offset = reply.next_offset;
  } while (offset !== null && results.length < NEURONS_PER_PAGE / 2);
  return { ...reply, results, layers };
}

/** A list of that one neuron, or of none. @param {string} network @param {string} id */
async function neuronWithId(network, id) {
  const reply = await ask("neurons", { network, limit: 1 });
  const results = [];
  try {
    const { neuron } = await ask("neuron", { network: reply.network, neuron: id, limit: 1 });
    results.push(neuron);
  } catch (error) {
    if (!isUnknown(error)) throw error;
  }
  return { ...reply, results, next_offset: null, layers: [] };
}
