// Histograms and line charts, as SVG.
import { html, svg } from "./dom.js";
import { thousands } from "./format.js";

/**
 * @typedef {{ value: number, text: string }} Tick
 * @typedef {{ from: number, to: number, ticks: Tick[], label: string, isLogarithmic?: boolean }} Axis
 * @typedef {{ title: string, across: Axis, up: Axis, legend: string[], markers?: Tick[] }} Frame
 *   A marker is a vertical line with a label.
 */

const CHART_WIDTH = 380;
const CHART_HEIGHT = 210;
/** The edges of the area inside the axes. */
const PLOT = { left: 56, right: CHART_WIDTH - 14, top: 18, bottom: CHART_HEIGHT - 38 };
/** Absorbs rounding errors, so that a value on a boundary falls on the same side every time. */
const TOLERANCE = 1e-9;

/** @param {number} from @param {number} to @param {string} label @returns {Axis} */
export function linearAxis(from, to, label) {
  const span = to - from || 1;
  const unit = 10 ** Math.floor(Math.log10(span / 6));
  const factor = [1, 2, 5].find((candidate) => span / (unit * candidate) <= 8) ?? 10;
  const step = unit * factor;
  const ticks = [];
  for (let index = Math.ceil(from / step - TOLERANCE); index * step <= to + TOLERANCE; index++) {
    ticks.push({ value: index * step, text: roundedText(index * step) });
  }
  return { from, to: from + span, ticks, label };
}

/** @param {number} from above zero @param {number} to @param {string} label @returns {Axis} */
export function logarithmicAxis(from, to, label) {
  const ticks = [];
  for (let power = Math.ceil(Math.log10(from) - TOLERANCE); power <= Math.log10(to) + TOLERANCE; power++) {
    ticks.push({ value: 10 ** power, text: roundedText(10 ** power) });
  }
  return { from, to, ticks, label: `${label} (log scale)`, isLogarithmic: true };
}

/**
 * Sorts each series' values into bins that are evenly wide on the axis, and draws how many each has.
 * @param {{ title: string, across: Axis, bins: number, counts: string, series: Record<string, number[]>,
 *   markers?: Tick[] }} options `counts` says what a bar counts
 */
export function histogram({ title, across, bins, counts, series, markers }) {
  const heights = Object.values(series).map((values) => countInBins(values, across, bins));
  const decades = Math.ceil(Math.log10(Math.max(10, ...heights.flat())));
  // The axis starts below 1, so that a bar of 1 can be seen.
  const up = logarithmicAxis(0.5, 10 ** decades, counts);
  const frame = { title, across, up, legend: Object.keys(series), markers };
  return chart(frame, bars(frame, heights));
}

/**
 * A histogram whose bins are already counted.
 * @param {{ title: string, across: Axis, counts: string, heights: number[] }} options
 */
export function barChart({ title, across, counts, heights }) {
  const up = linearAxis(0, Math.max(1, ...heights), counts);
  up.ticks = up.ticks.filter((tick) => Number.isInteger(tick.value));
  const frame = { title, across, up, legend: [] };
  return chart(frame, bars(frame, [heights]));
}

/** @param {{ title: string, acrossLabel: string, upLabel: string, series: Record<string, [number, number][]> }} options */
export function lineChart({ title, acrossLabel, upLabel, series }) {
  const allPoints = Object.values(series).flat();
  const xs = allPoints.map((point) => point[0]);
  const ys = allPoints.map((point) => point[1]);
  const across = linearAxis(Math.min(...xs), Math.max(...xs), acrossLabel);
  const up = linearAxis(0, 1.05 * Math.max(...ys), upLabel);
  const lines = Object.values(series).map((points, index) => {
    const pixels = points.map(([x, y]) => `${pixelAcross(across, x)},${pixelUp(up, y)}`);
    return svg("polyline", { class: `series-${index}`, points: pixels.join(" ") });
  });
  return chart({ title, across, up, legend: Object.keys(series) }, lines);
}

