// The page that `serve` gives: a search box above whichever view the address names.
import { apiView } from "./api-view.js";
import { html, quietNote, setChildren } from "./dom.js";
import { fileView, nameView } from "./file-view.js";
import { healthView } from "./health-view.js";
import { methodView } from "./method-view.js";
import { followAddress, goTo, replaceAddress, showAgain, viewShown } from "./navigation.js";
import { neuronsView } from "./neurons-view.js";
import { currentRoute, route } from "./routes.js";
import { searchView } from "./search-view.js";
import { symbolView } from "./symbol-view.js";
import { tagView, tagsView } from "./tag-views.js";
import { Refusal, trouble } from "./trouble.js";

/** @type {Map<string, (address: import("./routes.js").Route, isWanted: () => boolean) => Promise<import("./routes.js").View>>} */
const VIEWS = new Map([
  ["neurons", neuronsView],
  ["search", searchView],
  ["method", methodView],
  ["symbol", symbolView],
  ["file", fileView],
  ["name", nameView],
  ["api", apiView],
  ["tags", tagsView],
  ["tag", tagView],
  ["health", healthView],
]);

const searchBox = html("input", {
  type: "search",
  placeholder: "Search the code",
  "aria-label": "Search",
  autocomplete: "off",
  spellcheck: "false",
  input: () => searchAsTyped(searchBox.value),
  paste: searchPasted,
});
const main = html("main");
/** Whether the query in the address is one that the reader may be in the middle of. */
let isTypingQuery = false;

function navigationBar() {
  return html(
    "nav",
    { class: "bar" },
    html("a", { href: route("search"), class: "home" }, "dendra"),
    searchBox,
    html("a", { href: route("neurons") }, "Neurons"),
    html("a", { href: route("tags") }, "Tags"),
    html("a", { href: route("health") }, "Health"),
    html("a", { href: route("api") }, "API"),
    html("div", { class: "progress", role: "progressbar", "aria-label": "Waiting for the server" }),
  );
}

/** @param {() => boolean} isWanted */
async function showView(isWanted) {
  const address = currentRoute();
  const query = address.subject.replace(/\s*[\r\n]\s*/g, " ");
  if (address.view === "search" && searchBox.value !== query) searchBox.value = query;
  const mayBeUnfinished = isTypingQuery;
  isTypingQuery = false;
  const { title, content } = await loadView(address, isWanted, mayBeUnfinished);
  if (!isWanted()) return;
  // The explorer changes in place. Inserting it again would lose its focus and its list's scroll position.
  if (content[0] !== main.firstChild) setChildren(main, ...content);
  document.title = `${title} · dendra`;
}

/** @param {import("./routes.js").Route} address @param {() => boolean} isWanted @param {boolean} mayBeUnfinished */
async function loadView(address, isWanted, mayBeUnfinished) {
  try {
    const view = VIEWS.get(address.view);
    if (!view) throw new Refusal({ error: `There is no page \`${address.view}\`` });
    return await view(address, isWanted);
  } catch (error) {
    const title = address.subject.slice(0, 80) || address.view;
    if (!mayBeUnfinished || !(error instanceof Refusal) || error.status !== 400) return { title, content: [trouble(error, showAgain)] };
    // `test:f` is on its way to `test:false`, so the help stays, and nothing turns red yet.
    const help = [...main.querySelectorAll(":scope > :is(.filters, .table)")];
    return { title, content: [html("div", { class: "unfinished" }, quietNote(error.message)), ...help] };
  }
}

/** @param {string} query */
function searchAsTyped(query) {
  isTypingQuery = true;
  // The history gets one entry for each search, and not one for each letter.
  const { view, parameters } = currentRoute();
  if (view === "search") replaceAddress(route("search", query, Object.fromEntries(parameters)));
  else goTo(route("search", query));
}

/** The box would join the lines of a report, and its quotes would then be syntax. @param {ClipboardEvent} event */
function searchPasted(event) {
  const text = event.clipboardData?.getData("text") ?? "";
  if (!text.trim().includes("\n")) return;
  event.preventDefault();
  const { value, selectionStart, selectionEnd } = searchBox;
  searchAsTyped(value.slice(0, selectionStart ?? 0) + text + value.slice(selectionEnd ?? 0));
}

function resultLinks() {
  return /** @type {HTMLElement[]} */ ([...main.querySelectorAll(".result header > a")]);
}

/** The results on the screen may still be those of an earlier query. @param {"click" | "focus"} action */
async function toFirstResult(action) {
  const query = searchBox.value;
  if (currentRoute().view !== "search") goTo(route("search", query));
  await viewShown();
  if (searchBox.value !== query || currentRoute().view !== "search") return;
  if (main.querySelector(".unfinished")) showAgain();
  else resultLinks()[0]?.[action]();
}

/** @param {KeyboardEvent} event */
function moveByKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const stops = [searchBox, ...resultLinks()];
  const at = stops.indexOf(/** @type {HTMLElement} */ (event.target));
  const isTyping = event.target instanceof HTMLInputElement && !["radio", "checkbox"].includes(event.target.type);
  if (event.key === "/" && !isTyping) searchBox.select();
  else if (event.key === "ArrowDown" && at === 0) toFirstResult("focus");
  else if (event.key === "ArrowDown" && at > 0) stops[at + 1]?.focus();
  else if (event.key === "ArrowUp" && at > 0) stops[at - 1].focus();
  else if (event.key === "Enter" && at === 0) toFirstResult("click");
  else return;
  event.preventDefault();
}

/** To the line that the address marks, if there is one. */
function scrollToStart() {
  scrollTo(0, 0);
  const line = currentRoute().parameters.has("line") && main.querySelector(".fired");
  if (line && line.getBoundingClientRect().bottom > innerHeight - 100) scrollTo(0, line.getBoundingClientRect().top - innerHeight / 3);
}

document.body.append(navigationBar(), main);
addEventListener("keydown", moveByKey);
if (currentRoute().view === "search") searchBox.focus();
followAddress({ show: showView, scrollToStart });
