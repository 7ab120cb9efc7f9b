// Writes numbers for people to read.

/** @param {number} share @param {number} digits */
export function percent(share, digits = 1) {
  return `${(100 * share).toFixed(digits)}%`;
}

/** A percentage that never rounds a small share to zero. @param {number} share */
export function smallPercent(share) {
  if (share > 0 && share < 0.0001) return "under 0.01%";
  return percent(share, share < 0.01 ? 2 : 1);
}

/** @param {number} value */
export function thousands(value) {
  return value.toLocaleString("en");
}

/** Such as "1 method" or "1,200 methods". @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Such as "line 3" or "lines 3–5, 9". @param {number[]} lines */
export function lineRanges(lines) {
  /** @type {{ first: number, last: number }[]} */
  const ranges = [];
  for (const line of lines.toSorted((a, b) => a - b)) {
    const previous = ranges.at(-1);
    if (previous && line <= previous.last + 1) previous.last = line;
    else ranges.push({ first: line, last: line });
  }
  const texts = ranges.map(({ first, last }) => (first === last ? `${first}` : `${first}–${last}`));
  const noun = new Set(lines).size === 1 ? "line" : "lines";
  return `${noun} ${texts.join(", ")}`;
}
