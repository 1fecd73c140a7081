// Source files with a bar beside each line: its GPU time, or its samples by stall reason.

import { h, loadInto } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { greatest, records, sum, tableOf, together } from "../lib/records.js";
import { legend, nameButton, stackedBar } from "./bars.js";

const FILES = 6;
const KERNELS = 10;
const REASONS = 7;
const CONTEXT_LINES = 3;

/** @typedef {import("../app/app.js").App} App */
/** @typedef {(rows: Fields[]) => Node[]} Figures The share and the bar for the rows of one line. */

/** @param {Fields[]} rows Of one file. @param {string[]} text Its lines, if known. @param {Figures} figures */
function listing(rows, text, figures) {
  const near = (/** @type {number} */ line) =>
    Array.from({ length: 2 * CONTEXT_LINES + 1 }, (_, i) => line + i - CONTEXT_LINES);
  const wanted = rows.flatMap(({ line }) => [line, ...near(line).filter((n) => n >= 1 && n <= text.length)]);
  const lines = [...new Set(wanted)].sort((a, b) => a - b);
  const cells = lines.flatMap((line, i) => {
    const own = rows.filter((row) => row.line === line);
    const gap = text.length && i && line > lines[i - 1] + 1 ? [h("hr")] : [];
    const code = h("code", own.length ? "" : "hint", text[line - 1] ?? own[0]?.function);
    return [
      ...gap,
      ...(own.length ? figures(own) : [h("span"), h("span")]),
      h("code", "hint figure", String(line)),
      code,
    ];
  });
  return h("div", "listing", ...cells);
}

/** @param {Fields[]} rows @param {App} app @param {Figures} figures */
function files(rows, app, figures) {
  const placed = rows.filter(({ file, line }) => file && line);
  return [...new Set(placed.map(({ file }) => file))].slice(0, FILES).map((file) => {
    const own = placed.filter((row) => row.file === file);
    const hint =
      app.source.live &&
      !app.info.allow_source &&
      h("p", "hint", "Start warpspy view with --source-root DIR to see the code.");
    const body = h("div", "stack", listing(own, [], figures), hint);
    if (app.info.allow_source)
      loadInto(body, (signal) =>
        app.source.get("source", { file }, signal).then(
          ({ text, file: read }) => [
            listing(own, text.split(/\r\n|\r|\n/), figures),
            read !== file && h("p", "hint", `Read from ${read}`),
          ],
          (error) => [listing(own, [], figures), h("p", "hint", error.message)],
        ),
      );
    return h("section", "card", h("h2", "file", file), body);
  });
}

/** @type {import("../app/analysis.js").Drawing} */
export function sourceLines(report, app) {
  const rows = records(report, "lines");
  const most = greatest(rows.map((row) => row.gpu_ns + row.wait_ns)) || 1;
  /** @type {Figures} */
  const figures = (own) => {
    const [gpu, waited] = [sum(own, "gpu_ns"), sum(own, "wait_ns")];
    const time = format.figure(together(own, "gpu_ns"), "gpu_ns");
    const bar = stackedBar([
      { share: gpu / most, color: "busy", title: `GPU time: ${time}` },
      { share: waited / most, color: "wait", title: `Waited for the GPU: ${format.duration(waited)}` },
    ]);
    return [h("span", "figure", gpu ? time : format.duration(waited)), bar];
  };
  const cards = files(rows, app, figures);
  return cards.length
    ? h(
        "div",
        "stack",
        legend([
          ["GPU time", "busy"],
          ["Waiting for the GPU", "wait"],
        ]),
        ...cards,
      )
    : null;
}

/** @type {import("../app/analysis.js").Drawing} */
export function stallReasons(report, app) {
  const [kernels, lines] = [records(report, "source_kernels"), records(report, "source_lines")];
  if (!kernels.length) return null;
  const all = (tableOf(report, "source_kernels")?.columns ?? [])
    .filter(({ group }) => group === "stalls")
    .map(({ key }) => key);
  const reasons = all
    .filter((key) => sum(kernels, key))
    .sort((a, b) => sum(kernels, b) - sum(kernels, a))
    .slice(0, REASONS);
  const colors = ["hue0", "hue4", "hue1", "hue2", "hue7", "hue5", "hue6"];
  /** @param {Fields[]} scale The rows that the longest bar is among. @returns {Figures} */
  const figuresFor = (scale) => {
    const most = greatest(scale.map((row) => row.samples)) || 1;
    return (own) => {
      const parts = reasons.map((key, i) => ({
        share: sum(own, key) / most,
        color: colors[i],
        title: `${key}: ${format.count(sum(own, key))}`,
      }));
      const rest = {
        share: Math.max(sum(own, "samples") / most - sum(parts, "share"), 0),
        color: "api",
        title: "other",
      };
      return [h("span", "figure", format.share(sum(own, "share"))), stackedBar([...parts, rest])];
    };
  };
  const key = legend(
    [...reasons, "other"].map((reason, i) => [
      reason.replaceAll("_", " "),
      i < reasons.length ? colors[i] : "api",
    ]),
  );
  const cells = kernels
    .slice(0, KERNELS)
    .flatMap((row) => [nameButton(row, app), ...figuresFor(kernels)([row]).reverse(), h("span")]);
  return h(
    "div",
    "stack",
    h("section", "card", key, h("div", "bars", ...cells)),
    ...files(lines, app, figuresFor(lines)),
  );
}
