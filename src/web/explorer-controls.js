// The explorer's filter and menus. They only change the address, and the explorer follows it.
import { html } from "./dom.js";
import { goTo, replaceAddress } from "./navigation.js";
import { layerNames } from "./neuron.js";

/**
 * @typedef {{ network: string, words: string, layer: string, order: string, named: string }} Filter
 *   An empty string stands for the default.
 * @typedef {Filter & { neuron: string }} Choice All that the address says.
 */

/** How long typing must pause before the list follows. */
const TYPING_PAUSE_MS = 150;

/** @type {Record<string, string>} */
const ORDER_LABELS = {
  characteristic: "most characteristic first",
  named: "named first",
  count: "most methods first",
  entropy: "by entropy",
  correlation: "by correlation",
  number: "by number",
};

/** @param {string} neuron @param {URLSearchParams} parameters @returns {Choice} */
export function readChoice(neuron, parameters) {
  return {
    neuron,
    network: parameters.get("network") ?? "",
    words: parameters.get("words") ?? "",
    layer: parameters.get("layer") ?? "",
    order: parameters.get("order") ?? "",
    named: parameters.get("named") ?? "",
  };
}

/** @param {(choice: Choice) => string} link */
export function explorerControls(link) {
  const words = html("input", { type: "search", placeholder: "Find neurons, such as “locking”", "aria-label": "Filter" });
  const network = html("select", { "aria-label": "Network" });
  const layer = html("select", { "aria-label": "Layer" });
  const order = html("select", { "aria-label": "Order" });
  const named = html("input", { type: "checkbox" });
  const namedLabel = html("label", {}, named, "named only");
  const element = html("div", {}, words, html("div", { class: "row" }, network, layer, order, namedLabel));

  let choice = readChoice("", new URLSearchParams());
  /** Set while the field has letters that the address lacks. @type {number | undefined} */
  let typingTimer;

  /** Another list starts at its own first neuron. @param {Partial<Filter>} change */
  function linkWith(change) {
    choice = { ...choice, neuron: "", words: words.value, ...change };
    return link(choice);
  }

  function finishTyping() {
    typingTimer = undefined;
    if (!element.isConnected) return;
    // The history gets one entry for each search, and not one for each letter.
    const isRefining = choice.words !== "" && choice.neuron === "";
    if (isRefining) replaceAddress(linkWith({}));
    else goTo(linkWith({}));
  }

  words.addEventListener("input", () => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(finishTyping, TYPING_PAUSE_MS);
  });
  network.addEventListener("change", () => goTo(linkWith({ network: network.value, layer: "", order: "" })));
  layer.addEventListener("change", () => goTo(linkWith({ layer: layer.value })));
  order.addEventListener("change", () => goTo(linkWith({ order: order.value })));
  named.addEventListener("change", () => goTo(linkWith({ named: named.checked ? "true" : "" })));

  /** @param {Choice} newChoice @param {import("./explorer.js").Listing} listing */
  function update(newChoice, listing) {
    choice = newChoice;
    if (typingTimer === undefined) words.value = choice.words;
    named.checked = choice.named === "true";

    const networkOptions = listing.networks.map((name) => [name, `${name} network`]);
    setOptions(network, networkOptions, listing.network.name);
    network.hidden = listing.networks.length < 2;

    const names = layerNames(listing.network);
    const layerOptions = listing.layers.map((number) => [String(number), names[number] ?? `layer ${number}`]);
    setOptions(layer, [["", "all layers"], ...layerOptions], choice.layer);
    layer.hidden = listing.layers.length < 2 && choice.layer === "";

    order.disabled = choice.words.trim() !== "";
    const orderOptions = listing.orders.map((name) => [name, ORDER_LABELS[name]]);
    if (order.disabled) setOptions(order, [["", "best match first"]], "");
    else setOptions(order, orderOptions, choice.order || listing.orders[0]);
  }

  return { element, update };
}

/** @param {HTMLSelectElement} select @param {string[][]} options each a value and its label @param {string} chosen */
function setOptions(select, options, chosen) {
  select.replaceChildren(...options.map(([value, label]) => html("option", { value }, label)));
  select.value = chosen;
}
