// The report's section on how well single neurons detect the paper's properties.
import { histogram, linearAxis } from "./charts.js";
import { html, quietNote, table } from "./dom.js";
import { percent, thousands } from "./format.js";
import { neuronId } from "./neuron.js";

/**
 * @typedef {{ value: number, low: number, high: number }} Accuracy
 * @typedef {{ property: string, positives: number, paper: number, accuracies: number[], activations: number[][],
 *   method_length: Accuracy, neurons: (import("./neuron.js").Neuron & { accuracy: Accuracy })[] }} Probe
 */

const PROBE_METHOD =
  "For each property, a neuron and a threshold are picked on half of the files and scored on the others, " +
  "with as many methods of one class as of the other. Chance is 50%. Choose a row to draw it.";

/** @param {import("./report.js").Report} report */
export function probeSection({ probes, unprobed }) {
  const section = html("section", {}, html("h2", {}, "What single neurons detect"));
  const charts = html("div", { class: "charts" });
  /** @param {Probe} probe */
  const draw = (probe) => charts.replaceChildren(accuracyChart(probe), activationChart(probe));

  const firstDrawn = probes[1] ?? probes[0];
  const rows = [];
  for (const probe of probes) {
    const radio = html("input", { type: "radio", name: "probe", change: () => draw(probe) });
    radio.checked = probe === firstDrawn;
    rows.push([html("label", {}, radio, probe.property), ...probeCells(probe)]);
  }
  if (firstDrawn) {
    const headings = ["Property", "Methods", "Best neuron", "Accuracy", "95% interval", "Length alone", "The paper"];
    section.append(html("p", {}, PROBE_METHOD), table(headings, rows, [1, 3, 4, 5, 6]));
    draw(firstDrawn);
  }
  if (unprobed.length > 0) section.append(quietNote(`Too few methods here for: ${unprobed.join("; ")}.`));
  section.append(charts);
  return section;
}

/** @param {Probe} probe */
function probeCells(probe) {
  const [best] = probe.neurons;
  return [
    thousands(probe.positives),
    html("a", { href: `#${neuronId(best)}` }, `${neuronId(best)} ${best.name ?? ""}`),
    html("strong", {}, percent(best.accuracy.value)),
    `${percent(best.accuracy.low, 0)} to ${percent(best.accuracy.high, 0)}`,
    percent(probe.method_length.value),
    `${probe.paper}%`,
  ];
}

/** @param {Probe} probe */
function accuracyChart(probe) {
  const lowest = Math.min(40, ...probe.accuracies);
  const from = 10 * Math.floor(lowest / 10);
  return histogram({
    title: `Accuracy of each neuron: ${probe.property}`,
    across: linearAxis(from, 100, "accuracy, %"),
    // Accuracies are whole percentages, so each bin takes exactly two.
    bins: (100 - from) / 2,
    counts: "neurons",
    series: { neurons: probe.accuracies },
    markers: [{ value: 50, text: "chance" }],
  });
}

/** @param {Probe} probe */
function activationChart(probe) {
  const [lacking, having] = probe.activations;
  const all = [0, ...lacking, ...having];
  return histogram({
    title: `Activations of the best one, ${neuronId(probe.neurons[0])}, by class`,
    across: linearAxis(Math.min(...all), Math.max(...all), "activation"),
    bins: 30,
    counts: "methods",
    series: { "without it": lacking, "with it": having },
  });
}
