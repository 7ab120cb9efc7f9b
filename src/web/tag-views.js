// The list of tags, and the page of each.
import { barChart, linearAxis } from "./charts.js";
import { ask, resultList } from "./client.js";
import { figureRow, html, quietNote } from "./dom.js";
import { counted, smallPercent, thousands } from "./format.js";
import { methodCard } from "./methods.js";
import { skeletonFigure } from "./neuron.js";
import { pageOf, pagedList } from "./paging.js";
import { route, symbolRoute } from "./routes.js";

/**
 * @typedef {{ name: string, methods: number, known: number, definition: string | null }} TagSummary
 * @typedef {{ repo: string, package?: string | null, tagged: number, methods: number }} Cluster
 * @typedef {import("./methods.js").FiredMethod & { score: number, known: boolean }} TaggedMethod
 * @typedef {import("./paging.js").Page<TaggedMethod> & { count: number, known: number, definition: string | null,
 *   quality: string | null, skeleton: string | null, repos: Cluster[], packages: Cluster[], scores: number[] }} Tag
 */

const CLUSTERS_PER_PAGE = 8;
const KNOWN_OR_INFERRED =
  "A method is known to have a tag if it is one of the examples or has the tag's exact property. " +
  "The others are inferred from their likeness to those, and can be wrong.";

/** @returns {Promise<import("./routes.js").View>} */
export async function tagsView() {
  const list = resultList("tags", { limit: 100 }, { render: tagItem, none: "There are no tags yet." });
  await list.loaded;
  const command = html("code", {}, "dendra tag retry Client.send Pool.borrow Job.run");
  const content = [
    html("h1", {}, "Tags"),
    html("p", {}, "A tag is a name for the methods that are like a few examples, or that have a property. ", KNOWN_OR_INFERRED),
    list.element,
    quietNote("To make a tag, give its name and three or more methods: ", command),
  ];
  return { title: "Tags", content };
}

/** @param {TagSummary} tag */
function tagItem(tag) {
  const inferred = tag.methods - tag.known;
  const counts = ` ${counted(tag.methods, "method")}: ${thousands(tag.known)} known, ${thousands(inferred)} inferred`;
  const definition = tag.definition && html("span", { class: "quiet place" }, tag.definition);
  return html("div", { class: "item" }, html("a", { href: route("tag", tag.name) }, html("strong", {}, tag.name)), counts, definition);
}

/** @param {import("./routes.js").Route} address @returns {Promise<import("./routes.js").View>} */
export async function tagView({ subject: name }) {
  if (!name) return tagsView();
  const query = { tag: name, limit: 10 };
  /** @type {Tag} */
  const tag = await ask("tag", query);
  const inferred = tag.count - tag.known;
  const figures = figureRow([
    [thousands(tag.count), tag.count === 1 ? "method" : "methods"],
    [thousands(tag.known), "known"],
    [thousands(inferred), "inferred"],
  ]);

  const panels = html("div", { class: "panels" });
  if (tag.skeleton) panels.append(skeletonFigure(tag.skeleton));
  if (inferred > 0) panels.append(scoreChart(tag.scores));
  if (tag.packages.length > 0) panels.append(clusterPanel("By package", name, tag.packages, tag.repos.length > 1));
  if (tag.repos.length > 0) panels.append(clusterPanel("By repository", name, tag.repos, true));

  const methods = resultList("tag", query, { render: taggedCard, none: "No method has it.", firstPage: tag });
  const content = [
    html("h1", {}, `Tag ${name}`),
    tag.definition && html("p", { class: "definition" }, html("strong", {}, "Definition: "), tag.definition),
    tag.quality && html("p", { class: "quality" }, tag.quality),
    figures,
    quietNote(KNOWN_OR_INFERRED),
    panels,
    html("h2", {}, "Methods"),
    quietNote(html("a", { href: route("search", `tag:${name} `) }, "Search among them"), "."),
    methods.element,
  ];
  return { title: `Tag ${name}`, content };
}

/** @param {number[]} scores */
function scoreChart(scores) {
  const across = linearAxis(0.5, 1, "score");
  return barChart({ title: "Scores of the inferred methods", across, counts: "methods", heights: scores });
}

/** @param {string} title @param {string} tag @param {Cluster[]} clusters @param {boolean} namesRepo */
function clusterPanel(title, tag, clusters, namesRepo) {
  /** @param {Cluster} cluster */
  function render(cluster) {
    const names = namesRepo ? [cluster.repo] : [];
    if (typeof cluster.package === "string") names.push(cluster.package || "the unnamed package");
    const count = html("span", { class: "number" }, `${thousands(cluster.tagged)} of ${thousands(cluster.methods)}`);
    const share = html("span", { class: "number quiet" }, smallPercent(cluster.tagged / cluster.methods));
    return html("div", { class: "item cluster" }, html("span", {}, names.join(" · ")), count, share);
  }
  const list = pagedList({
    key: `${title} ${tag}`,
    load: (offset) => pageOf(clusters, offset, CLUSTERS_PER_PAGE),
    render,
    none: "",
  });
  return html("section", {}, html("h3", {}, title), list.element);
}

/** @param {TaggedMethod} method */
function taggedCard(method) {
  let badge = html("span", { class: "badge known" }, "known");
  if (!method.known) badge = html("span", { class: "badge inferred" }, `inferred, score ${method.score.toFixed(2)}`);
  return methodCard(method, { href: symbolRoute(method), badges: [badge] });
}
