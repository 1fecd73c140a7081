// Makes the picture of a window from a picture of the whole, as the server does from its index.

const PIXELS_PER_EVENT = 3;
const HEX = Array.from({ length: 256 }, (_, level) => level.toString(16).padStart(2, "0"));

/** @param {string} hex A Lane's density. */
export function levelsOf(hex) {
  const digit = (/** @type {number} */ at) => (hex.charCodeAt(at) & 15) + (hex.charCodeAt(at) >> 6) * 9;
  const levels = new Uint8Array(hex.length / 2);
  for (let i = 0; i < levels.length; i++) levels[i] = digit(2 * i) * 16 + digit(2 * i + 1);
  return levels;
}

/** @param {number[]} events @param {Span} window @param {number} shortest */
function eventsIn(events, { from, to }, shortest) {
  const kept = [];
  for (let i = 0; i < events.length && events[i] < to; i += 3)
    if (events[i] + events[i + 1] >= from && events[i + 1] >= shortest) kept.push(...events.slice(i, i + 3));
  return kept;
}

/** @param {number[]} events @param {Span} window @param {number} pixels */
export function densityOf(events, { from, to }, pixels) {
  const busy = new Float64Array(pixels).fill(-1);
  const xOf = (/** @type {number} */ time) => ((time - from) / (to - from)) * pixels;
  for (let i = 0, reach = 0; i < events.length && events[i] < to; i += 3) {
    if (events[i] + events[i + 1] < from) continue;
    const [left, right] = [Math.max(xOf(events[i]), reach), Math.min(xOf(events[i] + events[i + 1]), pixels)];
    for (let x = Math.floor(left); x <= right && x < pixels; x++)
      busy[x] = Math.max(busy[x], 0) + Math.max(Math.min(right, x + 1) - Math.max(left, x), 0);
    reach = Math.max(reach, right);
  }
  return Array.from(busy, (share) => HEX[share < 0 ? 0 : 1 + Math.round(254 * share)]).join("");
}

/**
 * For each pixel of the window, the items of a series that fall in it; at least one.
 * @template T
 * @param {T[]} series @param {Span} whole @param {Span} window @param {number} pixels
 */
function groups(series, whole, { from, to }, pixels) {
  const at = (/** @type {number} */ x) =>
    Math.floor(((from + ((to - from) * x) / pixels - whole.from) / (whole.to - whole.from)) * series.length);
  return Array.from({ length: pixels }, (_, x) =>
    at(x) < 0 ? [] : series.slice(at(x), Math.max(at(x + 1), at(x) + 1)),
  );
}

/** @param {number[]} levels */
const meanLevel = (levels) =>
  HEX[Math.ceil(levels.reduce((sum, level) => sum + level, 0) / (levels.length || 1))];
/** @param {(number | null)[]} values */
const peak = (values) => values.reduce((a, b) => (a === null || (b !== null && b > a) ? b : a), null);

/** @param {Lane} lane @param {Span} whole @param {Span} window @param {number} pixels @returns {Lane} */
export function resample(lane, whole, window, pixels) {
  if (lane.values) return { events: [], values: groups(lane.values, whole, window, pixels).map(peak) };
  const events = eventsIn(lane.events, window, 0);
  if (!lane.density && events.length / 3 <= 16 + pixels / PIXELS_PER_EVENT) return { events };
  const density = lane.density
    ? groups([...levelsOf(lane.density)], whole, window, pixels)
        .map(meanLevel)
        .join("")
    : densityOf(events, window, pixels);
  return { events: eventsIn(events, window, (2 * (window.to - window.from)) / pixels), density };
}
