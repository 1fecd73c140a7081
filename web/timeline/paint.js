// Draws the rows: events, density, curves, lost stretches and the critical path.

import * as format from "../lib/format.js";
import { color, hueOf } from "../lib/theme.js";
import { isChart, LANE_HEIGHT, ROW_PADDING } from "./tree.js";

const BAR_HEIGHT = LANE_HEIGHT - 2;
const DIMMED = 0.22;
const LEAST_LABEL_WIDTH = 24;
const LEAST_NUMBER_WIDTH = 14;

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./model.js").Picture} Picture */
/** @typedef {import("./rows.js").Placed} Placed */
/** @typedef {CanvasRenderingContext2D} Context */

/** @type {Record<string, string>} */
const KIND_COLORS = { copy: "copy", memset: "memset", unified: "copy", overhead: "overhead", api: "api" };

const STEP_COLORS = { warm_up: "api", steady: "step", slow: "critical-soft" };

/** @param {EventName} event */
function eventColor({ name, kind, state }) {
  if (state) return color(STEP_COLORS[state]);
  return color(kind === "api" && name.includes("Synchronize") ? "wait" : (KIND_COLORS[kind] ?? hueOf(name)));
}

/** @param {Track} track */
function trackColor(track) {
  return color(track.color === "named" ? hueOf(track.label) : (track.color ?? "busy"));
}

/** The times to mark on the axis. @param {Span} span @param {number} width */
export function ticks({ from, to }, width) {
  const step = format.roundStep(((to - from) / width) * 125);
  const first = Math.ceil(from / step);
  return {
    step,
    times: Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step),
  };
}

/** Where a span is, at least a pixel wide and not far off the screen. @param {Model} model @param {number} start @param {number} end */
export function extent(model, start, end) {
  const left = Math.max(model.xOf(start), -4);
  return { left, width: Math.max(Math.min(model.xOf(end), model.width + 4) - left, 1) };
}

/** @type {Map<string, number>} */
const textWidths = new Map();

/** @param {Context} context @param {string} text @param {number} room */
function clipped(context, text, room) {
  if (textWidths.size > 10000) textWidths.clear();
  const width = textWidths.get(text) ?? context.measureText(text).width;
  textWidths.set(text, width);
  if (width <= room) return text;
  const fits = Math.floor((text.length * (0.94 * room - 12)) / width);
  return fits > 1 ? `${text.slice(0, fits)}…` : "";
}

/** With its duration if there is room, and just its number if there is little. @param {Context} context @param {string} name @param {number} ns @param {number} room */
function stepText(context, name, ns, room) {
  const choices = [
    `${name} · ${format.duration(ns)}`,
    name,
    name.replace(/,.*/, ""),
    name.match(/(\d+)(,|$)/)?.[1],
  ];
  return (
    choices.find((text) => text && clipped(context, text, room) === text) ?? clipped(context, name, room)
  );
}

/** @param {Context} context @param {Model} model @param {Picture} picture @param {number} top @param {number} alpha */
function paintEvents(context, model, { events, names }, top, alpha) {
  for (let i = 0; i < events.length; i += 3) {
    const { left, width } = extent(model, events[i], events[i] + events[i + 1]);
    if (left > model.width || model.xOf(events[i] + events[i + 1]) < 0) continue;
    const name = names[events[i + 2]];
    context.globalAlpha = model.search && !name.match && !name.state ? DIMMED : alpha;
    context.fillStyle = eventColor(name);
    context.fillRect(left, top, width > 3 ? width - (name.state ? 2 : 0.75) : width, BAR_HEIGHT);
    if (width < (name.state ? LEAST_NUMBER_WIDTH : LEAST_LABEL_WIDTH)) continue;
    context.fillStyle = color("on-hue");
    const start = Math.max(left, 0) + 4;
    const room = left + width - start - 3;
    context.fillText(
      name.state ? stepText(context, name.name, events[i + 1], room) : clipped(context, name.name, room),
      start,
      top + BAR_HEIGHT / 2 + 0.5,
      width,
    );
  }
  context.globalAlpha = 1;
}

const strip = /** @type {OffscreenCanvasRenderingContext2D} */ (
  new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true })
);

/** Shades each pixel by its busy share. @param {Context} context @param {Model} model @param {Span} span @param {Uint8Array} levels @param {number} top */
function paintDensity(context, model, span, levels, top) {
  if (strip.canvas.width !== levels.length) strip.canvas.width = levels.length;
  const image = strip.createImageData(levels.length, 1);
  const rgb = Number.parseInt(String(context.fillStyle).slice(1), 16);
  const pixel = (rgb >> 16) | (rgb & 0xff00) | ((rgb & 0xff) << 16);
  const pixels = new Uint32Array(image.data.buffer);
  for (let x = 0; x < levels.length; x++)
    if (levels[x]) pixels[x] = pixel | ((76 + (levels[x] * 179) / 255) << 24);
  strip.putImageData(image, 0, 0);
  const left = model.xOf(span.from);
  context.imageSmoothingEnabled = false;
  context.drawImage(strip.canvas, left, top, model.xOf(span.to) - left, BAR_HEIGHT);
}

/**
 * Fills the area under a stepped curve.
 * @param {Context} context @param {ArrayLike<number>} shares From 0 to 1.
 * @param {{left: number, right: number, top: number, height: number}} box
 */
export function paintArea(context, shares, { left, right, top, height }) {
  const step = (right - left) / shares.length;
  for (let start = 0, end = 1; start < shares.length; start = end++) {
    const pixels = Math.ceil(shares[start] * height);
    while (end < shares.length && Math.ceil(shares[end] * height) === pixels) end++;
    const x = Math.round(left + start * step);
    if (pixels > 0) context.fillRect(x, top + height - pixels, Math.round(left + end * step) - x, pixels);
  }
}

