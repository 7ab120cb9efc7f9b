// The plots of an experiment.
import { lineChart } from "./charts.js";
import { html, pageData } from "./dom.js";

/** @typedef {{ title: string, across: string, series: Record<string, [number, number][]> }} Plot */

/** @param {Plot} plot whose title starts with what it measures, as in "Recall@k: replay" */
function plotChart({ title, across, series }) {
  const [measure] = title.split(":");
  return lineChart({ title, acrossLabel: across, upLabel: measure, series });
}

/** @type {{ title: string, plots: Plot[] }} */
const experiment = pageData();
const plots = html("div", { class: "charts" }, ...experiment.plots.map(plotChart));
document.body.append(html("main", {}, html("h1", {}, experiment.title), plots));
