// Where the kernels' time goes, by kind, and which lines hold a GPU's memory.

import * as address from "../lib/address.js";
import { button, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { records } from "../lib/records.js";
import { stackedBar } from "./bars.js";

const HELD_LINES = 6;

/** @type {Record<string, string>} */
const KIND_WORDS = { gemm: "Matrix products (GEMM)", layout: "Layout conversion" };

/** @typedef {{name: string, title: string, share: number, figures: string[]}} Bar */

/** @param {string} title @param {string} detail @param {string} view Has the rest. @param {string} color @param {Bar[]} bars */
function card(title, detail, view, color, bars) {
  const more = button("More", () => address.go({ page: "analysis", view }), { ariaLabel: `More: ${title}` });
  const cells = bars.flatMap(({ name, title, share, figures }) => [
    h("span", { className: "name", title }, name),
    stackedBar([{ share, color, title }]),
    h("span", "figure", figures[0]),
    h("span", "figure hint", figures[1]),
  ]);
  return h(
    "section",
    { className: "card shares", data: { view } },
    h("header", "", h("h2", "", title), h("span", "hint grow", detail), more),
    h("div", "bars", ...cells),
  );
}

/** @param {Tables} report Of the view `kinds`. */
export function kindBars(report) {
  const kinds = records(report, "kinds");
  const steady = kinds.some(({ step_ns }) => step_ns);
  const bars = kinds.flatMap((row) => {
    const [share, ns, error_ns] = steady
      ? [row.steady_share, row.step_ns, row.step_error_ns]
      : [row.share, row.total_ns, row.error_ns];
    const name = KIND_WORDS[row.kind] ?? format.sentence(row.kind);
    const figures = [
      format.cell(share, "share"),
      format.cell(ns, "ns") + format.mark(ns, { ...row, error_ns }),
    ];
    return ns ? [{ name, title: `Most of all: ${row.top_kernel}`, share, figures }] : [];
  });
  const detail = `${kinds.some(({ estimated }) => estimated) ? "estimated, " : ""}${steady ? "in a steady step" : "in the whole run"}`;
  return bars.length ? card("Kernel time by kind", detail, "kinds", "busy", bars) : null;
}

/** Of the GPU and process with the highest peak. @param {Tables} report Of the view `memory`. */
export function heldBars(report) {
  const accounts = records(report, "memory").filter(({ kind }) => kind === "device" || kind === "managed");
  const [fullest] = accounts.sort((a, b) => b.peak_bytes - a.peak_bytes);
  const lines = records(report, "held").filter((row) =>
    ["pid", "device", "kind"].every((key) => row[key] === fullest?.[key]),
  );
  if (!lines.some(({ file }) => file)) return null;
  const bars = lines.slice(0, HELD_LINES).map((row) => ({
    name: row.location,
    title: [row.function, row.file].filter(Boolean).join("\n"),
    share: row.bytes / fullest.peak_bytes,
    figures: [format.bytes(row.bytes), format.counted(row.blocks, "block")],
  }));
  const owner = fullest.rank === null ? `process ${fullest.pid}` : `rank ${fullest.rank}`;
  const whose = accounts.length > 1 ? `${owner}, GPU ${fullest.device}` : "";
  return card(`GPU memory held at the ${lines[0].moment}, by line`, whose, "memory", "curve", bars);
}
