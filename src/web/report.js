// The neuron report.
import { histogram } from "./charts.js";
import { html, pageData, percent, table, thousands } from "./dom.js";
import { layerNamesOf, neuronExplorer, neuronId } from "./explorer.js";

/**
 * @typedef {import("./explorer.js").Neuron & { top: [string, number][] }} ReportedNeuron
 * @typedef {{ value: number, low: number, high: number }} Accuracy
 * @typedef {{ property: string, positives: number, paper: number, accuracies: number[], activations: number[][],
 *   method_length: Accuracy, random_labels: Accuracy, neurons: (ReportedNeuron & { accuracy: Accuracy })[] }} Probe
 * @type {{ sources: Record<string, string | null>, snapshot: number, method_count: number, network: string,
 *   kind: string, embedding: string, neurons: ReportedNeuron[], probes: Probe[], unprobed: string[],
 *   methods: Record<string, import("./explorer.js").TopMethod> }}
 */
const report = pageData();

function summary() {
  const { neurons } = report;
  const sources = Object.entries(report.sources).map(([name, commit]) => (commit ? `${name} at ${commit.slice(0, 10)}` : name));
  /** @type {[number, string][]} */
  const figures = [
    [report.method_count, "methods"],
    [neurons.length, "neurons"],
    [new Set(neurons.map((it) => it.name).filter(Boolean)).size, "distinct names"],
    [neurons.filter((it) => it.entropy_band === "middle").length, "in the middle entropy band"],
    [neurons.filter((it) => it.class === "dead").length, "never fire"],
  ];
  return [
    html("h1", {}, `Neurons of ${Object.keys(report.sources).slice(0, 3).join(", ")}`),
    html("p", { class: "quiet" }, `${sources.join(", ")}; snapshot ${report.snapshot}. The network ${report.network} reads the embedding ${report.embedding}.`),
    html("div", { class: "figures" }, ...figures.map(([value, what]) => html("div", {}, html("strong", {}, thousands(value)), what))),
  ];
}

function probes() {
  const charts = html("div", { class: "charts" });
  /** @param {Probe} probe */
  const draw = (probe) => {
    const [lacking, having] = probe.activations;
    charts.replaceChildren(
      histogram(`Accuracy of each neuron: ${probe.property}`, "accuracy, %", { neurons: probe.accuracies }, [40, 100]),
      histogram(`Activations of the best one, ${neuronId(probe.neurons[0])}, by class`, "activation", { "without it": lacking, "with it": having }),
    );
  };
  const rows = report.probes.map((probe) => {
    const [best] = probe.neurons;
    const choice = html("input", { type: "radio", name: "probe", change: () => draw(probe) });
    choice.checked = probe === (report.probes[1] ?? report.probes[0]);
    if (choice.checked) draw(probe);
    return [
      html("label", {}, choice, probe.property),
      thousands(probe.positives),
      html("a", { href: `#${neuronId(best)}` }, `${neuronId(best)} ${best.name ?? ""}`),
      html("strong", {}, percent(best.accuracy.value)),
      `${percent(best.accuracy.low, 0)} to ${percent(best.accuracy.high, 0)}`,
      percent(probe.method_length.value),
      `${probe.paper}%`,
    ];
  });
  const headings = ["Property", "Methods", "Best neuron", "Accuracy", "95% interval", "Length alone", "The paper"];
  return [
    html("h2", {}, "What single neurons detect"),
    html("p", {}, "For each property, a neuron and a threshold are picked on half of the files and scored on the others, with as many methods of one class as of the other. Chance is 50%. Choose a row to draw it."),
    table(headings, rows, [1, 3, 4, 5, 6]),
    report.unprobed.length > 0 && html("p", { class: "quiet" }, `Too few methods here for: ${report.unprobed.join("; ")}.`),
    charts,
  ];
}

function rankings() {
  const correlations = report.neurons.flatMap((it) => (it.correlation ? [it.correlation] : []));
  const noCorrelation = "The correlation ranking compares several dense autoencoders, as in the papers pipeline. This network has no others.";
  return [
    html("h2", {}, "Rankings that need no property"),
    html("p", {}, "A neuron whose entropy is from 0.03 to 1 fires for a distinct group of methods. Below that it hardly ever fires, and above that it fires for most."),
    html(
      "div",
      { class: "charts" },
      histogram("Entropy of each neuron", "entropy, nats", { neurons: report.neurons.map((it) => it.entropy) }),
      correlations.length > 0
        ? histogram("Highest correlation with another model's neuron", "absolute correlation", { neurons: correlations }, [0, 1])
        : html("p", { class: "quiet" }, noCorrelation),
    ),
  ];
}

const explorer = neuronExplorer(report.neurons, {
  link: (neuron) => `#${neuronId(neuron)}`,
  topMethods: (neuron) => /** @type {ReportedNeuron} */ (neuron).top.map(([id, value]) => ({ ...report.methods[id], value })),
  layerNames: layerNamesOf(report.kind),
});
document.body.append(html("main", {}, ...summary(), ...probes(), ...rankings(), html("h2", {}, "Every neuron"), explorer.element));

function follow() {
  explorer.choose(location.hash.slice(1));
  if (location.hash) explorer.element.scrollIntoView();
}
addEventListener("hashchange", follow);
follow();
