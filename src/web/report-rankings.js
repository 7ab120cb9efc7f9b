// The report's section on entropy and correlation.
import { histogram, linearAxis, logarithmicAxis } from "./charts.js";
import { html, quietNote, table } from "./dom.js";
import { counted, smallPercent, thousands } from "./format.js";

/** @typedef {import("./neuron.js").Neuron} Neuron */

const MIDDLE_BAND = { from: 0.03, to: 1 };
/** So many bins span the middle band, which puts an edge between bins on each of its boundaries. */
const MIDDLE_BAND_BINS = 10;

const ENTROPY_MEANING =
  "Entropy measures how much a neuron's activation varies between methods. " +
  "Neurons in the middle band fire for a distinct group of methods, and are the likeliest detectors.";
const NO_CORRELATION =
  "The correlation ranking compares several dense autoencoders, as in the papers pipeline. This network has no others.";

/** @param {import("./report.js").Report} report */
export function rankingSection({ neurons }) {
  const varying = neurons.filter((neuron) => neuron.entropy > 0);
  const constant = neurons.length - varying.length;
  return html(
    "section",
    {},
    html("h2", {}, "Rankings that need no property"),
    html("p", {}, ENTROPY_MEANING),
    bandTable(varying),
    constant > 0 && quietNote(`Left out, with an entropy of zero: ${counted(constant, "neuron")}.`),
    html("div", { class: "charts" }, entropyChart(varying), correlationChart(neurons)),
  );
}

/** @param {Neuron[]} neurons */
function bandTable(neurons) {
  const bands = [
    ["low", `under ${MIDDLE_BAND.from}`],
    ["middle", `${MIDDLE_BAND.from} to ${MIDDLE_BAND.to}`],
    ["high", `over ${MIDDLE_BAND.to}`],
  ];
  const rows = [];
  for (const [band, range] of bands) {
    const rates = neurons.filter((neuron) => neuron.entropy_band === band).map((neuron) => neuron.fire_rate);
    const firing = rates.length > 0 && `${smallPercent(Math.min(...rates))} to ${smallPercent(Math.max(...rates))}`;
    rows.push([band, range, thousands(rates.length), firing]);
  }
  return table(["Band", "Entropy", "Neurons", "Share of the methods that each fires for"], rows, [2]);
}

/** @param {Neuron[]} neurons with an entropy above zero */
function entropyChart(neurons) {
  const entropies = neurons.map((neuron) => neuron.entropy);
  const binRatio = (MIDDLE_BAND.to / MIDDLE_BAND.from) ** (1 / MIDDLE_BAND_BINS);
  let bins = MIDDLE_BAND_BINS;
  let { from, to } = MIDDLE_BAND;
  const lowest = Math.min(0.01, ...entropies);
  const highest = Math.max(2, ...entropies);
  while (from > lowest) {
    from /= binRatio;
    bins += 1;
  }
  while (to < highest) {
    to *= binRatio;
    bins += 1;
  }
  return histogram({
    title: "Entropy of each neuron",
    across: logarithmicAxis(from, to, "entropy, nats"),
    bins,
    counts: "neurons",
    series: { neurons: entropies },
    markers: [MIDDLE_BAND.from, MIDDLE_BAND.to].map((value) => ({ value, text: String(value) })),
  });
}

/** @param {Neuron[]} neurons */
function correlationChart(neurons) {
  const correlations = [];
  for (const neuron of neurons) {
    if (neuron.correlation) correlations.push(neuron.correlation);
  }
  if (correlations.length === 0) return quietNote(NO_CORRELATION);
  return histogram({
    title: "Highest correlation with another model's neuron",
    across: linearAxis(0, 1, "absolute correlation"),
    bins: 30,
    counts: "neurons",
    series: { neurons: correlations },
  });
}
