// Shows what the address names, and on Back or Forward returns to where the reader was.
import { listsLoaded } from "./paging.js";

/**
 * @typedef {{ show: (isWanted: () => boolean) => Promise<void>, scrollToStart: () => void }} Site
 *   `isWanted` turns false once the reader has gone on, so that a slow view does not replace a later one.
 * @typedef {{ page: number, panes: number[], link: string | null }} ScrollPosition
 *   `link` is the address of the one that was followed.
 */

/** @type {Site} */
let site;
/** By the id of an entry in the history. @type {Map<number, ScrollPosition>} */
const scrollPositions = new Map();
/** The entry that is on the screen, unless one is still loading. @type {number | null} */
let shownEntry = null;
let latestArrival = 0;
/** Not every browser focuses a link that is clicked. @type {string | null} */
let clickedLink = null;
let arrived = Promise.resolve();

/** @param {Site} newSite */
export function followAddress(newSite) {
  site = newSite;
  // The browser would scroll before the view is there.
  history.scrollRestoration = "manual";
  addEventListener("popstate", arrive);
  addEventListener("click", followLinkToHere);
  arrive();
}

/** @param {string} hash */
export function goTo(hash) {
  history.pushState(null, "", hash);
  arrive();
}

/** Goes there without adding an entry to the history. @param {string} hash */
export function replaceAddress(hash) {
  history.replaceState(null, "", hash);
  arrive();
}

/** Shows the same address anew. */
export function showAgain() {
  arrive();
}

/** Waits until what the address names is on the screen. */
export async function viewShown() {
  let awaited;
  while (awaited !== arrived) {
    awaited = arrived;
    await awaited;
  }
}

/** Such as `0:12?order=count`. Empty parameters are left out.
 * @param {string} subject @param {Record<string, string>} parameters
 */
export function writeSubject(subject, parameters) {
  const path = encodeURIComponent(subject).replaceAll("%3A", ":").replaceAll("%2F", "/").replaceAll("%24", "$");
  const given = Object.entries(parameters).filter(([, value]) => value !== "");
  if (given.length === 0) return path;
  return `${path}?${new URLSearchParams(given)}`;
}

/** The inverse of `writeSubject`. @param {string} text */
export function readSubject(text) {
  const [path, ...rest] = text.split("?");
  // Unlike `decodeURIComponent`, this accepts a stray percent sign.
  const subject = new URLSearchParams(`subject=${path.replaceAll("&", "%26")}`).get("subject") ?? "";
  return { subject, parameters: new URLSearchParams(rest.join("?")) };
}

function arrive() {
  arrived = showEntry();
}

async function showEntry() {
  if (shownEntry !== null) scrollPositions.set(shownEntry, currentScroll());
  clickedLink = null;
  shownEntry = null;
  if (!history.state) history.replaceState({ entry: Math.random() }, "");
  const { entry } = history.state;
  latestArrival += 1;
  const arrival = latestArrival;
  const isWanted = () => arrival === latestArrival;

  await site.show(isWanted);
  if (!isWanted()) return;
  shownEntry = entry;
  const position = scrollPositions.get(entry);
  if (!position) {
    site.scrollToStart();
    return;
  }

  // The page may be too short until its lists have loaded. Then scroll again, unless the reader has taken over.
  restoreScroll(position);
  const reached = scrollY;
  await listsLoaded();
  if (!isWanted() || scrollY !== reached) return;
  restoreScroll(position);
  const links = [...document.querySelectorAll("a")].filter((link) => link.href === position.link);
  const link = links.find((each) => each.getBoundingClientRect().top >= 0);
  link?.focus({ preventScroll: true });
}

/** A link to the present address works again, though the address does not change. @param {MouseEvent} event */
function followLinkToHere(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  if (!(event.target instanceof Element)) return;
  clickedLink = event.target.closest("a")?.href ?? null;
  if (clickedLink !== location.href) return;
  event.preventDefault();
  replaceAddress(location.href);
}

/** The parts of the page that scroll on their own. */
function scrollingPanes() {
  return [...document.querySelectorAll(".pane")];
}

/** @returns {ScrollPosition} */
function currentScroll() {
  return { page: scrollY, panes: scrollingPanes().map((pane) => pane.scrollTop), link: clickedLink };
}

/** @param {ScrollPosition} position */
function restoreScroll(position) {
  scrollTo(0, position.page);
  for (const [index, pane] of scrollingPanes().entries()) pane.scrollTop = position.panes[index] ?? 0;
}
