// Histograms and line charts, as SVG.
import { html, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [380, 200, 44, 14, 10, 38];

/** @typedef {{ from: number, to: number, ticks: [number, string][], label?: string }} Axis */

/** @param {number} from @param {number} to @param {string} [label] @returns {Axis} */
function evenAxis(from, to, label) {
  const span = to - from || 1;
  const unit = 10 ** Math.floor(Math.log10(span / 6));
  const step = unit * ([1, 2, 5].find((factor) => span / (unit * factor) <= 8) ?? 10);
  /** @type {[number, string][]} */
  const ticks = [];
  for (let at = Math.ceil(from / step); at * step <= to + 1e-9; at++) ticks.push([at * step, `${+(at * step).toPrecision(4)}`]);
  return { from, to: from + span, ticks, label };
}

/**
 * @param {string} title @param {Axis} across @param {Axis} up @param {string[]} legend
 * @param {(x: (value: number) => number, y: (value: number) => number) => Element[]} draw
 */
function chart(title, across, up, legend, draw) {
  /** @param {number} value */
  const x = (value) => LEFT + ((value - across.from) / (across.to - across.from)) * (WIDTH - LEFT - RIGHT);
  /** @param {number} value */
  const y = (value) => HEIGHT - BOTTOM - ((value - up.from) / (up.to - up.from)) * (HEIGHT - TOP - BOTTOM);
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
    ...up.ticks.flatMap(([value, text]) => [
      svg("line", { class: "grid", x1: LEFT, x2: WIDTH - RIGHT, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, text),
    ]),
    ...across.ticks.map(([value, text]) => svg("text", { x: x(value), y: HEIGHT - 23, "text-anchor": "middle" }, text)),
    svg("text", { x: (WIDTH + LEFT - RIGHT) / 2, y: HEIGHT - 5, "text-anchor": "middle" }, across.label),
    ...draw(x, y),
  );
  const keys = legend.map((name, at) => html("span", { class: `key series-${at}` }, name));
  return html("figure", {}, html("figcaption", {}, title), picture, keys.length > 1 && html("div", {}, ...keys));
}

/**
 * Counts are on a logarithmic scale.
 * @param {string} title @param {string} label @param {Record<string, number[]>} series @param {[number, number]} [range]
 */
export function histogram(title, label, series, range) {
  const bins = 30;
  const [from, to] = range ?? [0, Object.values(series).flat().reduce((a, b) => Math.max(a, b), 0) || 1];
  const width = (to - from) / bins;
  const counts = Object.values(series).map((values) => {
    const own = new Array(bins).fill(0);
    for (const value of values) own[Math.max(0, Math.min(bins - 1, Math.floor((value - from) / width + 1e-9)))]++;
    return own;
  });
  const decades = Math.max(1, Math.ceil(Math.log10(Math.max(...counts.flat()))));
  /** @type {[number, string][]} */
  const ticks = Array.from({ length: decades + 1 }, (_, power) => [power, (10 ** power).toLocaleString("en")]);
  return chart(title, evenAxis(from, to, label), { from: -0.3, to: decades, ticks }, Object.keys(series), (x, y) =>
    counts.flatMap((own, number) =>
      own.flatMap((count, bin) => {
        const [start, room] = [from + bin * width, (x(to) - x(from)) / bins / counts.length];
        const top = y(Math.log10(count));
        const box = { x: x(start) + number * room, y: top, width: room - 0.8, height: y(-0.3) - top };
        const tip = svg("title", {}, `${count} from ${+start.toPrecision(3)} to ${+(start + width).toPrecision(3)}`);
        return count ? [svg("rect", { class: `series-${number}`, ...box }, tip)] : [];
      }),
    ),
  );
}

/** @param {string} title @param {string} label @param {Record<string, [number, number][]>} series */
export function lineChart(title, label, series) {
  const points = Object.values(series).flat();
  const across = evenAxis(Math.min(...points.map(([x]) => x)), Math.max(...points.map(([x]) => x)), label);
  const up = evenAxis(0, 1.05 * Math.max(...points.map(([, y]) => y)));
  return chart(title, across, up, Object.keys(series), (x, y) =>
    Object.values(series).map((own, number) =>
      svg("polyline", { class: `series-${number}`, points: own.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
    ),
  );
}
