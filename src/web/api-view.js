// The HTTP API, from its OpenAPI description, with a request to try for each operation.
import { ask, send } from "./client.js";
import { html, quietNote, setChildren, table } from "./dom.js";
import { savedToken, trouble } from "./trouble.js";

/**
 * @typedef {{ name: string, required: boolean, description: string }} Parameter
 * @typedef {{ operationId: string, summary: string, description?: string, parameters?: Parameter[], requestBody?: any }} Operation
 */

const MAX_ANSWER_LINES = 200;

/** @returns {Promise<import("./routes.js").View>} */
export async function apiView() {
  const [description, samples] = await Promise.all([send("v1/openapi.json"), sampleValues()]);
  const sections = [];
  for (const [path, verbs] of Object.entries(description.paths)) {
    const [verb, operation] = Object.entries(verbs)[0];
    sections.push(operationSection(path, Object.keys(verbs), verb, operation, samples));
  }
  const content = [
    html("h1", {}, "API"),
    html("p", {}, "Every answer is JSON from one snapshot, and names it. Lists take offset and limit, and give next_offset."),
    quietNote("For a client generator, there is ", html("a", { href: "v1/openapi.json" }, "the OpenAPI description"), "."),
    ...sections,
  ];
  return { title: "API", content };
}

/** For each required parameter, a value that this index has. @returns {Promise<Record<string, string | number>>} */
async function sampleValues() {
  const { results } = await ask("search", { q: "test:false complexity:3..8", limit: 1 });
  const method = results[0] ?? { type_name: "Cart", name: "add", path: "Cart.java", start_line: 1 };
  const place = `${method.path.split("/").at(-1)}:${method.start_line}`;
  const file = results.length > 0 ? await ask("file", { repo: method.repo, path: method.path }).catch(() => null) : null;
  const [line, col] = file?.names.at(-1) ?? [1, 1];
  const tag = (await ask("tags", { limit: 1 })).results[0]?.name ?? "";
  return { q: "parse header", pattern: "TODO", method: place, symbol: method.type_name, neuron: "0:1", tag, path: method.path, line, col };
}

/** @param {Operation} operation @returns {Parameter[]} */
function parametersOf({ parameters, requestBody }) {
  if (parameters) return parameters;
  const { properties = {}, required = [] } = requestBody?.content["application/json"].schema ?? {};
  return Object.entries(properties).map(([name, { description }]) => ({ name, description, required: required.includes(name) }));
}

/**
 * @param {string} path @param {string[]} verbs @param {string} verb @param {Operation} operation
 * @param {Record<string, string | number>} samples
 */
function operationSection(path, verbs, verb, operation, samples) {
  const parameters = parametersOf(operation);
  const heading = html("h2", {}, html("code", {}, `${verbs.join(" or ").toUpperCase().replace(" OR ", " or ")} ${path}`));
  const section = html("section", { class: "operation" }, heading, html("p", {}, operation.summary, " ", operation.description));
  if (!operation.parameters && !operation.requestBody) return section;

  const ends = operation.operationId === "path" ? { from: samples.method, to: samples.method } : { from: "HEAD~1", to: "HEAD" };
  /** @type {Record<string, string | number>} */
  const known = { ...samples, ...ends };
  const needed = parameters.filter(({ name, required }) => required || name in ends || name === "method");
  const values = Object.fromEntries(needed.map(({ name }) => [name, known[name] ?? ""]));
  const rows = parameters.map(({ name, required, description }) => [html("code", {}, name), `${required ? "Required. " : ""}${description}`]);
  if (rows.length > 0) section.append(html("details", {}, html("summary", {}, "Parameters"), table(["Name", "Meaning"], rows)));
  section.append(values.tag === "" ? quietNote("This index has no tag to ask for.") : sampleRequest(path.slice(1), verb, values));
  return section;
}

/** @param {string} path @param {string} verb @param {Record<string, string | number>} values */
function sampleRequest(path, verb, values) {
  const query = new URLSearchParams(Object.entries(values).map(([name, value]) => [name, String(value)]));
  const address = verb === "get" && query.size > 0 ? `${path}?${query}` : path;
  const posted = verb === "get" ? undefined : values;
  const quoted = (/** @type {string} */ text) => `'${text.replaceAll("'", "'\\''")}'`;
  const command = ["curl"];
  if (savedToken()) command.push('-H "Authorization: Bearer $DENDRA_TOKEN"');
  if (posted) command.push("--json", quoted(JSON.stringify(posted)));
  command.push(quoted(new URL(address, location.href).href));

  const answer = html("div");
  async function tryIt() {
    try {
      const lines = JSON.stringify(await send(address, posted), null, 2).split("\n");
      if (lines.length > MAX_ANSWER_LINES) lines.splice(MAX_ANSWER_LINES, Infinity, `… and ${lines.length - MAX_ANSWER_LINES} more lines`);
      setChildren(answer, html("pre", { class: "plain answer", tabindex: 0 }, lines.join("\n")));
    } catch (error) {
      setChildren(answer, trouble(error));
    }
  }
  const request = html("pre", { class: "plain", tabindex: 0 }, command.join(" "));
  return html("div", {}, request, html("button", { click: tryIt }, "Send"), answer);
}
