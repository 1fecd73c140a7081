// The scrolling area of rows. Only what is on the screen exists or is drawn.

import { fill, freshContext, h } from "../lib/dom.js";
import { color } from "../lib/theme.js";
import { rowLabel } from "./labels.js";
import { laneTop, outline, paintAxis, paintSelected, paintSpans } from "./marks.js";
import { paintRows } from "./paint.js";
import { Layout } from "./rows.js";

export class RowsView {
  axis = h("canvas", { className: "axis", title: "Drag to measure" });
  canvas = h("canvas", "lanes");
  overlay = h("canvas", "overlay");
  labels = h("div", "labels");
  window = h("div", "window", this.labels, this.canvas, this.overlay);
  spacer = h("div");
  scroller = h("div", { className: "scroller", tabIndex: 0, ariaLabel: "Rows" }, this.window, this.spacer);
  /** @type {import("./rows.js").Placed[]} */
  placed = [];
  placedFor = "";

  /** @param {import("./page.js").TimelinePage} page */
  constructor(page) {
    this.page = page;
    this.model = page.model;
    this.layout = new Layout(this.model);
    this.scroller.onscroll = () => page.changed();
    new ResizeObserver(() => page.changed()).observe(this.scroller);
  }

  rearrange() {
    this.layout = new Layout(this.model);
    this.placedFor = "";
    this.resize();
  }

  resize() {
    const { layout, scroller } = this;
    this.window.style.height = `${scroller.clientHeight}px`;
    this.spacer.style.height = `${Math.max(layout.pinnedHeight + layout.height - scroller.clientHeight, 0)}px`;
    this.model.width = Math.max(this.canvas.clientWidth, 1);
  }

  place() {
    const { scrollTop, clientHeight, clientWidth } = this.scroller;
    const wanted = [scrollTop, clientHeight, clientWidth].join();
    if (wanted === this.placedFor) return;
    this.resize();
    this.placedFor = wanted;
    this.placed = this.layout.visible(this.scroller.scrollTop, clientHeight);
    fill(this.labels, ...this.placed.map((row) => rowLabel(row, this.model, () => this.page.rearranged())));
  }

  /** @param {Place} place */
  topOf(place) {
    const { pinned, rows, pinnedHeight } = this.layout;
    const holds = (/** @type {import("./rows.js").Row} */ row) => row.track?.id === place.track;
    const row = pinned.find(holds) ?? rows.find(holds);
    if (!row) return null;
    const top = laneTop(row, place.lane) + (row.pinned ? 0 : pinnedHeight - this.scroller.scrollTop);
    return row.pinned || top >= pinnedHeight ? top : Math.min(top - pinnedHeight, -40);
  }

  /** @param {Place} place */
  scrollTo(place) {
    const row = this.layout.rows.find(({ track }) => track?.id === place.track);
    if (row) this.scrollToTop(laneTop(row, place.lane));
  }

  /** Scrolls as little as it must to show a lane. @param {number} top */
  scrollToTop(top) {
    this.resize();
    const room = this.scroller.clientHeight - this.layout.pinnedHeight;
    this.scroller.scrollTop = Math.min(Math.max(this.scroller.scrollTop, top + 48 - room), top - 24);
  }

  /** Scrolls until the first stream of a process, or else its own row, can be seen. @param {Process} [process] */
  showWork(process) {
    const own = this.layout.rows.filter((row) => row.process === (process ?? this.layout.rows[0].process));
    const row = own.find(({ track }) => track?.kind === "stream") ?? own[0];
    if (row) this.scrollToTop(row.top);
  }

  paint() {
    this.place();
    paintRows(freshContext(this.canvas), this.model, this.placed);
    paintAxis(freshContext(this.axis), this.model, this.axis.clientHeight);
    this.paintMarks();
  }

  paintMarks() {
    const context = freshContext(this.overlay);
    const { hovered } = this.page.pointer;
    paintSpans(context, this.model, this.overlay.clientHeight);
    context.strokeStyle = color("muted");
    if (hovered) outline(context, this.model, hovered, this.topOf(hovered));
    paintSelected(context, this.model, (place) => this.topOf(place));
  }
}
