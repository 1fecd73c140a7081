// Draws what lies over the rows, on a layer of its own: selection, arrows, range and rulers; and the axis.

import * as format from "../lib/format.js";
import { color } from "../lib/theme.js";
import { extent, ticks } from "./paint.js";
import { LANE_HEIGHT, ROW_PADDING } from "./tree.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./rows.js").Placed} Placed */
/** @typedef {CanvasRenderingContext2D} Context */
/** @typedef {(place: Place) => number | null} TopOf The top of a place's lane, on or off the screen. */

/** @param {Placed} row @param {number} lane */
export const laneTop = (row, lane) => row.top + ROW_PADDING + lane * LANE_HEIGHT;

/** @param {Context} context @param {Model} model @param {Place} place @param {number | null} top */
export function outline(context, model, place, top) {
  if (top === null || place.end_ns < model.from) return;
  const { left, width } = extent(model, place.start_ns, place.end_ns);
  context.strokeRect(left - 0.5, top + 0.5, width + 0.5, LANE_HEIGHT - 1);
}

/** @param {Context} context @param {Model} model @param {Place} call @param {Place} work @param {TopOf} topOf */
function arrow(context, model, call, work, topOf) {
  const [fromTop, toTop] = [topOf(call), topOf(work)];
  if (fromTop === null || toTop === null) return;
  const near = (/** @type {number} */ time) => Math.min(Math.max(model.xOf(time), -10), model.width + 10);
  const [x1, x2] = [near(call.start_ns), near(work.start_ns)];
  const [y1, y2] = [fromTop + LANE_HEIGHT, toTop + LANE_HEIGHT / 2];
  context.beginPath();
  context.moveTo(x1, y1);
  context.bezierCurveTo(x1, (y1 + y2) / 2, Math.min(x1, x2 - 40), y2, x2 - 6, y2);
  context.stroke();
  context.beginPath();
  context.moveTo(x2, y2);
  context.lineTo(x2 - 7, y2 - 4);
  context.lineTo(x2 - 7, y2 + 4);
  context.fill();
}

/** A dashed line through the starts of one collective's kernels. @param {Context} context @param {Model} model @param {Place[]} peers @param {TopOf} topOf */
function join(context, model, peers, topOf) {
  const points = peers.flatMap((peer) => {
    const top = topOf(peer);
    const x = Math.min(Math.max(model.xOf(peer.start_ns), -10), model.width + 10);
    return top === null ? [] : [{ x, y: top + LANE_HEIGHT / 2 }];
  });
  context.beginPath();
  for (const { x, y } of points.sort((a, b) => a.y - b.y)) context.lineTo(x, y);
  context.setLineDash([4, 3]);
  context.stroke();
  context.setLineDash([]);
}

/** @param {Context} context @param {Model} model @param {TopOf} topOf */
export function paintSelected(context, model, topOf) {
  if (!model.selected) return;
  const { places, links, peers, fields } = model.selected;
  context.lineWidth = 1.5;
  context.strokeStyle = context.fillStyle = color("text");
  for (const place of [...places, ...links, ...peers]) outline(context, model, place, topOf(place));
  join(context, model, peers, topOf);
  const own = places[places.length - 1];
  for (const link of links) {
    if (fields.event === "api") arrow(context, model, own, link, topOf);
    else arrow(context, model, link, own, topOf);
  }
}

/** @param {Context} context @param {Model} model @param {number} height */
export function paintSpans(context, model, height) {
  for (const span of [...model.rulers, ...(model.range ? [model.range] : [])]) {
    if (span.to < model.from) continue;
    const { left, width } = extent(model, span.from, span.to);
    context.fillStyle = color(span === model.range ? "accent" : "ruler");
    context.fillRect(left, 0, 1, height);
    context.fillRect(left + width - 1, 0, 1, height);
    context.globalAlpha = span === model.range ? 0.12 : 0.05;
    context.fillRect(left, 0, width, height);
    context.globalAlpha = 1;
  }
}

/** A line between its ends, with its length on a tag. @param {Context} context @param {Model} model @param {Span} span @param {number} y */
function measure(context, model, span, y) {
  if (span.to < model.from || span.from > model.to) return;
  const { left, width } = extent(model, span.from, span.to);
  const length = Math.round(span.to - span.from);
  const text = length < 1e6 ? `${format.count(length)} ns` : format.duration(length);
  const tag = context.measureText(text).width + 12;
  const middle = Math.min(Math.max(left + width / 2, tag / 2), model.width - tag / 2);
  context.fillStyle = color(span === model.range ? "accent" : "ruler");
  context.fillRect(left, y, width, 1.5);
  context.beginPath();
  context.roundRect(middle - tag / 2, y - 7, tag, 15, 4);
  context.fill();
  context.fillStyle = color("surface");
  context.fillText(text, middle - tag / 2 + 6, y + 1);
}

/** @param {Context} context @param {Model} model @param {number} height */
export function paintAxis(context, model, height) {
  const { step, times } = ticks(model, model.width);
  for (const time of times) {
    const x = Math.round(model.xOf(time));
    context.fillStyle = color("border");
    context.fillRect(x, 2, 1, height);
    context.fillStyle = color("muted");
    const text = format.moment(time, step);
    if (x + 5 + context.measureText(text).width <= model.width) context.fillText(text, x + 5, 10);
  }
  paintSpans(context, model, height);
  for (const span of model.range ? [...model.rulers, model.range] : model.rulers)
    measure(context, model, span, height - 9);
}
