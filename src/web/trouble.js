// Tells the reader what went wrong.
import { html } from "./dom.js";

/** A question that got no answer, for a reason that the reader can act on. */
export class Refusal extends Error {
  /** @param {{ error: string, hint?: string | null, status?: number }} reason */
  constructor({ error, hint, status }) {
    super(hint ? `${error}. Hint: ${hint}.` : `${error}.`);
    this.status = status;
  }
}

/** Says what went wrong, or asks for the server's token. @param {unknown} error */
export function trouble(error) {
  if (!(error instanceof Refusal)) {
    reportError(error);
    return html("p", { class: "trouble", role: "alert" }, `This page has failed: ${error}`);
  }
  if (error.status === 401) return tokenForm();
  return html("p", { class: "trouble", role: "alert" }, error.message);
}

function tokenForm() {
  const label = html("label", { for: "token" }, "This server needs its token. ");
  const field = html("input", { type: "password", id: "token", autocomplete: "off", required: "" });
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    sessionStorage.setItem("token", field.value.trim());
    location.reload();
  }
  return html("form", { submit }, label, field, html("button", {}, "Go on"));
}
