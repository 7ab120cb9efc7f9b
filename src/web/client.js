// Calls the server's API.
import { pagedList } from "./paging.js";
import { Refusal } from "./trouble.js";

/** @typedef {Record<string, string | number>} Query Empty values are not sent. */

/** @param {string} operation @param {Query} parameters @returns {Promise<any>} */
export async function ask(operation, parameters = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== "") query.set(name, String(value));
  }
  const headers = new Headers();
  const token = sessionStorage.getItem("token");
  if (token) headers.set("Authorization", `Bearer ${token}`);

  let response;
  let body;
  try {
    response = await fetch(`v1/${operation}?${query}`, { headers });
    body = await response.json();
  } catch {
    throw new Refusal({ error: "The server cannot be reached" });
  }
  if (!response.ok) throw new Refusal({ ...body, status: response.status });
  return body;
}

/**
 * The results of an operation, a page at a time.
 * @param {string} operation @param {Query} parameters
 * @param {{ render: (result: any) => Element, none: string, firstPage?: import("./paging.js").Page<any> }} options
 */
export function resultList(operation, parameters, options) {
  return pagedList({
    key: `${operation} ${JSON.stringify(parameters)}`,
    load: (offset) => ask(operation, { ...parameters, offset }),
    ...options,
  });
}
