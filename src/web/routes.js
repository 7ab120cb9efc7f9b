// The application's addresses, such as `#/neurons/0:12?order=count`.
import { html } from "./dom.js";
import { memberName, methodName, packageOf } from "./methods.js";
import { readSubject, writeSubject } from "./navigation.js";

/**
 * @typedef {{ view: string, subject: string, parameters: URLSearchParams }} Route
 * @typedef {{ title: string, content: import("./dom.js").Child[] }} View
 */

/** @param {string} view @param {string} subject @param {Record<string, string>} parameters */
export function route(view, subject = "", parameters = {}) {
  return `#/${view}/${writeSubject(subject, parameters)}`;
}

/** @returns {Route} */
export function currentRoute() {
  const match = location.hash.match(/^#\/(\w+)\/?(.*)$/);
  if (!match) return { view: "search", ...readSubject("") };
  return { view: match[1], ...readSubject(match[2]) };
}

/** Such as `#/file/src/Cart.java?line=12`, where those lines are marked.
 * @param {{ repo: string | null, path: string | null }} file @param {(number | null)[]} lines
 */
export function fileRoute({ repo, path }, lines = []) {
  return route("file", path ?? "", { repo: repo ?? "", line: lines.join(",") });
}

/**
 * The page of a method, a type, a field or a file. A method's path lets the server follow it once its id has changed.
 * @param {import("./methods.js").Method} symbol @param {Record<string, string>} parameters
 */
export function symbolRoute(symbol, parameters = {}) {
  if (symbol.kind === "file") return fileRoute(symbol);
  if (symbol.method_id) return route("method", symbol.method_id, { ...parameters, in: symbol.path ?? "" });
  const member = memberName(symbol);
  // Two modules may each have a class of one name, and then the place tells which.
  const at = symbol.path ? `${symbol.repo}/${symbol.path}:${symbol.start_line}` : "";
  return route("symbol", member ? `${symbol.type_name}#${member}` : symbol.type_name, { at });
}

/** @param {import("./methods.js").Method} symbol @param {Record<string, string>} parameters */
export function symbolLink(symbol, parameters = {}) {
  return html("a", { href: symbolRoute(symbol, parameters) }, methodName(symbol));
}

/** Its source, path and line, as a link to the file. @param {import("./methods.js").Method} symbol */
export function placeLink(symbol) {
  if (!symbol.path) return `${packageOf(symbol)} · from a library`;
  const lines = symbol.kind === "file" ? [] : [symbol.start_line];
  return html("a", { href: fileRoute(symbol, lines) }, [`${symbol.repo} · ${symbol.path}`, ...lines].join(":"));
}
