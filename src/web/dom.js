// Builds elements. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Record<string, string | number | ((event: any) => void) | null | undefined | false>} Attributes */

/** @template {Element} T @param {T} element @param {Attributes} attributes @param {Child[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value || value === 0 || value === "") element.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (child || child === 0) element.append(typeof child === "number" ? String(child) : child);
  }
  return element;
}

/** @template {keyof HTMLElementTagNameMap} K @param {K} tag @param {Attributes} attributes @param {Child[]} children */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Child[]} headings @param {Child[][]} rows @param {number[]} numeric the columns to align right */
export function table(headings, rows, numeric = []) {
  /** @param {"th" | "td"} tag @param {Child[]} cells */
  const row = (tag, cells) =>
    html("tr", {}, ...cells.map((cell, at) => html(tag, { class: numeric.includes(at) && "number" }, cell)));
  return html("table", {}, html("thead", {}, row("th", headings)), html("tbody", {}, ...rows.map((it) => row("td", it))));
}

/** @param {number} share @param {number} digits */
export function percent(share, digits = 1) {
  return `${(100 * share).toFixed(digits)}%`;
}

/** @param {number} value */
export function thousands(value) {
  return value.toLocaleString("en");
}

/** The JSON that the page was written with. @returns {any} */
export function pageData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "null");
}
