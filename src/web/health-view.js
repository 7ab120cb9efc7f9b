// What the index holds, and what it could not read.
import { ask } from "./client.js";
import { figureRow, html, quietNote, setChildren, table } from "./dom.js";
import { counted, percent, thousands } from "./format.js";
import { fileRoute } from "./routes.js";
import { forgetToken, savedToken } from "./trouble.js";

/**
 * @typedef {{ name: string, from_disk: boolean, commit: string | null, failure: string | null,
 *   absent_submodules: string[] }} Source
 */

/** A longer table shows the rest on request. */
const HEALTH_ROWS = 20;

/** @returns {Promise<import("./routes.js").View>} */
export async function healthView() {
  const { status, moved_on, remedy } = await ask("status");
  const resolvedShare = 1 - status.unresolved_calls / (status.calls || 1);
  const figures = figureRow([
    countedFigure(status.methods, "method"),
    countedFigure(status.files, "file"),
    [percent(resolvedShare), `of ${counted(status.calls, "call")} resolved`],
    countedFigure(status.problems.length, "file", " with problems"),
    [`${(status.bytes / 2 ** 20).toFixed(1)} MiB`, "of tables"],
  ]);
  const published = new Date(status.indexed_at).toLocaleString();
  const jdk = status.jdk ? `JDK ${status.jdk}` : "No JDK";
  /** @type {Source[]} */
  const sources = status.sources;
  const submodules = sources.flatMap((source) => source.absent_submodules.map((path) => [source.name, path]));
  const unparsed = Object.entries(status.other_files).map(([language, files]) => counted(files, `${language} file`));
  const alone = (/** @type {string} */ text) => [text];
  const title = `Snapshot ${status.snapshot}`;
  const content = [
    html("h1", {}, title),
    quietNote(`Published ${published}. ${jdk}; ${counted(status.jars, "jar")}.`),
    figures,
    unparsed.length > 0 && quietNote(`Not parsed: ${unparsed.join(", ")}.`),
    status.excluded_files > 0 && quietNote(`The pipeline excludes ${counted(status.excluded_files, "file")}.`),
    titledTable("Sources", ["Name", "Commit", "State"], sources.map((source) => sourceRow(source, moved_on))),
    titledTable("Submodules that are not indexed", ["Source", "Path"], submodules, "Run `git submodule update --init` in that source."),
    titledTable("Models", ["Name", "Kind", "Trained on"], status.models.map(modelRow)),
    titledTable("Files with problems", ["File", "Problem"], status.problems.map(problemRow)),
    titledTable("Unreadable jars and build files", ["Problem"], status.library_problems.map(alone)),
    titledTable("Missing packages", ["Package", "Unresolved calls"], status.missing_packages.map(missingPackageRow), remedy),
    titledTable("Dependencies that are in no local cache", ["Name"], status.absent_dependencies.map(alone)),
    savedToken() !== null && html("p", {}, html("button", { click: forgetToken }, "Forget the token in this browser")),
  ];
  return { title, content };
}

/** @param {number} count @param {string} noun @returns {[string, string]} */
function countedFigure(count, noun, rest = "") {
  return [thousands(count), `${noun}${count === 1 ? "" : "s"}${rest}`];
}

/** Nothing, if there are no rows.
 * @param {string} title @param {string[]} headings @param {import("./dom.js").Child[][]} rows @param {string} [remedy]
 */
function titledTable(title, headings, rows, remedy) {
  if (rows.length === 0) return null;
  const body = html("div", {}, table(headings, rows.slice(0, HEALTH_ROWS)));
  const showAll = () => setChildren(body, table(headings, rows));
  if (rows.length > HEALTH_ROWS) body.append(html("button", { click: showAll }, `Show all ${thousands(rows.length)}`));
  return html("section", {}, html("h2", {}, title), remedy && html("p", {}, remedy), body);
}

/** @param {Source} source @param {string[]} movedOn */
function sourceRow(source, movedOn) {
  const version = source.from_disk ? "as on disk" : (source.commit?.slice(0, 10) ?? "no commits");
  let state = source.from_disk ? "as the files were when it was published" : "up to date";
  if (movedOn.includes(source.name)) state = "behind: the repository has moved on. Run `dendra index`, or serve with --watch";
  return [source.name, version, source.failure ?? state];
}

/** @param {{ name: string, kind: string, trained_on_methods: number }} model */
function modelRow(model) {
  const training = model.trained_on_methods === 0 ? "other projects" : counted(model.trained_on_methods, "method");
  return [model.name, model.kind, training];
}

/** @param {{ repo: string, path: string, problem: string }} file */
function problemRow(file) {
  return [html("a", { href: fileRoute(file) }, `${file.repo} · ${file.path}`), file.problem];
}

/** @param {{ package: string, calls: number }} missing */
function missingPackageRow(missing) {
  return [missing.package, thousands(missing.calls)];
}
