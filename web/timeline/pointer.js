// The pointer on the rows and the axis: hover, click, drag and wheel.

import { drag, fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { GAP_TEXT, lossText } from "./paint.js";
import { isChart, LANE_HEIGHT, ROW_PADDING, valueText } from "./tree.js";

const REACH_PIXELS = 3;
const SNAP_PIXELS = 6;

/** @typedef {import("./page.js").TimelinePage} TimelinePage */

export class Pointer {
  tip = h("div", { className: "tip", hidden: true });
  /** Over the lanes, or null when it is elsewhere. @type {number | null} */
  x = null;
  /** @type {Place | null} */
  hovered = null;

  /** @param {TimelinePage} page */
  constructor(page) {
    this.page = page;
    this.model = page.model;
    const { overlay, axis } = page.rows;
    overlay.onpointermove = (event) => this.hover(event);
    overlay.onpointerleave = () => this.leave();
    overlay.onpointerdown = (event) => this.press(event);
    overlay.ondblclick = (event) => {
      if (!this.model.selectedSpan) this.model.zoom(0.2, this.position(event).x);
      page.fitSelection();
    };
    axis.onpointerdown = (event) => this.measure(event);
    for (const element of [overlay, axis, page.minimap.element])
      element.addEventListener("wheel", (event) => this.wheel(event, element !== overlay), {
        passive: false,
      });
  }

  /** @param {MouseEvent} event */
  position(event) {
    const box = this.page.rows.overlay.getBoundingClientRect();
    return { x: Math.min(Math.max(event.clientX - box.left, 0), box.width), y: event.clientY - box.top };
  }

  /** What is under the pointer. @param {MouseEvent} event */
  pick(event) {
    const { model } = this;
    const { x, y } = this.position(event);
    const time = model.timeAt(x);
    const row = this.page.rows.placed.findLast(({ top, height }) => y >= top && y < top + height);
    const track = row?.track;
    const lane = !row || !track || isChart(track) ? 0 : Math.floor((y - row.top - ROW_PADDING) / LANE_HEIGHT);
    const picture = track && model.pictures.get(`${track.id}.${lane}`);
    const { events = [], names = [] } = picture ?? {};
    let nearest = -1;
    for (
      let i = 0, reach = picture?.levels ? 0 : model.timeAt(REACH_PIXELS) - model.from;
      i < events.length;
      i += 3
    ) {
      const distance = Math.max(events[i] - time, time - events[i] - events[i + 1], 0);
      if (distance <= reach) [nearest, reach] = [i, distance];
    }
    if (!track || nearest < 0) return { time, row, picture };
    const [start, length, name] = events.slice(nearest, nearest + 3);
    const place = { process: track.process, track: track.id, lane, start_ns: start, end_ns: start + length };
    return { time, row, picture, place, name: names[name].name };
  }

  /** @param {ReturnType<Pointer["pick"]>} picked @returns {string[]} A title and a detail, or nothing. */
  describe({ time, row, picture, place, name }) {
    if (place)
      return [name, `${format.duration(place.end_ns - place.start_ns)} at ${format.moment(place.start_ns)}`];
    const loss = row?.process?.losses.find(({ start, end }) => time >= start && time <= end);
    if (loss) return [lossText(loss), format.sentence(loss.cause ?? "")];
    const gap = row?.process?.gaps?.find(({ start, end }) => time >= start && time <= end);
    if (gap) return [GAP_TEXT, format.sentence(gap.reason)];
    const series = picture?.values ?? picture?.levels;
    if (!picture || !series || !row?.track) return [];
    const value = series[Math.floor(((time - picture.from) / (picture.to - picture.from)) * series.length)];
    if (picture.values) return typeof value === "number" ? [row.label, valueText(row.track, value)] : [];
    const hint = isChart(row.track) ? "" : "; zoom in to see each event";
    return value ? [row.label, `${format.share((value - 1) / 254)} busy here${hint}`] : [];
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const picked = this.pick(event);
    const [title, detail] = event.buttons ? [] : this.describe(picked);
    this.x = this.position(event).x;
    this.hovered = picked.place ?? null;
    this.tip.hidden = title === undefined;
    fill(this.tip, h("b", "", title), h("span", "", detail));
    const left = Math.min(event.clientX + 14, innerWidth - this.tip.offsetWidth - 8);
    Object.assign(this.tip.style, {
      left: `${left}px`,
      top: `${Math.min(event.clientY + 16, innerHeight - 60)}px`,
    });
    this.page.rows.paintMarks();
  }

  leave() {
    this.x = this.hovered = null;
    this.tip.hidden = true;
    this.page.rows.paintMarks();
  }

  /** The span between a press and where the pointer is now. @param {number} a @param {number} b */
  static span(a, b) {
    return { from: Math.round(Math.min(a, b)), to: Math.round(Math.max(a, b)) };
  }

  /** @param {PointerEvent} press */
  press(press) {
    const { model, page } = this;
    if (press.shiftKey || press.button === 1) return this.pan(press);
    if (press.button !== 0) return;
    const { time, place, row, name } = this.pick(press);
    const move = (/** @type {PointerEvent} */ event) => {
      model.range = Pointer.span(time, model.timeAt(this.position(event).x));
      page.changed();
    };
    drag(press, move, (moved) => {
      const { range } = model;
      if (moved && range && (press.ctrlKey || press.metaKey)) {
        model.fit(range, 0);
        page.selectRange(null);
      } else if (moved) page.selectRange(range && range.to > range.from ? range : null);
      else if (place && row?.track?.kind === "steps")
        page.selectRange({ from: place.start_ns, to: place.end_ns }, { name });
      else if (place)
        page.attempt(page.select({ start: place.start_ns, end: place.end_ns, track: place.track }));
      else page.selectRange(null);
    });
  }

  /** @param {PointerEvent} press */
  pan(press) {
    let last = press;
    press.preventDefault();
    drag(press, (event) => {
      this.model.pan(last.clientX - event.clientX);
      this.page.rows.scroller.scrollTop += last.clientY - event.clientY;
      last = event;
      this.page.changed();
    });
  }

  /** The nearest edge of an event on the screen, if one is close. @param {PointerEvent} event */
  snapped(event) {
    const time = this.model.timeAt(this.position(event).x);
    let [best, reach] = [time, this.model.timeAt(SNAP_PIXELS) - this.model.from];
    for (const { events } of this.model.pictures.values())
      for (let i = 0; i < events.length; i += 3)
        for (const edge of [events[i], events[i] + events[i + 1]])
          if (Math.abs(edge - time) < reach) [best, reach] = [edge, Math.abs(edge - time)];
    return best;
  }

  /** A drag on the axis makes a ruler, and a click on one removes it. @param {PointerEvent} press */
  measure(press) {
    const { model, page } = this;
    const start = this.snapped(press);
    const others = model.rulers;
    const move = (/** @type {PointerEvent} */ event) => {
      model.rulers = [...others, Pointer.span(start, this.snapped(event))];
      page.changed();
    };
    drag(press, move, (moved) => {
      if (!moved) model.rulers = others.filter(({ from, to }) => start < from || start > to);
      page.changed();
    });
  }

  /** @param {WheelEvent} event @param {boolean} alwaysZooms */
  wheel(event, alwaysZooms) {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [dx, dy] = [event.deltaX * scale, event.deltaY * scale];
    if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) this.model.pan(dx || dy);
    else if (event.ctrlKey || event.metaKey || alwaysZooms)
      this.model.zoom(Math.exp(Math.min(Math.max(dy * 0.01, -0.35), 0.35)), this.position(event).x);
    else return;
    event.preventDefault();
    this.tip.hidden = true;
    this.page.changed();
  }
}
