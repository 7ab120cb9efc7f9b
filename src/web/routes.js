// The application's addresses, such as `#/neurons/0:12?order=count`.
import { html } from "./dom.js";
import { methodName } from "./methods.js";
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

/** A method outside the index has no page. @param {import("./methods.js").Method} method */
export function methodLink(method) {
  if (!method.method_id) return html("span", {}, methodName(method));
  return html("a", { href: route("method", method.method_id) }, methodName(method));
}
