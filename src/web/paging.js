// Lists that fill themselves a page at a time.
import { html, quietNote } from "./dom.js";
import { trouble } from "./trouble.js";

/**
 * @template T
 * @typedef {{ results: T[], next_offset: number | null, snapshot?: number }} Page
 */

/** How many pages of each list the reader has opened. A list that is shown again is as long as it was. */
const openedPages = new Map();

/** @type {Set<Promise<void>>} */
const loadingLists = new Set();

/**
 * A list with a button for each further page.
 * @template T
 * @param {{ key: string, load: (offset: number) => Page<T> | Promise<Page<T>>, render: (result: T) => Element,
 *   none: string, firstPage?: Page<T>, onGrow?: (length: number, page: Page<T>) => void }} options
 *   `key` tells this list from all others, and `none` is shown if it is empty.
 */
export function pagedList({ key, load, render, none, firstPage, onGrow }) {
  const element = html("div", { class: "paged" });
  const moreButton = html("button", { class: "more", click: showMore }, "More");
  /** @type {number | null} */
  let nextOffset = 0;
  let pageCount = 0;
  let length = 0;
  /** @type {Element | undefined} */
  let failure;
  /** @type {number | undefined} */
  let snapshot;

  /** @param {Page<T>} page */
  function append(page) {
    const isOfOtherSnapshot = pageCount > 0 && page.snapshot !== snapshot;
    snapshot = page.snapshot;
    if (isOfOtherSnapshot) {
      // Results may have moved from one page to another, so the list starts again.
      element.replaceChildren(html("p", { class: "notice", role: "status" }, "The index has changed, so this list was read again."));
      nextOffset = 0;
      pageCount = 0;
      length = 0;
      return;
    }
    element.append(...page.results.map(render));
    nextOffset = page.next_offset;
    pageCount += 1;
    length += page.results.length;
    onGrow?.(length, page);
  }

  /** @param {number} wantedPages */
  async function growTo(wantedPages) {
    moreButton.remove();
    failure?.remove();
    failure = undefined;
    element.ariaBusy = "true";
    try {
      while (pageCount < wantedPages && nextOffset !== null) append(await load(nextOffset));
      if (length === 0) element.append(quietNote(none));
    } catch (error) {
      failure = trouble(error, () => growTo(wantedPages));
      element.append(failure);
    }
    if (pageCount > 0 && nextOffset !== null && !failure) element.append(moreButton);
    element.ariaBusy = null;
  }

  async function showMore() {
    const firstNew = length;
    openedPages.set(key, pageCount + 1);
    await growTo(pageCount + 1);
    const item = element.querySelectorAll(":scope > :not(.notice)")[firstNew];
    const link = item instanceof HTMLAnchorElement ? item : item?.querySelector("a");
    link?.focus();
  }

  if (firstPage) append(firstPage);
  const loaded = growTo(openedPages.get(key) ?? 1);
  loadingLists.add(loaded);
  loaded.then(() => loadingLists.delete(loaded));
  return { element, loaded };
}

/** Waits until every list has the pages that it starts with. */
export async function listsLoaded() {
  await Promise.all(loadingLists);
}

/** @template T @param {T[]} all @param {number} offset @param {number} limit @returns {Page<T>} */
export function pageOf(all, offset, limit) {
  const end = offset + limit;
  return { results: all.slice(offset, end), next_offset: end < all.length ? end : null };
}
