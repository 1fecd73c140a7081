// Arranges processes and tracks as a tree of rows, and decides what is open at first.

import * as format from "../lib/format.js";
import { sum } from "../lib/records.js";

export const LANE_HEIGHT = 18;
export const ROW_PADDING = 3;
export const GROUP_HEIGHT = 24;
const PROCESS_HEIGHT = 28;
const CHART_HEIGHT = 34;
const OPEN_THREADS = 4;
/** What is left in view of a shut process, by how many have GPU work. */
const GLANCES = [
  { upTo: 2, threads: 3, streams: 4 },
  { upTo: 4, threads: 1, streams: 3 },
  { upTo: 8, threads: 0, streams: 2 },
];

/**
 * @typedef {object} Row
 * @property {string} key Begins with the process's number.
 * @property {string} label
 * @property {string} [detail]
 * @property {string} [more] For its tooltip.
 * @property {number} [shared] How much of its label another row has too.
 * @property {number} depth
 * @property {number} height
 * @property {Process} [process] None for the critical path.
 * @property {Track} [track]
 * @property {Row[]} [children] Only a group has them.
 * @property {Row[]} [glance] Those that stay in view while it is shut.
 * @property {boolean} [sticky] It is always pinned.
 * @property {boolean} [shutAtFirst]
 * @property {boolean} [open]
 */

/** Whether it is drawn as a curve, not as events. @param {Track} track */
export const isChart = (track) => track.shape !== "slices";

/** @param {Track} track @param {number} value */
export function valueText({ unit, symbol, factor = 1 }, value) {
  if (symbol) return `${format.count(Math.round(value * factor))} ${symbol}`;
  return unit === "percent"
    ? format.share(value / 100)
    : format.cell(value, unit === "plain" ? "real" : unit);
}

/** @param {Track} track @returns {Row} */
function trackRow(track, detail = track.peak ? `peak ${valueText(track, track.peak)}` : "") {
  const height = isChart(track) ? CHART_HEIGHT : track.lanes * LANE_HEIGHT + 2 * ROW_PADDING;
  return { key: `${track.process}.${track.id}`, label: track.label, detail, depth: 0, height, track };
}

/** @param {string} key @param {string} label @param {Row[]} children @returns {Row[]} None if it is empty. */
function group(key, label, children, detail = "", shutAtFirst = false) {
  return children.length
    ? [{ key, label, detail, depth: 0, height: GROUP_HEIGHT, children, shutAtFirst }]
    : [];
}

/** @param {string} key @param {string} label @param {Row[]} children */
const folded = (key, label, children) => group(key, label, children, format.count(children.length), true);

/** In lists of equal `field`, by its order. @param {Track[]} tracks @param {"owner" | "position"} field */
function split(tracks, field) {
  /** @type {Map<number, Track[]>} */
  const lists = new Map();
  for (const track of tracks) lists.get(track[field])?.push(track) ?? lists.set(track[field], [track]);
  return [...lists.values()].sort((a, b) => a[0][field] - b[0][field]);
}

/**
 * At most `count` of the items, none that weighs nothing, in their own order.
 * @template T
 * @param {T[]} items @param {number} count @param {(item: T) => number} weigh
 */
function heaviest(items, count, weigh) {
  const ranked = items.filter(weigh).sort((a, b) => weigh(b) - weigh(a));
  const chosen = new Set(ranked.slice(0, count));
  return items.filter((item) => chosen.has(item));
}

/** Kernels' names are long, and often differ only far in. @param {Row[]} rows */
function markShared(rows) {
  const sorted = [...rows].sort((a, b) => (a.label < b.label ? -1 : 1));
  for (let i = 1; i < sorted.length; i++) {
    const [a, b] = [sorted[i - 1], sorted[i]];
    let same = 0;
    while (same < a.label.length && a.label[same] === b.label[same]) same++;
    a.shared = Math.max(a.shared ?? 0, same);
    b.shared = same;
  }
}

