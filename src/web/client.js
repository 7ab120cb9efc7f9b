// Calls the server's API.
import { html } from "./dom.js";

export class Refusal extends Error {
  /** @param {number} status @param {{ error: string, hint: string | null }} body */
  constructor(status, body) {
    super(body.hint ? `${body.error}. Hint: ${body.hint}.` : `${body.error}.`);
    this.status = status;
  }
}

/** @param {string} operation @param {Record<string, string | number>} parameters @returns {Promise<any>} */
export async function ask(operation, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).map(([name, value]) => [name, String(value)]));
  const token = sessionStorage.getItem("token");
  const response = await fetch(`v1/${operation}?${query}`, { headers: token ? { Authorization: `Bearer ${token}` } : {} });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body);
  return body;
}

/** Says what went wrong, or asks for the token. @param {unknown} error */
export function trouble(error) {
  if (error instanceof Refusal && error.status === 401) {
    const field = html("input", { type: "password", id: "token", autocomplete: "off", required: "" });
    const submit = (/** @type {Event} */ event) => {
      event.preventDefault();
      sessionStorage.setItem("token", field.value.trim());
      location.reload();
    };
    return html("form", { submit }, html("label", { for: "token" }, "This server needs its token. "), field, html("button", {}, "Go on"));
  }
  return html("p", { class: "trouble", role: "alert" }, error instanceof Refusal ? error.message : "The server cannot be reached.");
}

/**
 * A list that fills itself, with a button for each further page.
 * @param {string} operation @param {Record<string, string | number>} parameters
 * @param {(result: any) => Node} render @param {string} none what to say if there are no results
 */
export function pagedList(operation, parameters, render, none) {
  const element = html("div", { "aria-busy": "true" });
  /** @param {number} offset */
  async function load(offset) {
    try {
      const page = await ask(operation, { ...parameters, offset });
      const items = page.results.map(render);
      element.append(...items);
      if (offset > 0) items[0]?.querySelector("a")?.focus();
      else if (items.length === 0) element.append(html("p", { class: "quiet" }, none));
      const click = () => {
        more.remove();
        load(page.next_offset);
      };
      const more = html("button", { click }, "More");
      if (page.next_offset !== null) element.append(more);
    } catch (error) {
      element.append(trouble(error));
    }
    element.ariaBusy = null;
  }
  return { element, loaded: load(0) };
}
