// What the index holds, and what it could not read.
import { ask } from "./client.js";
import { figureRow, html, quietNote, table } from "./dom.js";
import { counted, percent, thousands } from "./format.js";

const MAX_HEALTH_ROWS = 200;
const MAX_MISSING_PACKAGES = 20;

/** @returns {Promise<import("./routes.js").View>} */
export async function healthView() {
  const { status } = await ask("status");
  const resolvedShare = 1 - status.unresolved_calls / (status.calls || 1);
  const figures = figureRow([
    [thousands(status.methods), "methods"],
    [thousands(status.files), "files"],
    [percent(resolvedShare), `of ${thousands(status.calls)} calls resolved`],
    [thousands(status.problems.length), "files with problems"],
    [`${(status.bytes / 2 ** 20).toFixed(1)} MiB`, "of tables"],
  ]);
  const published = new Date(status.indexed_at).toLocaleString();
  const jdk = status.jdk ? `JDK ${status.jdk}` : "No JDK";
  const missingPackages = status.missing_packages.slice(0, MAX_MISSING_PACKAGES);
  const title = `Snapshot ${status.snapshot}`;
  const content = [
    html("h1", {}, title),
    quietNote(`Published ${published}. ${jdk}; ${counted(status.jars, "jar")}.`),
    figures,
    titledTable("Sources", ["Name", "Commit", "State"], status.sources.map(sourceRow)),
    titledTable("Models", ["Name", "Kind", "Trained on"], status.models.map(modelRow)),
    titledTable("Files with problems", ["File", "Problem"], status.problems.map(problemRow)),
    titledTable("Missing packages", ["Package", "Unresolved calls"], missingPackages.map(missingPackageRow)),
  ];
  return { title, content };
}

/** Nothing, if there are no rows. @param {string} title @param {string[]} headings @param {string[][]} rows */
function titledTable(title, headings, rows) {
  if (rows.length === 0) return null;
  return html("section", {}, html("h2", {}, title), table(headings, rows.slice(0, MAX_HEALTH_ROWS)));
}

/** @param {{ name: string, from_disk: boolean, commit: string | null, failure: string | null }} source */
function sourceRow(source) {
  const version = source.from_disk ? "as on disk" : source.commit?.slice(0, 10);
  return [source.name, version, source.failure ?? "up to date at this snapshot"];
}

/** @param {{ name: string, kind: string, trained_on_methods: number }} model */
function modelRow(model) {
  const training = model.kind === "behaviour" ? "other projects" : counted(model.trained_on_methods, "method");
  return [model.name, model.kind, training];
}

/** @param {{ repo: string, path: string, problem: string }} file */
function problemRow(file) {
  return [`${file.repo} · ${file.path}`, file.problem];
}

/** @param {{ package: string, calls: number }} missing */
function missingPackageRow(missing) {
  return [missing.package, thousands(missing.calls)];
}
