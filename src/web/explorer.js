// A list of neurons to filter and sort, beside the top methods of the chosen one.
import { html, percent, thousands } from "./dom.js";
import { highlighted, methodName, methodPlace } from "./source.js";

/**
 * @typedef {{ layer: number, neuron: number, name: string | null, entropy: number, entropy_band: string,
 *   class: string, fire_rate: number, correlation?: number | null }} Neuron
 * @typedef {import("./source.js").Method & { value: number, source: string, is_cut?: boolean }} TopMethod
 */

const MAX_LISTED = 400;
const CONNECTIVES = new Set(["in", "a", "of", "new", "statement", "block", "operator", "test", "with", "empty"]);

/** @type {Record<string, (neuron: Neuron) => number>} */
const ORDERS = {
  "named first": (it) => (it.name ? 0 : 10) + it.layer - it.fire_rate,
  "by entropy": (it) => (it.entropy_band === "middle" ? it.entropy : it.entropy > 1 ? 2 + it.entropy : 2 - it.entropy),
  "by correlation": (it) => -(it.correlation ?? -1),
  "by number": () => 0,
};

/** @param {Neuron} neuron */
export function neuronId(neuron) {
  return `${neuron.layer}:${neuron.neuron}`;
}

/** @param {string | null} name */
function wordsOfName(name) {
  const words = (name ?? "").toLowerCase().replace("()", "").split(" ").filter(Boolean);
  const telling = words.length > 1 ? words.filter((word) => !CONNECTIVES.has(word)) : words;
  return telling.flatMap((word) => (word === "loop" ? ["for", "while"] : [word]));
}

/**
 * @param {Neuron[]} neurons
 * @param {{ link: (neuron: Neuron) => string, topMethods: (neuron: Neuron) => TopMethod[] | Promise<TopMethod[]>,
 *   methodLink?: (method: TopMethod) => string, layerNames?: string[] }} host
 */
export function neuronExplorer(neurons, host) {
  const [list, detail, tally] = [html("nav", { "aria-label": "Neurons" }), html("article"), html("p", { class: "quiet" })];
  /** @param {number} layer */
  const layerName = (layer) => host.layerNames?.[layer] ?? `layer ${layer}`;
  const layers = [...new Set(neurons.map((it) => it.layer))].map((it) => html("option", { value: it }, layerName(it)));
  const orders = Object.keys(ORDERS).filter((it) => !it.includes("correlation") || neurons.some((one) => one.correlation));
  const filter = html("input", { type: "search", placeholder: "Filter by name or number", "aria-label": "Filter", input: refresh });
  const layer = html("select", { "aria-label": "Layer", change: refresh }, html("option", { value: "" }, "all layers"), ...layers);
  const order = html("select", { "aria-label": "Order", change: refresh }, ...orders.map((it) => html("option", {}, it)));
  /** @type {Neuron | undefined} */
  let chosen;

  function matching() {
    const text = filter.value.trim().toLowerCase();
    const found = neurons.filter((it) => it.class !== "dead" && (layer.value === "" || it.layer === +layer.value));
    const key = ORDERS[order.value];
    return found.filter((it) => `${neuronId(it)} ${it.name ?? ""}`.toLowerCase().includes(text)).sort((a, b) => key(a) - key(b));
  }

  function refresh() {
    const found = matching();
    tally.textContent = `${thousands(found.length)} that fire${found.length > MAX_LISTED ? `; the first ${MAX_LISTED} are listed` : ""}`;
    const entry = (/** @type {Neuron} */ it) =>
      html(
        "a",
        { href: host.link(it), "data-id": neuronId(it), "aria-current": it === chosen && "true" },
        html("span", { class: "quiet" }, neuronId(it)),
        html("span", { class: it.name ? "name" : "name quiet" }, it.name ?? "unnamed"),
        html("span", { class: "quiet" }, percent(it.fire_rate, 2)),
      );
    list.replaceChildren(...found.slice(0, MAX_LISTED).map(entry));
  }

  /** @param {string} id by default, the first that is listed */
  async function choose(id) {
    const neuron = neurons.find((it) => neuronId(it) === id) ?? matching()[0];
    chosen = neuron;
    if (!neuron) return;
    for (const link of list.querySelectorAll("a")) link.ariaCurrent = link.dataset.id === neuronId(neuron) ? "true" : null;
    const methods = await host.topMethods(neuron);
    if (chosen !== neuron) return;
    const correlation = neuron.correlation ? `, correlation ${neuron.correlation.toFixed(2)}` : "";
    const card = (/** @type {TopMethod} */ it) =>
      html(
        "section",
        { class: "method" },
        html(
          "header",
          {},
          html(host.methodLink ? "a" : "strong", { href: host.methodLink?.(it) }, methodName(it)),
          html("span", { class: "badge", title: "activation" }, it.value.toFixed(2)),
          html("span", { class: "quiet place" }, methodPlace(it)),
        ),
        highlighted(it.source + (it.is_cut ? " …" : ""), wordsOfName(neuron.name)),
      );
    detail.replaceChildren(
      html("h3", {}, `Neuron ${neuronId(neuron)}`, neuron.name && html("span", { class: "badge" }, neuron.name)),
      html(
        "p",
        { class: "quiet" },
        `In ${layerName(neuron.layer)}. Fires for ${percent(neuron.fire_rate, 2)} of methods; `,
        `entropy ${neuron.entropy.toFixed(3)} (${neuron.entropy_band})${correlation}.`,
      ),
      ...methods.map(card),
    );
  }

  refresh();
  const side = html("aside", {}, filter, html("div", { class: "row" }, layer, order), tally, list);
  return { element: html("div", { class: "explorer" }, side, detail), choose };
}

/** @param {string} kind of the network */
export function layerNamesOf(kind) {
  if (kind === "sparse") return ["the specific layer", "the behaviour layer", "the shape layer"];
  return kind === "dense" ? ["the code layer", "decoder layer 1", "decoder layer 2"] : [];
}
