// The neuron report.
import { figureRow, html, pageData, quietNote } from "./dom.js";
import { readChoice } from "./explorer-controls.js";
import { neuronExplorer } from "./explorer.js";
import { thousands } from "./format.js";
import { followAddress, readSubject } from "./navigation.js";
import { networkIntroduction } from "./neuron.js";
import { reportCatalogue } from "./report-catalogue.js";
import { probeSection } from "./report-probes.js";
import { rankingSection } from "./report-rankings.js";

/**
 * @typedef {import("./neuron.js").Neuron & { top: [string, number, number[]][] }} ReportedNeuron
 *   Each of `top` is a method's id, its activation and the lines that fired.
 * @typedef {{ sources: Record<string, string | null>, snapshot: number, method_count: number, network: string,
 *   kind: string, embedding: string, neurons: ReportedNeuron[], probes: import("./report-probes.js").Probe[],
 *   unprobed: string[], methods: Record<string, import("./methods.js").Method & { source: string, is_cut: boolean }> }} Report
 */

/** @param {Report} report */
function reportSummary(report) {
  const { neurons } = report;
  const sources = [];
  for (const [name, commit] of Object.entries(report.sources)) {
    sources.push(commit ? `${name} at ${commit.slice(0, 10)}` : name);
  }
  const firing = neurons.filter((neuron) => neuron.methods > 0);
  const names = new Set(firing.map((neuron) => neuron.name).filter(Boolean));
  const middleBand = neurons.filter((neuron) => neuron.entropy_band === "middle");
  const input = report.kind === "behaviour" ? "" : ` The network's input is the embedding ${report.embedding}.`;
  return html(
    "header",
    {},
    html("h1", {}, `Neurons of ${Object.keys(report.sources).slice(0, 3).join(", ")}`),
    quietNote(`${sources.join(", ")}; snapshot ${report.snapshot}.${input}`),
    networkIntroduction({ name: report.network, kind: report.kind }),
    figureRow([
      [thousands(report.method_count), "methods"],
      [thousands(neurons.length), "neurons"],
      [thousands(names.size), "distinct names"],
      [thousands(middleBand.length), "in the middle entropy band"],
      [thousands(neurons.length - firing.length), "never fire here"],
    ]),
  );
}

/** @param {Report} report */
function showReport(report) {
  const explorer = neuronExplorer(reportCatalogue(report));
  const neuronSection = html("section", {}, html("h2", {}, "Every neuron"), explorer.element);
  document.body.append(html("main", {}, reportSummary(report), probeSection(report), rankingSection(report), neuronSection));
  followAddress({
    show(isWanted) {
      const { subject, parameters } = readSubject(location.hash.slice(1));
      return explorer.show(readChoice(subject, parameters), isWanted);
    },
    scrollToStart() {
      if (location.hash) explorer.element.scrollIntoView();
    },
  });
}

showReport(pageData());
