// The page that `serve` gives: a search box above whichever view the address names.
import { html, setChildren } from "./dom.js";
import { healthView } from "./health-view.js";
import { methodView } from "./method-view.js";
import { followAddress, goTo, replaceAddress } from "./navigation.js";
import { neuronsView } from "./neurons-view.js";
import { currentRoute, route } from "./routes.js";
import { searchView } from "./search-view.js";
import { tagView, tagsView } from "./tag-views.js";
import { Refusal, trouble } from "./trouble.js";

/** @type {Map<string, (address: import("./routes.js").Route, isWanted: () => boolean) => Promise<import("./routes.js").View>>} */
const VIEWS = new Map([
  ["neurons", neuronsView],
  ["search", searchView],
  ["method", methodView],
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
  input: searchAsTyped,
});
const main = html("main");

function navigationBar() {
  return html(
    "nav",
    { class: "bar" },
    html("a", { href: route("search"), class: "home" }, "dendra"),
    searchBox,
    html("a", { href: route("neurons") }, "Neurons"),
    html("a", { href: route("tags") }, "Tags"),
    html("a", { href: route("health") }, "Health"),
    html("a", { href: "v1/openapi.json" }, "API"),
  );
}

/** @param {() => boolean} isWanted */
async function showView(isWanted) {
  const address = currentRoute();
  if (address.view === "search" && searchBox.value !== address.subject) searchBox.value = address.subject;
  const { title, content } = await loadView(address, isWanted);
  if (!isWanted()) return;
  // The explorer changes in place. Inserting it again would lose its focus and its list's scroll position.
  if (content[0] !== main.firstChild) setChildren(main, ...content);
  document.title = `${title} · dendra`;
}

/** @param {import("./routes.js").Route} address @param {() => boolean} isWanted */
async function loadView(address, isWanted) {
  try {
    const view = VIEWS.get(address.view);
    if (!view) throw new Refusal({ error: `There is no page \`${address.view}\`` });
    return await view(address, isWanted);
  } catch (error) {
    return { title: address.subject || address.view, content: [trouble(error)] };
  }
}

function searchAsTyped() {
  // The history gets one entry for each search, and not one for each letter.
  const hash = route("search", searchBox.value);
  if (currentRoute().view === "search") replaceAddress(hash);
  else goTo(hash);
}

/** @param {KeyboardEvent} event */
function moveByKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const stops = /** @type {HTMLElement[]} */ ([searchBox, ...main.querySelectorAll(".result header > a")]);
  const at = stops.indexOf(/** @type {HTMLElement} */ (event.target));
  const isTyping = event.target instanceof HTMLInputElement && !["radio", "checkbox"].includes(event.target.type);
  if (event.key === "/" && !isTyping) searchBox.select();
  else if (event.key === "ArrowDown" && at >= 0) stops[at + 1]?.focus();
  else if (event.key === "ArrowUp" && at > 0) stops[at - 1].focus();
  else if (event.key === "Enter" && at === 0) stops[1]?.click();
  else return;
  event.preventDefault();
}

document.body.append(navigationBar(), main);
addEventListener("keydown", moveByKey);
if (currentRoute().view === "search") searchBox.focus();
followAddress({ show: showView, scrollToStart: () => scrollTo(0, 0) });
