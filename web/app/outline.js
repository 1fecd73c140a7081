// How the overview opens: the steady state, how the job ended, the first finding, and start-up.

import { button, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { records, sum } from "../lib/records.js";

const NONE = "–";

/** @param {string} label @param {string} value @param {string} detail @param {string} [look] */
const tile = (label, value, detail, look = "") =>
  h("div", `card tile ${look}`, h("h3", "", label), h("b", "", value), h("span", "hint", detail));

/** @param {Tables} summary @param {Fields} outline @param {Info} info */
function stepTile(summary, outline, info) {
  const why = info.has_counters ? "counters change the times" : "no repeating steps were found";
  if (outline.steps === null) return tile("Step time", NONE, why);
  const loops = records(summary, "steps").filter(({ pid }) => pid === outline.pid);
  const count = `${outline.in_parts ? "about " : ""}${format.counted(outline.steps, `steady ${outline.kind}`)}`;
  const { mean_ns } = loops[0];
  const inside = loops
    .filter(({ depth }) => depth > 0)
    .map(
      (loop) =>
        `${format.counted(Number(loop.per_step.toPrecision(3)), loop.kind)} of ${format.duration(loop.median_ns)}`,
    );
  const details = [
    `median of ${count}${outline.whose}`,
    mean_ns > 1.25 * outline.step_ns && `mean ${format.duration(mean_ns)}`,
    inside.join(", "),
  ];
  return tile("Step time", format.duration(outline.step_ns), details.filter(Boolean).join("; "));
}

/** @param {Tables} summary @param {Fields} outline @param {boolean} sampled */
function busyTile(summary, outline, sampled) {
  const devices = records(summary, "devices").filter(({ busy_ns }) => busy_ns !== null);
  const steady = outline.busy_share !== null;
  const share = steady ? outline.busy_share : sum(devices, "busy_ns") / sum(devices, "span_ns");
  if (!Number.isFinite(share)) return tile("GPU busy", NONE, "not measured");
  const when = steady ? `in the steady ${outline.kind}s${outline.whose}` : "from first to last work";
  return tile(
    "GPU busy",
    `${sampled ? "~" : ""}${format.share(share)}`,
    `${sampled ? "estimated, " : ""}${when}`,
  );
}

/** @param {Fields} outline */
const memoryTile = ({ peak_bytes }) =>
  peak_bytes === null
    ? tile("Peak memory", NONE, "not all allocations were recorded")
    : tile("Peak memory", format.bytes(peak_bytes), "the most that a process took on one GPU");

/** @param {Tables} summary @param {Fields} outline @param {Info} info */
function endingTile(summary, { ending }, info) {
  const failed = records(summary, "processes").some(
    ({ ended, status }) => ended === "signal" || ended === "abrupt" || status > 0,
  );
  const text = ending ? ending[0].toUpperCase() + ending.slice(1) : NONE;
  return tile(
    "The job",
    text,
    `recorded for ${format.duration(info.duration_ns)}`,
    failed ? "words failed" : "words",
  );
}

/** @param {import("./app.js").App} app @param {Fields} outline */
function findingLine(app, { finding, finding_start_ns, finding_end_ns, pid }) {
  if (!finding) return null;
  const follow = app.evidenceLink({
    title: finding,
    start_ns: finding_start_ns,
    end_ns: finding_end_ns,
    pid,
  });
  const text = follow ? button(finding, follow, { title: "Show it on the timeline" }) : finding;
  return h("p", "first-finding", h("span", "", "First finding:"), text);
}

/** What tracing cost is part of the step time, so it stands near that. @param {Tables["notes"][number]} note */
export const isOnTracing = ({ text }) => text.startsWith("Tracing added");

/** @param {import("./app.js").App} app @param {Tables} summary */
export function opening(app, summary) {
  const [outline] = records(summary, "outline");
  if (!outline) return [];
  const sampled = ["kernels", "devices"].some((key) =>
    records(summary, key).some(({ estimated }) => estimated),
  );
  const several = records(summary, "steps").some(({ pid }) => pid !== outline.pid);
  outline.whose = several ? ` of ${app.nameOfProcess(outline.pid)}` : "";
  const tiles = [
    stepTile(summary, outline, app.info),
    busyTile(summary, outline, sampled),
    memoryTile(outline),
    endingTile(summary, outline, app.info),
  ];
  // An estimate's error and start-up are said in the terminal's words.
  const lines = summary.headlines
    .slice(1)
    .filter((line) => line.startsWith("Start-up") || (sampled && line.includes(" busy")));
  lines.push(...summary.notes.filter(isOnTracing).map(({ text }) => text));
  return [
    h("div", "tiles", ...tiles),
    findingLine(app, outline),
    ...lines.map((line) => h("p", "hint aside", line)),
  ];
}
