// A list of neurons to filter and sort, beside the top methods of the chosen one.
import { html, quietNote, setChildren } from "./dom.js";
import { explorerControls } from "./explorer-controls.js";
import { counted, thousands } from "./format.js";
import { methodCard } from "./methods.js";
import { neuronId, neuronSummary, wordsToMark } from "./neuron.js";
import { pagedList } from "./paging.js";
import { trouble } from "./trouble.js";

/**
 * @typedef {import("./explorer-controls.js").Choice} Choice
 * @typedef {import("./explorer-controls.js").Filter} Filter
 * @typedef {import("./neuron.js").Neuron} Neuron
 * @typedef {import("./neuron.js").Network} Network
 * @typedef {import("./methods.js").FiredMethod & { value: number }} TopMethod
 *
 * @typedef {import("./paging.js").Page<Neuron> & { network: Network, networks: string[], layers: number[],
 *   orders: string[], total: number, model: string }} Listing
 *   A page of neurons. The first of `orders` is the default, and `model` changes when the network is trained again.
 * @typedef {import("./paging.js").Page<TopMethod> & { neuron: Neuron, model: string }} Firings
 *
 * @typedef {object} Catalogue Where the neurons come from: the server, or the data of a report.
 * @property {(filter: Filter, offset: number) => Promise<Listing>} list
 * @property {(network: string, idOrName: string, offset: number) => Promise<Firings>} firings
 * @property {(choice: Choice) => string} link
 * @property {(method: TopMethod, neuron: Neuron, network: Network) => string} [methodLink]
 */

const RETRAINED = "The network has been trained again, so its neurons have new numbers and names. These are the new ones.";

/** @param {Catalogue} catalogue */
export function neuronExplorer(catalogue) {
  const notice = html("div", { role: "status" });
  const controls = explorerControls(catalogue.link);
  const tally = html("span");
  const listHeading = html("p", { class: "quiet tally" }, tally, html("span", {}, "methods"));
  const list = html("nav", { class: "pane", "aria-label": "Neurons" });
  const detail = html("article");
  const columns = html("div", { class: "explorer" }, html("aside", {}, controls.element, listHeading, list), detail);

  /** The list that is shown. It stays while the reader moves between its neurons.
   * @type {{ key: string, listing: Listing } | undefined}
   */
  let listed;
  /** Shows the latest choice afresh. */
  let reload = async () => {};

  /** @param {Choice} choice @param {() => boolean} isWanted */
  async function show(choice, isWanted) {
    reload = () => show(choice, isWanted);
    notice.replaceChildren();
    const key = catalogue.link({ ...choice, neuron: "" });
    if (listed?.key !== key) {
      const listing = await catalogue.list(choice, 0);
      if (!isWanted()) return;
      listed = { key, listing };
      showList(key, choice, listing);
    }
    controls.update(choice, listed.listing);
    await showNeuron(choice, listed.listing, isWanted);
  }

  /** Starts again if a reply is from a newer model than the list, whose names would then be wrong.
   * @param {{ model: string }} reply @param {Listing} listing
   */
  async function reloadIfRetrained(reply, listing) {
    if (reply.model === listing.model) return false;
    listed = undefined;
    try {
      await reload();
      notice.replaceChildren(html("p", { class: "notice" }, RETRAINED));
    } catch (error) {
      notice.replaceChildren(trouble(error));
    }
    return true;
  }

  /** @param {string} key @param {Choice} choice @param {Listing} listing */
  function showList(key, choice, listing) {
    const entries = pagedList({
      key,
      firstPage: listing,
      async load(offset) {
        const page = await catalogue.list(choice, offset);
        await reloadIfRetrained(page, listing);
        return page;
      },
      render: (neuron) => listEntry(neuron, catalogue.link({ ...choice, neuron: neuronId(neuron) })),
      none: "No neuron matches.",
      onGrow(length) {
        if (listed?.listing !== listing) return;
        tally.textContent = `${thousands(length)} of ${counted(listing.total, "neuron")} listed`;
        markCurrentEntry();
      },
    });
    list.replaceChildren(entries.element);
    list.scrollTop = 0;
  }

  function markCurrentEntry() {
    for (const entry of list.querySelectorAll("a")) {
      entry.ariaCurrent = entry.dataset.id === detail.dataset.id ? "true" : null;
    }
  }

  /** @param {string} id of the neuron, or empty @param {import("./dom.js").Child[]} children */
  function setDetail(id, ...children) {
    detail.dataset.id = id;
    setChildren(detail, ...children);
    markCurrentEntry();
  }

  /** Without a neuron in the address, the first of the list is shown.
   * @param {Choice} choice @param {Listing} listing @param {() => boolean} isWanted
   */
  async function showNeuron(choice, listing, isWanted) {
    if (!choice.neuron && listing.results.length === 0) {
      setDetail("", quietNote("Try other words, another order or another network."));
      return;
    }
    const idOrName = choice.neuron || neuronId(listing.results[0]);
    let firings;
    try {
      firings = await catalogue.firings(listing.network.name, idOrName, 0);
    } catch (error) {
      if (isWanted()) setDetail("", trouble(error));
      return;
    }
    if (!isWanted()) return;
    if (await reloadIfRetrained(firings, listing)) return;
    setDetail(neuronId(firings.neuron), neuronSummary(firings.neuron, listing.network), ...topMethods(firings, listing));
  }

  /** @param {Firings} firings @param {Listing} listing */
  function topMethods(firings, listing) {
    const { neuron } = firings;
    const { network } = listing;
    const marked = wordsToMark(neuron, network);
    const cards = pagedList({
      key: `neuron ${network.name} ${neuronId(neuron)}`,
      firstPage: firings,
      async load(offset) {
        const page = await catalogue.firings(network.name, neuronId(neuron), offset);
        await reloadIfRetrained(page, listing);
        return page;
      },
      render(method) {
        const href = catalogue.methodLink?.(method, neuron, network);
        const badge = html("span", { class: "badge" }, `activation ${method.value.toFixed(2)}`);
        return methodCard(method, { href, badges: [badge], marked });
      },
      none: "It fires for no method here.",
    });
    const hasLines = firings.results.some((method) => method.lines.length > 0);
    const legend = hasLines && html("span", { class: "quiet" }, " (the lines that fired are highlighted)");
    return [html("h4", {}, "Its strongest methods", legend), cards.element];
  }

  /** The network whose neurons are listed. */
  function network() {
    return listed?.listing.network;
  }

  return { element: html("div", {}, notice, columns), show, network };
}

/** @param {Neuron} neuron @param {string} href */
function listEntry(neuron, href) {
  let label = html("span", { class: "name quiet" }, "unnamed");
  if (neuron.name) label = html("span", { class: "name" }, neuron.name);
  else if (neuron.skeleton) label = html("code", { class: "name quiet" }, neuron.skeleton.replace(/\s+/g, " "));
  const id = html("span", { class: "quiet" }, neuronId(neuron));
  const count = html("span", { class: "quiet", title: `Fires for ${counted(neuron.methods, "method")}` }, thousands(neuron.methods));
  return html("a", { href, "data-id": neuronId(neuron) }, id, label, count);
}