/** @param {Frame} frame @param {Element[]} shapes */
function chart({ title, across, up, legend, markers = [] }, shapes) {
  const picture = svg("svg", { viewBox: `0 0 ${CHART_WIDTH} ${CHART_HEIGHT}`, role: "img", "aria-label": title });
  picture.append(...verticalAxis(up), ...horizontalAxis(across), ...shapes);
  for (const marker of markers) {
    const x = pixelAcross(across, marker.value);
    picture.append(svg("line", { class: "marker", x1: x, x2: x, y1: PLOT.top - 4, y2: PLOT.bottom }));
    picture.append(svg("text", { class: "marker-label", x, y: PLOT.top - 8, "text-anchor": "middle" }, marker.text));
  }
  const figure = html("figure", {}, html("figcaption", {}, title), picture);
  if (legend.length > 1) {
    const keys = legend.map((name, index) => html("span", { class: `key series-${index}` }, name));
    figure.append(html("div", {}, ...keys));
  }
  return figure;
}

/** @param {Axis} axis */
function verticalAxis(axis) {
  const middle = (PLOT.top + PLOT.bottom) / 2;
  const transform = `translate(10 ${middle}) rotate(-90)`;
  const shapes = [svg("text", { class: "up-label", transform, "text-anchor": "middle" }, axis.label)];
  for (const tick of axis.ticks) {
    const y = pixelUp(axis, tick.value);
    shapes.push(svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y, y2: y }));
    shapes.push(svg("text", { x: PLOT.left - 6, y: y + 4, "text-anchor": "end" }, tick.text));
  }
  return shapes;
}

/** @param {Axis} axis */
function horizontalAxis(axis) {
  const middle = (PLOT.left + PLOT.right) / 2;
  const shapes = [svg("text", { x: middle, y: CHART_HEIGHT - 5, "text-anchor": "middle" }, axis.label)];
  for (const tick of axis.ticks) {
    const x = pixelAcross(axis, tick.value);
    shapes.push(svg("text", { x, y: PLOT.bottom + 15, "text-anchor": "middle" }, tick.text));
  }
  return shapes;
}

/** @param {Frame} frame @param {number[][]} heights for each series, one count for each bin */
function bars({ across, up }, heights) {
  const shapes = [];
  for (const [index, counts] of heights.entries()) {
    const binWidth = (PLOT.right - PLOT.left) / counts.length;
    const barWidth = binWidth / heights.length;
    for (const [bin, count] of counts.entries()) {
      if (count === 0) continue;
      const from = valueAt(across, bin / counts.length);
      const to = valueAt(across, (bin + 1) / counts.length);
      const tip = svg("title", {}, `${thousands(count)} from ${roundedText(from)} to ${roundedText(to)}`);
      const x = PLOT.left + bin * binWidth + index * barWidth;
      const y = pixelUp(up, count);
      shapes.push(svg("rect", { class: `series-${index}`, x, y, width: barWidth - 0.8, height: PLOT.bottom - y }, tip));
    }
  }
  return shapes;
}

/** @param {number[]} values all within the axis @param {Axis} axis @param {number} bins @returns {number[]} */
function countInBins(values, axis, bins) {
  const counts = new Array(bins).fill(0);
  for (const value of values) {
    const bin = Math.floor(shareAlong(axis, value) * bins + TOLERANCE);
    // The last bin includes the end of the axis.
    counts[Math.min(bin, bins - 1)] += 1;
  }
  return counts;
}

/** How far along the axis a value lies, from 0 to 1. @param {Axis} axis @param {number} value */
function shareAlong({ from, to, isLogarithmic }, value) {
  if (isLogarithmic) return Math.log(value / from) / Math.log(to / from);
  return (value - from) / (to - from);
}

/** The inverse of `shareAlong`. @param {Axis} axis @param {number} share */
function valueAt({ from, to, isLogarithmic }, share) {
  if (isLogarithmic) return from * (to / from) ** share;
  return from + (to - from) * share;
}

/** @param {Axis} axis @param {number} value */
function pixelAcross(axis, value) {
  return PLOT.left + shareAlong(axis, value) * (PLOT.right - PLOT.left);
}

/** @param {Axis} axis @param {number} value */
function pixelUp(axis, value) {
  return PLOT.bottom - shareAlong(axis, value) * (PLOT.bottom - PLOT.top);
}

/** @param {number} value */
function roundedText(value) {
  return value.toLocaleString("en", { maximumSignificantDigits: 3, signDisplay: "negative" });
}
