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
  /** @param {"th" | "td"} tag @param {Child[]} contents */
  function row(tag, contents) {
    const cells = contents.map((content, column) => html(tag, { class: numeric.includes(column) && "number" }, content));
    return html("tr", {}, ...cells);
  }
  const head = html("thead", {}, row("th", headings));
  const body = html("tbody", {}, ...rows.map((contents) => row("td", contents)));
  return html("div", { class: "table" }, html("table", {}, head, body));
}

/** A row of large numbers. @param {[string, string][]} figures each a value and what it counts */
export function figureRow(figures) {
  const boxes = figures.map(([value, what]) => html("div", {}, html("strong", {}, value), what));
  return html("div", { class: "figures" }, ...boxes);
}

/** A paragraph in grey. @param {Child[]} children */
export function quietNote(...children) {
  return html("p", { class: "quiet" }, ...children);
}

/** @param {Element} element @param {Child[]} children */
export function setChildren(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

/** The JSON that the page was written with. @returns {any} */
export function pageData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "null");
}