/** @param {string} ownerKey @param {Track[]} tracks Of one owner and kind. @param {Process} process @returns {Row[]} */
function kindRows(ownerKey, tracks, { sampled }) {
  const { kind, order, group: heading } = tracks[0];
  if (order === "part") tracks.sort((a, b) => a.part - b.part);
  if (order === "time") tracks.sort((a, b) => b.total_ns - a.total_ns);
  const whole = sum(tracks, "total_ns") || 1;
  const rows = tracks.map((track) =>
    trackRow(track, order === "time" && !sampled ? format.share(track.total_ns / whole) : undefined),
  );
  if (kind === "kernel") markShared(rows);
  if (heading === null) return rows;
  const key = `${ownerKey}.${kind}`;
  if (tracks[0].folded) return folded(key, heading, rows);
  const unused = rows.filter(({ track }) => !track?.events);
  const used = [
    ...rows.filter(({ track }) => track?.events),
    ...folded(`${key}.rest`, "Not in steady steps", unused),
  ];
  const shares = sampled ? "timed samples" : "share of the run";
  const detail = order === "time" ? shares : order === "part" ? format.count(rows.length) : "";
  return group(key, heading, used, detail);
}

/**
 * What gathers all of a GPU's work comes first. Other groups come last, as they can be long.
 * @param {Process} process @param {Track[]} tracks Of one owner. @returns {Row[]}
 */
function ownerRows(process, tracks) {
  const key = String(process.number);
  const { scope, owner, owner_label } = tracks[0];
  const ownerKey = scope === "process" ? key : `${key}.${scope}${owner}`;
  const turn = (/** @type {Track[]} */ [track]) => (track.repeats ? 0 : track.group ? 2 : 1);
  const kinds = split(tracks, "position").sort((a, b) => turn(a) - turn(b));
  const rows = kinds.flatMap((some) => kindRows(ownerKey, some, process));
  return scope === "process" ? rows : group(ownerKey, owner_label, rows);
}

/** @param {Process} process @param {Track[]} tracks @returns {Row[]} */
function childrenOf(process, tracks) {
  const owners = (/** @type {string} */ scope) =>
    split(
      tracks.filter((track) => track.scope === scope),
      "owner",
    );
  const rowsOf = (/** @type {Track[][]} */ some) => some.flatMap((own) => ownerRows(process, own));
  const threads = owners("thread");
  const busiest = heaviest(threads, OPEN_THREADS, (own) => sum(own, "events"));
  const others = threads.filter((own) => !busiest.includes(own));
  return [
    ...rowsOf(busiest),
    ...folded(`${process.number}.threads`, "Other threads", rowsOf(others)),
    ...rowsOf([...owners("process"), ...owners("device")]),
  ];
}

/** @param {Track[]} tracks @param {(typeof GLANCES)[number]} room @returns {Row[]} */
function glanceOf(tracks, { threads, streams }) {
  /** @param {string} kind @param {number} count @param {"events" | "total_ns"} weight */
  const busiest = (kind, count, weight) =>
    heaviest(
      tracks.filter((track) => track.kind === kind),
      count,
      (track) => track.events && track[weight],
    );
  return [
    ...busiest("api", threads, "events").map((track) =>
      trackRow(track, track.owner_label.replace(/.* · /, "")),
    ),
    ...busiest("stream", streams, "total_ns")
      .sort((a, b) => a.owner - b.owner || a.part - b.part)
      .map((track) => trackRow(track, `GPU ${track.owner}`)),
  ];
}

/**
 * A row for each process. Several with GPU work start shut, so that they stand side by side.
 * @param {Process[]} processes @param {Map<number, Track[]>} tracks @returns {(Row & {process: Process})[]}
 */
export function processRows(processes, tracks) {
  const workers = processes.filter(({ devices }) => devices.length);
  const ordered = [...workers, ...processes.filter(({ devices }) => !devices.length)];
  const room = workers.length > 1 ? GLANCES.find(({ upTo }) => workers.length <= upTo) : undefined;
  return ordered.map((process, i) => {
    const [key, own] = [String(process.number), tracks.get(process.number) ?? []];
    const isSteps = (/** @type {Track} */ { kind }) => kind === "steps";
    const where = process.loop?.in_parts ? "at start, middle, end" : process.loop?.kinds.slice(1).join(", ");
    const steps = own
      .filter(isSteps)
      .map((track) => ({ ...trackRow(track, where), sticky: workers.length === 1 }));
    const works = i < workers.length;
    return {
      key,
      process,
      label: process.label,
      detail: works || !workers.length ? process.detail : "no GPU work",
      depth: 0,
      height: PROCESS_HEIGHT,
      children: [
        ...steps,
        ...childrenOf(
          process,
          own.filter((track) => !isSteps(track)),
        ),
      ],
      glance: room && works ? [...steps, ...glanceOf(own, room)] : undefined,
      shutAtFirst: i > 0 || workers.length > 1,
    };
  });
}
