// A type with its outline, a field with its value, or a library's method.
import { ask } from "./client.js";
import { html, quietNote } from "./dom.js";
import { fileOf, nameLinker } from "./file-view.js";
import { docParagraph } from "./javadoc.js";
import { isField, memberName, methodName } from "./methods.js";
import { replaceAddress } from "./navigation.js";
import { implementationsPanel, usesPanel } from "./relations.js";
import { fileRoute, placeLink, route, symbolRoute } from "./routes.js";
import { codeBlock, sourceRange } from "./source.js";
import { isUnknown } from "./trouble.js";

/**
 * @typedef {{ name: string, kind: string, declaration: string, inherited_from: string | null, is_generated: boolean,
 *   is_deprecated: boolean, method_id: string | null, start_line: number | null, constant: string | null }} Member
 * @typedef {{ symbol: import("./methods.js").Method, end_line: number, declaration: string | null,
 *   annotations: string[], doc: string | null,
 *   constant: string | null, incomplete: string | null, results: Member[], next_offset: number | null }} Shown
 */

const MEMBERS_PER_REQUEST = 500;

/** @param {import("./routes.js").Route} address @param {() => boolean} isWanted @returns {Promise<import("./routes.js").View>} */
export async function symbolView({ subject, parameters }, isWanted) {
  const { name, shown } = await findSymbol(subject, parameters.get("at"));
  const { symbol } = shown;
  if (symbol.method_id && isWanted()) replaceAddress(symbolRoute(symbol));
  const isType = !memberName(symbol);
  const panels = html("div", { class: "panels" });
  if (isType && shown.results.length > 0) panels.append(await outlinePanel(name, shown));
  const related = html("div", { class: "stack" }, usesPanel(name));
  if (isType) related.prepend(implementationsPanel(name, "Implementations", "Nothing in the index extends it."));
  if (symbol.kind === "method") related.prepend(implementationsPanel(name, "Overridden by", "Nothing in the index overrides it."));
  panels.append(related);
  const file = isField(symbol) && symbol.path ? await fileOf(symbol) : null;
  const source = file && sourceRange(file.text, [symbol.start_line ?? 1, shown.end_line], [], nameLinker(file));
  const content = [
    html("h1", {}, methodName(symbol)),
    quietNote(`${symbol.kind.replace("_", " ")} · `, placeLink(symbol), !isType && ownerLink(symbol)),
    shown.declaration && html("div", { class: "method" }, source ?? codeBlock(declarationText(shown))),
    docParagraph(shown.doc),
    panels,
  ];
  return { title: methodName(symbol), content };
}

/** @param {import("./methods.js").Method} member */
export function ownerLink(member) {
  const at = member.path ? `${member.repo}/${member.path}` : "";
  const link = html("a", { href: route("symbol", member.type_name, { at }) }, member.type_name.split(".").at(-1));
  return html("span", {}, " · in ", link);
}

/** By its name if that is enough, since a line may have moved. @param {string} name @param {string | null} place */
async function findSymbol(name, place) {
  /** @param {string} symbol @returns {Promise<Shown>} */
  const show = (symbol) => ask("show", { symbol, limit: MEMBERS_PER_REQUEST });
  try {
    return { name, shown: await show(name) };
  } catch (error) {
    if (!place || !isUnknown(error) || !String(error).includes("could be any of")) throw error;
    return { name: place, shown: await show(place) };
  }
}

/** @param {Shown} shown */
function declarationText({ annotations, declaration, constant }) {
  const written = annotations.map((annotation) => annotation.replace(/ \{(.*)\}$/, "($1)").replace('("value":', "("));
  return [...written, withValue(declaration ?? "", constant)].join("\n");
}

/** @param {string} declaration @param {string | null} constant */
function withValue(declaration, constant) {
  if (constant === null) return declaration;
  return `${declaration} = ${declaration.includes("String ") ? JSON.stringify(constant) : constant}`;
}

/** Its own members, and then those of each supertype, folded. @param {string} name @param {Shown} shown */
async function outlinePanel(name, shown) {
  const members = [...shown.results];
  for (let offset = shown.next_offset; offset !== null; ) {
    const page = await ask("show", { symbol: name, offset, limit: MEMBERS_PER_REQUEST });
    members.push(...page.results);
    offset = page.next_offset;
  }
  const panel = html("section", {}, html("h3", {}, "Outline"));
  for (const owner of new Set(members.map((member) => member.inherited_from))) {
    const items = members.filter((member) => member.inherited_from === owner).map((member) => memberItem(member, shown.symbol));
    if (owner === null) panel.append(...items);
    else panel.append(html("details", {}, html("summary", {}, `${items.length} from ${owner}`), ...items));
  }
  if (shown.incomplete) panel.append(quietNote(`It may have more members: ${shown.incomplete}.`));
  return panel;
}

/** @param {Member} member @param {import("./methods.js").Method} type */
function memberItem(member, type) {
  const owner = member.inherited_from ?? type.type_name;
  let href;
  if (member.method_id) href = route("method", member.method_id, { in: member.inherited_from ? "" : (type.path ?? "") });
  else if (member.kind === "type") href = route("symbol", `${owner}$${member.name}`);
  else if (member.kind === "field") href = route("symbol", `${owner}#${member.name}`);
  else if (member.start_line) href = fileRoute(type, [member.start_line]);
  else href = route("search", `calls:${owner.split(/[.$]/).at(-1)}.${member.kind === "method" ? member.name : "new"}`);
  const text = html("code", {}, withValue(member.declaration, member.constant?.slice(0, 60) ?? null));
  const remarks = [member.is_deprecated && "deprecated", member.is_generated && "generated"].filter(Boolean);
  const badges = remarks.map((remark) => html("span", { class: "badge" }, remark));
  return html("div", { class: "item" }, html("a", { href }, text), ...badges);
}
