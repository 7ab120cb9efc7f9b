// Tells the reader what went wrong.
import { html } from "./dom.js";

const TOKEN_KEY = "dendra token";
/** What a chat or a word processor may have put around a token or inside it. */
const NOT_OF_A_TOKEN = /^[\s"'`“”„‘’«»]+|[\s"'`“”‘’«»]+$|[\p{Cc}\p{Cf}]/gu;

/** A question that got no answer, for a reason that the reader can act on. */
export class Refusal extends Error {
  /** @param {{ error: string, hint?: string | null, status?: number }} reason */
  constructor({ error, hint, status }) {
    const advice = hint?.endsWith("?") ? hint : `${hint}.`;
    super(hint ? `${error}. Hint: ${advice}` : `${error}.`);
    this.status = status;
  }
}

/** Whether something is not in the index, or is ambiguous. @param {unknown} error */
export function isUnknown(error) {
  return error instanceof Refusal && error.status === 422;
}

/**
 * Says what went wrong, or asks for the server's token.
 * @param {unknown} error @param {() => void} [retry] offered unless the same question would get the same refusal
 */
export function trouble(error, retry) {
  if (!(error instanceof Refusal)) {
    reportError(error);
    return html("p", { class: "trouble", role: "alert" }, `This page has failed: ${error}`);
  }
  if (error.status === 401) return tokenForm();
  const isFinal = error.status === 400 || error.status === 422;
  const button = retry && !isFinal && html("button", { click: retry }, "Try again");
  return html("div", {}, html("p", { class: "trouble", role: "alert" }, error.message), button);
}

/** All the tabs of one server share it. */
export function savedToken() {
  return localStorage.getItem(TOKEN_KEY);
}

export function forgetToken() {
  localStorage.removeItem(TOKEN_KEY);
  location.reload();
}

function tokenForm() {
  const label = html("label", { for: "token" }, "This server needs its token. ");
  const field = html("input", { type: "password", id: "token", autocomplete: "off", required: "" });
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    localStorage.setItem(TOKEN_KEY, field.value.replace(NOT_OF_A_TOKEN, ""));
    location.reload();
  }
  const wrong = "The server refused that token. It takes the value of DENDRA_TOKEN that it was started with.";
  const refusal = savedToken() !== null && html("p", { class: "trouble", role: "alert" }, wrong);
  requestAnimationFrame(() => field.focus());
  return html("form", { submit, class: "token" }, refusal, label, field, html("button", {}, "Go on"));
}
