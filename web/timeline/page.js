// The timeline: puts its parts together, and carries out what the pointer, the keys and the address ask for.

import * as address from "../lib/address.js";
import { button, failure, fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { records } from "../lib/records.js";
import { Drawer } from "./drawer.js";
import { listenToKeys } from "./keys.js";
import { flip } from "./labels.js";
import { Minimap } from "./minimap.js";
import { Model, spanOf } from "./model.js";
import { Pictures } from "./pictures.js";
import { Pointer } from "./pointer.js";
import { RowsView } from "./rows_view.js";
import { Search } from "./search.js";

const CRITICAL_VIEW = "critical_segments";
const MOST_SEGMENTS = 100000;

export class TimelinePage {
  model = new Model();
  message = h("div", "grow");
  viewLength = h("span", "corner");
  /** Of the index that the model was loaded from. */
  generation = 0;
  frame = 0;
  pending = 0;
  /** Until the model has caught up with it, the model must not be saved over it. */
  addressChanged = true;
  /** Counts selections, so that a slow answer cannot replace a later one. */
  selections = 0;

  /** @param {import("../app/app.js").App} app */
  constructor(app) {
    this.app = app;
    this.minimap = new Minimap(this.model, () => this.changed());
    this.rows = new RowsView(this);
    this.pointer = new Pointer(this);
    this.search = new Search(this);
    this.drawer = new Drawer(this);
    this.pictures = new Pictures(app.source, this.model, (error) => {
      if (error) fill(this.message, failure(error));
      this.paint();
    });
    this.critical = button("Critical path", () => this.toggleCritical());
    this.steps = button("Steady steps", () => this.showSteps(), { title: "Go to a few typical steps" });
    const head = h(
      "div",
      "head",
      h("span", "corner", app.info.sampled ? "Timed GPU work" : "GPU activity"),
      this.minimap.element,
      this.viewLength,
      this.rows.axis,
    );
    this.element = h(
      "div",
      "timeline",
      this.toolbar(),
      head,
      this.rows.scroller,
      this.drawer.element,
      this.pointer.tip,
    );
    listenToKeys(this);
    addEventListener("hashchange", () => {
      this.addressChanged = true;
    });
    addEventListener("themechange", () => this.paint());
  }

  toolbar() {
    /** @param {string} label @param {string} title @param {number} factor */
    const zoom = (label, title, factor) => {
      const act = () => {
        this.model.zoom(factor);
        this.changed();
      };
      return button(label, act, { title, ariaLabel: title });
    };
    const zooms = [
      zoom("−", "Zoom out (S)", 2),
      zoom("+", "Zoom in (W)", 0.5),
      zoom("Fit", "Fit everything (0)", 1e18),
    ];
    return h("div", "toolbar", this.search.element, this.message, this.critical, this.steps, ...zooms);
  }

  /** Says so if it takes long or fails. @param {Promise<unknown>} work */
  attempt(work) {
    fill(this.message);
    this.pending++;
    this.message.ariaBusy = "true";
    work
      .catch((error) => fill(this.message, failure(error)))
      .finally(() => {
        this.message.ariaBusy = String(--this.pending > 0);
      });
  }

  show() {
    this.element.classList.toggle("waiting", !this.app.info.indexed);
    if (this.app.info.indexed) this.attempt(this.load());
  }

  async load() {
    if (this.generation !== this.app.info.indexed) await this.reload();
    if (this.addressChanged) await this.restore();
    else {
      await this.loadRows();
      this.drawer.show();
      this.changed();
    }
    await Promise.all([this.search.show(), this.loadCritical()]);
  }

  /** Shows what the address says. */
  async restore() {
    const { model } = this;
    const [start, end, track] = address.numbers(address.get("event"));
    const [goto, named] = [address.numbers(address.get("goto")), address.get("named")];
    const isFirstSight = !address.get("time") && !address.get("whole") && !address.get("scroll");
    const scroll = Number(address.get("scroll")) || 0;
    address.set({ goto: null, named: null });
    const { finding } = this.app;
    this.app.finding = null;
    if (finding) fill(this.message, h("span", "caption", `Evidence: ${finding.title}`));
    model.restore(this.app.info.running);
    this.addressChanged = false;
    await this.loadRows();
    this.rows.scroller.scrollTop = scroll;
    if (goto.length) await this.goToSpan(goto, finding?.evidence);
    else if (named) await this.search.goToName(named).finally(() => this.changed());
    else if (track) await this.select({ start, end, track });
    else this.selectRange(model.range);
    if (isFirstSight && !goto.length && !named) this.rows.showWork();
  }

  /** Takes in a new index, keeping the open processes on the screen meanwhile. */
  async reload() {
    const { model, app } = this;
    const generation = app.info.indexed;
    const { duration_ns, opening, processes } = await app.source.get("tracks");
    const open = [...model.tracks.keys()].filter((number) => number < processes.length);
    model.tracks = new Map(await Promise.all(open.map((number) => this.fetchTracks(number))));
    Object.assign(model, { duration: Math.max(duration_ns, 1), processes, critical: null });
    model.opening = spanOf(opening);
    this.steps.hidden = !model.processes.some(({ loop }) => loop);
    await this.minimap.load(app.source);
    this.generation = generation;
  }

  /** @param {number} process @returns {Promise<[number, Track[]]>} */
  async fetchTracks(process) {
    return [process, (await this.app.source.get("tracks", { process })).tracks];
  }

  /** @param {number[]} [also] Processes that are needed though they are shut. */
  async loadRows(also = []) {
    this.rows.rearrange();
    const missing = [...this.rows.layout.missing, ...also].filter((number) => !this.model.tracks.has(number));
    for (const [number, tracks] of await Promise.all(missing.map((number) => this.fetchTracks(number))))
      this.model.tracks.set(number, tracks);
    this.rows.rearrange();
  }

  async loadCritical() {
    const { model } = this;
    this.critical.ariaPressed = String(model.showsCritical);
    if (!model.showsCritical || model.critical) return;
    fill(this.message, h("span", "hint", "Finding the critical path…"));
    const inView = this.app.isLarge && { from: Math.floor(model.from), to: Math.ceil(model.to) };
    const report = await this.app.view({ name: CRITICAL_VIEW, limit: MOST_SEGMENTS, ...inView });
    model.critical = records(report, CRITICAL_VIEW);
    const cut = model.critical.length !== report.tables[0]?.total;
    const whole = inView ? "The path through the stretch that was in view." : "";
    const note = cut ? `Only the first ${format.count(model.critical.length)} segments are shown.` : whole;
    fill(this.message, h("span", "hint", model.critical.length ? note : report.notes[0]?.text));
    this.changed();
  }

  toggleCritical() {
    this.model.showsCritical = !this.model.showsCritical;
    this.model.critical = null;
    this.rearranged();
    this.attempt(this.loadCritical());
  }

  /** After a row was pinned, opened or shut. */
  rearranged() {
    this.attempt(this.loadRows().then(() => this.changed()));
  }

  /** After any other change to the model. */
  changed() {
    if (this.addressChanged || !this.element.isConnected) return;
    this.model.save();
    address.set({ scroll: Math.round(this.rows.scroller.scrollTop) || null });
    this.rows.place();
    this.rows.scroller.ariaBusy = "true";
    this.pictures.want(this.rows.placed, this.generation);
    this.frame ||= requestAnimationFrame(() => this.paint());
  }

  paint() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    if (!this.generation || !this.element.isConnected) return;
    this.rows.paint();
    this.minimap.paint();
    fill(this.viewLength, `${format.duration(Math.round(this.model.to - this.model.from))} in view`);
    this.rows.scroller.ariaBusy = String(!this.pictures.want(this.rows.placed, this.generation));
  }

  /** Selects the event that `params` describe; false if there is none. @param {Params} params */
  async select(params) {
    const turn = ++this.selections;
    /** @type {Tables} */
    const report = await this.app.source.get("event", params);
    if (turn !== this.selections) return false;
    const [places, links, peers] = ["places", "links", "peers"].map(
      (key) => /** @type {Place[]} */ (records(report, key)),
    );
    this.model.selected = places.length
      ? { report, places, links, peers, fields: records(report, "event")[0] }
      : null;
    this.model.range = null;
    this.drawer.show();
    this.changed();
    return places.length > 0;
  }

  /** Null clears any selection. @param {Span | null} range @param {Model["about"]} [about] */
  selectRange(range, about = {}) {
    this.model.about = about;
    this.selections++;
    this.model.selected = null;
    this.model.range = range;
    this.drawer.show();
    this.changed();
  }

  showSteps() {
    if (this.model.opening) this.model.fit(this.model.opening, 0);
    this.changed();
  }

  fitSelection() {
    const span = this.model.selectedSpan;
    if (span) this.model.fit(span, 0.25);
    this.changed();
  }

  /** Opens, scrolls, pans and zooms until the selected event can be seen. */
  async reveal() {
    const { model } = this;
    const place = model.selected?.places.at(-1);
    if (!place) return;
    await this.loadRows([place.process]);
    for (const group of this.rows.layout.groups.get(place.track) ?? [])
      if (!group.open) flip(model.flipped, group.key);
    this.rows.rearrange();
    this.rows.scrollTo(place);
    const [left, right] = [model.xOf(place.start_ns), model.xOf(place.end_ns)];
    if (right - left < 4 || right - left > model.width)
      model.fit({ from: place.start_ns, to: place.end_ns }, 4);
    else if (left < 0 || right > model.width) model.pan((left + right - model.width) / 2);
    this.changed();
  }

  /** @param {Place} place */
  async goTo(place) {
    if (await this.select({ start: place.start_ns, end: place.end_ns, track: place.track }))
      await this.reveal();
  }

  /** To the event with these times, or if there is none, to the range. @param {number[]} span With a pid, or -1. @param {string} [note] */
  async goToSpan([start, end, pid], note) {
    if (await this.select({ start, end: end > start ? end : null, pid: pid < 0 ? null : pid }))
      return this.reveal();
    this.model.fit({ from: start, to: end }, 1);
    this.selectRange(end > start ? { from: start, to: end } : null, { note });
    const process = this.model.processes.find((each) => each.pid === pid);
    if (process) this.rows.showWork(process);
  }

  followLink() {
    const link = this.model.selected?.links[0];
    if (link) this.attempt(this.goTo(link));
  }
}
