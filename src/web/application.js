// The page that `serve` gives: a search box above whichever view the address names.
import { trouble } from "./client.js";
import { html } from "./dom.js";
import { healthView, methodView, neuronsView, route, searchView } from "./views.js";

/** @type {Map<string, (subject: string) => Promise<import("./dom.js").Child[]>>} */
const VIEWS = new Map(Object.entries({ search: searchView, method: methodView, neurons: neuronsView, health: healthView }));

const box = html("input", { type: "search", placeholder: "Search the code", "aria-label": "Search", autocomplete: "off", spellcheck: "false", input: typed });
const main = html("main");
const links = [html("a", { href: route("neurons") }, "Neurons"), html("a", { href: route("health") }, "Health"), html("a", { href: "v1/openapi.json" }, "API")];
document.body.append(html("nav", { class: "bar" }, html("a", { href: route("search"), class: "home" }, "dendra"), box, ...links), main);

/** Counts the views that were asked for, so that a slow one cannot replace a later one. */
let turn = 0;

function address() {
  const [, page = "search", ...rest] = location.hash.split("/");
  return { page, subject: new URLSearchParams(`s=${rest.join("/").replaceAll("&", "%26")}`).get("s") ?? "" };
}

async function show() {
  const [{ page, subject }, own] = [address(), ++turn];
  if (page === "search" && box.value !== subject) box.value = subject;
  const children = await (VIEWS.get(page) ?? searchView)(subject).catch((error) => [trouble(error)]);
  if (own !== turn) return;
  const nodes = /** @type {Node[]} */ (children.filter(Boolean));
  if (nodes[0] !== main.firstChild) {
    main.replaceChildren(...nodes);
    scrollTo(0, 0);
  }
  document.title = `${main.querySelector("h1")?.textContent ?? (subject || page)} · dendra`;
}

function typed() {
  // One entry in the history for each search, and not one for each letter.
  history[address().page === "search" ? "replaceState" : "pushState"](null, "", route("search", box.value));
  show();
}

/** @param {KeyboardEvent} event */
function pressed(event) {
  const stops = /** @type {HTMLElement[]} */ ([box, ...main.querySelectorAll(".result header > a")]);
  const at = stops.indexOf(/** @type {HTMLElement} */ (event.target));
  const isTyping = event.target instanceof HTMLInputElement;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && !isTyping) box.select();
  else if (event.key === "ArrowDown" && at >= 0) stops[at + 1]?.focus();
  else if (event.key === "ArrowUp" && at > 0) stops[at - 1].focus();
  else if (event.key === "Enter" && at === 0) stops[1]?.click();
  else return;
  event.preventDefault();
}

addEventListener("hashchange", show);
addEventListener("keydown", pressed);
if (address().page === "search") box.focus();
show();
