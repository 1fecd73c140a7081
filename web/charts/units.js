// A launch's way through memory, with its traffic and hit rates, and how busy each unit was.

import { h, svg } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { records } from "../lib/records.js";
import { kernelChooser, stackedBar } from "./bars.js";

const BOX = { width: 124, height: 56 };
const COLUMNS = [8, 252, 496, 740];
const ROWS = [12, 100, 188];
const ARROW = 7;
const BOUND_SHARE = 0.6;

/** @param {number} x @param {number} y @param {string} text @param {string} [kind] */
const label = (x, y, text, kind = "") => svg("text", { x, y, "text-anchor": "middle", class: kind }, text);

/** @param {number} column @param {number} row @param {number} rows @param {string} name @param {string} [detail] */
function box(column, row, rows, name, detail) {
  const [x, y] = [COLUMNS[column], ROWS[row]];
  const height = ROWS[row + rows - 1] + BOX.height - y;
  const middle = y + height / 2;
  return [
    svg("rect", { x, y, width: BOX.width, height, rx: 6 }),
    label(x + BOX.width / 2, middle + (detail ? -3 : 4), name, "name"),
    ...(detail ? [label(x + BOX.width / 2, middle + 14, detail)] : []),
  ];
}

/** @param {number | null} count @param {(count: number) => string} show */
const figure = (count, show) => ({
  used: Boolean(count),
  text: count === null ? "not recorded" : show(count),
});

/**
 * Two arrows between a column and the next, which point the way that the data go.
 * @param {number} column @param {number} middle @param {(way: string) => ReturnType<typeof figure>} figureOf
 */
function both(column, middle, figureOf) {
  const [left, right] = [COLUMNS[column] + BOX.width + 4, COLUMNS[column + 1] - 4];
  return ["read", "write"].flatMap((way) => {
    const [y, tip, back, below] =
      way === "read" ? [middle - 6, left, ARROW, -7] : [middle + 6, right, -ARROW, 16];
    const d = `M${left} ${y}H${right}M${tip + back} ${y - 4}L${tip} ${y}L${tip + back} ${y + 4}`;
    const { used, text } = figureOf(way);
    return [svg("path", { d, class: used ? way : "unused" }), label((left + right) / 2, y + below, text)];
  });
}

/** @param {Fields} traffic */
function diagram(traffic) {
  const bytes =
    (/** @type {string} */ link, noun = "") =>
    (/** @type {string} */ way) =>
      figure(traffic[`${link}_${way}_bytes`], (count) => `${noun}${format.bytes(count)}`);
  const hits = (/** @type {number | null} */ rate) =>
    rate === null ? undefined : `${format.share(rate)} hits`;
  const middle = (/** @type {number} */ row) => ROWS[row] + BOX.height / 2;
  const caches = (middle(0) + middle(1)) / 2;
  const conflicts = traffic.bank_conflicts;
  return svg(
    "svg",
    { class: "memory", viewBox: "0 0 872 256", role: "img", "aria-label": "Memory traffic of a launch" },
    ...box(0, 0, 3, "Kernel", format.cell(traffic.duration_ns, "ns")),
    ...box(1, 0, 2, "L1 cache", hits(traffic.l1_hit_rate)),
    ...box(
      1,
      2,
      1,
      "Shared memory",
      conflicts === null ? undefined : `${format.metric(conflicts)} conflicts`,
    ),
    ...box(2, 0, 2, "L2 cache", hits(traffic.l2_hit_rate)),
    ...box(3, 0, 2, "DRAM"),
    ...both(0, middle(0), bytes("global", "global ")),
    ...both(0, middle(1), bytes("local", "local ")),
    ...both(0, middle(2), (way) =>
      figure(traffic[`shared_${way}_wavefronts`], (count) => `${format.metric(count)} passes`),
    ),
    ...both(1, caches, bytes("l2")),
    ...both(2, caches, bytes("dram")),
  );
}

/** @param {Fields[]} units */
function bars(units) {
  const cells = units.flatMap(({ title, share }) => [
    h("span", "name", title),
    stackedBar([{ share: Math.min(share, 1), color: share >= BOUND_SHARE ? "hue4" : "busy", title }]),
    h("span", "figure", format.share(share)),
    h("span"),
  ]);
  return h(
    "section",
    "card",
    h("h2", "", "Each unit's use, as a share of its peak"),
    h("div", "bars", ...cells),
  );
}

/** @type {import("../app/analysis.js").Drawing} */
export function memoryAndUnits(report) {
  const all = records(report, "units").filter(({ share }) => share !== null);
  return kernelChooser(records(report, "traffic"), (traffic) => {
    const units = all.filter(({ kernel, device }) => kernel === traffic.kernel && device === traffic.device);
    const memory = h("section", "card", h("h2", "", "Memory traffic of a launch"), diagram(traffic));
    return h("div", "stack", memory, units.length > 0 && bars(units));
  });
}
