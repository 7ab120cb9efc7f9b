// Calls the server's API.
import { pagedList } from "./paging.js";
import { Refusal, savedToken } from "./trouble.js";

/** @typedef {Record<string, string | number | boolean | null>} Query Empty values are not sent. */

/** A longer query is posted, since a proxy may refuse so long a URL. */
const MAX_URL_BYTES = 2000;
const POSTABLE = new Set(["search"]);

let runningRequests = 0;

/** @param {string} operation @param {Query} parameters @returns {Promise<any>} */
export async function ask(operation, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== "" && value !== null);
  const query = String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
  if (query.length > MAX_URL_BYTES && POSTABLE.has(operation)) return send(`v1/${operation}`, Object.fromEntries(given));
  return send(`v1/${operation}?${query}`);
}

/** @param {string} address @param {object} [posted] @returns {Promise<any>} */
export async function send(address, posted) {
  const headers = new Headers();
  const token = savedToken();
  // A header holds bytes, and would refuse any character beyond them.
  if (token) headers.set("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`);
  if (posted) headers.set("Content-Type", "application/json");

  let response;
  let body;
  countRunning(1);
  try {
    response = await fetch(address, { headers, method: posted ? "POST" : "GET", body: posted && JSON.stringify(posted) });
    body = await response.json();
  } catch {
    const error = response ? `The server answered ${response.status}, but not in JSON` : "The server cannot be reached";
    throw new Refusal({ error });
  } finally {
    countRunning(-1);
  }
  if (!response.ok) throw new Refusal({ ...body, status: response.status });
  return body;
}

/** @param {number} change */
function countRunning(change) {
  runningRequests += change;
  document.body.classList.toggle("loading", runningRequests > 0);
}

/**
 * The results of an operation, a page at a time.
 * @param {string} operation @param {Query} parameters
 * @param {{ render: (result: any) => Element, none: string, firstPage?: import("./paging.js").Page<any>,
 *   onGrow?: (length: number, page: any) => void }} options
 */
export function resultList(operation, parameters, options) {
  return pagedList({
    key: `${operation} ${JSON.stringify(parameters)}`,
    load: (offset) => ask(operation, { ...parameters, offset }),
    ...options,
  });
}