/** @param {Context} context @param {Model} model @param {Placed} row @param {Track} track @param {Picture} picture */
function paintChart(context, model, row, track, picture) {
  const shares =
    picture.values?.map((value) => (value ?? 0) / (track.unit === "percent" ? 100 : track.peak || 1)) ??
    Float32Array.from(picture.levels ?? [], (level) => level / 255);
  const box = {
    left: model.xOf(picture.from),
    right: model.xOf(picture.to),
    top: row.top + 4,
    height: row.height - 6,
  };
  context.fillStyle = color(picture.values ? "curve" : "busy");
  paintArea(context, shares, box);
}

/** @param {Context} context @param {Model} model @param {Placed} row @param {Track} track */
function paintTrack(context, model, row, track) {
  const alpha = model.showsCritical ? 0.45 : 1;
  const matches = track.label.toLowerCase().includes(model.search.toLowerCase());
  for (let lane = 0; lane < track.lanes; lane++) {
    const picture = model.pictures.get(`${track.id}.${lane}`);
    const top = row.top + ROW_PADDING + lane * LANE_HEIGHT + 1;
    if (!picture) continue;
    if (isChart(track)) return paintChart(context, model, row, track, picture);
    context.fillStyle = trackColor(track);
    context.globalAlpha = matches ? alpha : DIMMED;
    if (picture.levels) paintDensity(context, model, picture, picture.levels, top);
    paintEvents(context, model, picture, top, alpha);
  }
}

export const GAP_TEXT = "Not recorded";

/** @param {Context} context @param {Model} model @param {Placed} row @param {Process} process */
function paintGaps(context, model, row, process) {
  for (const gap of process.gaps ?? []) {
    if (gap.end < model.from || gap.start > model.to) continue;
    const { left, width } = extent(model, gap.start, gap.end);
    context.fillStyle = color("unrecorded");
    context.fillRect(left, row.top, width, row.height);
    const textLeft = Math.max(left, 0) + 6;
    if (row.depth > 0 || row.pinned || textLeft + context.measureText(GAP_TEXT).width > left + width)
      continue;
    context.fillStyle = color("muted");
    context.fillText(GAP_TEXT, textLeft, row.top + row.height / 2);
  }
}

/** @param {Context} context @param {Model} model @param {Placed} row @param {Process} process */
function paintLosses(context, model, row, process) {
  for (const loss of process.losses) {
    if (loss.end < model.from || loss.start > model.to) continue;
    const { left, width } = extent(model, loss.start, loss.end);
    context.fillStyle = color("lost");
    context.fillRect(left, row.top, Math.max(width, 3), row.height);
    if (row.depth > 0 || row.pinned) continue;
    context.fillStyle = color("danger");
    context.fillText(lossText(loss), Math.max(left, 0) + 6, row.top + row.height / 2);
  }
}

/** @param {Process["losses"][number]} loss */
export const lossText = ({ records }) =>
  `${records < 0 ? "Records" : format.counted(records, "record")} lost`;

/** @param {Placed} row @param {Fields} segment */
function carries({ track, process }, segment) {
  if (segment.pid !== process?.pid) return false;
  if (track?.kind === "api") return segment.thread === track.owner && ["api", "host"].includes(segment.kind);
  return track?.kind === "stream" && segment.stream === track.part && segment.kind !== "latency";
}

/** The path's own row, or its stretches on another. @param {Context} context @param {Model} model @param {Placed} row @param {Fields[]} segments */
function paintCritical(context, model, row, segments) {
  const own = row.key === "critical";
  let painted = -Infinity;
  for (const segment of segments) {
    if (!own && !carries(row, segment)) continue;
    const { left, width } = extent(model, segment.start_ns, segment.end_ns);
    if (left + width < painted + 0.5) continue;
    painted = left + width;
    const waits = own && ["host", "latency"].includes(segment.kind);
    context.fillStyle = color(own ? (waits ? "api" : "critical-soft") : "danger");
    if (own) context.fillRect(left, row.top + 4, width > 3 ? width - 0.75 : width, BAR_HEIGHT);
    else context.fillRect(left, row.top + row.height - 4, width, 3);
    if (!own || width < LEAST_LABEL_WIDTH) continue;
    context.fillStyle = color("on-hue");
    const name = segment.short_name ?? segment.name ?? segment.kind;
    context.fillText(clipped(context, name, width - 10), Math.max(left, 0) + 4, row.top + 12.5, width);
  }
}

/** @param {Context} context @param {Model} model @param {Placed[]} rows */
export function paintRows(context, model, rows) {
  const lines = ticks(model, model.width).times.map((time) => Math.round(model.xOf(time)));
  const path = model.showsCritical ? (model.critical ?? []) : [];
  const segments = path.filter((segment) => segment.end_ns >= model.from && segment.start_ns <= model.to);
  for (const row of rows) {
    context.fillStyle = color(row.children && row.depth === 0 ? "raised" : "surface");
    context.fillRect(0, row.top, model.width, row.height);
    context.fillStyle = color("grid");
    context.fillRect(0, row.top + row.height - 1, model.width, 1);
    for (const x of lines) context.fillRect(x, row.top, 1, row.height);
    if (row.process) paintGaps(context, model, row, row.process);
    if (row.track) paintTrack(context, model, row, row.track);
    if (row.process) paintLosses(context, model, row, row.process);
    if (row.track || !row.children) paintCritical(context, model, row, segments);
  }
}
