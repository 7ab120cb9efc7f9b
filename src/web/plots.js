// The plots of an experiment.
import { lineChart } from "./charts.js";
import { html, pageData } from "./dom.js";

/** @type {{ title: string, plots: { title: string, across: string, series: Record<string, [number, number][]> }[] }} */
const experiment = pageData();
const plots = experiment.plots.map((plot) => lineChart(plot.title, plot.across, plot.series));
document.body.append(html("main", {}, html("h1", {}, experiment.title), html("div", { class: "charts" }, ...plots)));
