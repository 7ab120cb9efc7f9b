// The lists that say how a symbol is related to the rest of the code.
import { resultList } from "./client.js";
import { html } from "./dom.js";
import { thousands } from "./format.js";
import { packageOf } from "./methods.js";
import { fileRoute, symbolLink } from "./routes.js";

/**
 * @typedef {import("./methods.js").Method} Method
 * @typedef {{ repo: string, path: string, line: number, kind: string, method: Method | null, text: string | null }} Use
 */

/**
 * A heading with the number of results, above their list.
 * @param {string} title @param {string} operation @param {import("./client.js").Query} parameters
 * @param {{ render: (result: any) => Element, none: string }} options
 */
export function relationPanel(title, operation, parameters, options) {
  const count = html("span", { class: "quiet" });
  /** @param {number} _length @param {{ total?: number }} page */
  function onGrow(_length, { total }) {
    count.textContent = total ? ` ${thousands(total)}` : "";
  }
  const list = resultList(operation, parameters, { ...options, onGrow });
  return html("section", {}, html("h3", {}, title, count), list.element);
}

/** Its package tells it from its namesakes.
 * @param {Method} symbol @param {string} remark @param {Record<string, string>} parameters for its page
 */
export function symbolItem(symbol, remark = "", parameters = {}) {
  const details = [packageOf(symbol), remark].filter(Boolean).join(" · ");
  return html("div", { class: "item" }, symbolLink(symbol, parameters), html("span", { class: "quiet place" }, details));
}

/** @param {string} symbol @param {string} title @param {string} none */
export function implementationsPanel(symbol, title, none) {
  /** @param {Method & { via: string | null }} found */
  const render = (found) => symbolItem(found, found.via ? `via ${found.via.split(".").at(-1)}` : "");
  return relationPanel(title, "implementations", { symbol }, { render, none });
}

/** @param {string} symbol */
export function usesPanel(symbol) {
  return relationPanel("Uses", "uses", { symbol, limit: 20 }, { render: useItem, none: "No Java code in the index uses it." });
}

/** @param {Use} use */
function useItem(use) {
  const link = html("a", { href: fileRoute(use, [use.line]), title: use.path }, `${use.path.split("/").at(-1)}:${use.line}`);
  const where = use.method ? ` in ${use.method.name}` : "";
  const code = use.text && html("code", { class: "place name" }, use.text);
  return html("div", { class: "item" }, link, html("span", { class: "quiet" }, ` ${use.kind}${where}`), code);
}
