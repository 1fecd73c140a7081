// What the timeline shows, and how that is kept in the page's address.

import * as address from "../lib/address.js";

const LEAST_SPAN_NS = 20;

/** @typedef {Lane & Span & {names: EventName[], levels?: Uint8Array}} Picture */
/** @typedef {{report: Tables, places: Place[], links: Place[], peers: Place[], fields: Fields}} Selected */

/** @param {number[]} ends @returns {Span | null} */
export const spanOf = ([from, to]) => (to > from ? { from, to } : null);
/** @param {Span | null} span */
const spanText = (span) => span && `${Math.round(span.from)}_${Math.round(span.to)}`;

export class Model {
  duration = LEAST_SPAN_NS;
  /** Null while everything is in view, so that it stays so as a profile grows. @type {Span | null} */
  zoomed = null;
  /** What is in view unless the address says otherwise; null for everything. @type {Span | null} */
  opening = null;
  /** Of the lanes, in CSS pixels. */
  width = 1;
  /** @type {Process[]} */
  processes = [];
  /** By process, once it has been opened. @type {Map<number, Track[]>} */
  tracks = new Map();
  /** By "track.lane". A picture may be of an earlier view, until the next arrives. @type {Map<string, Picture>} */
  pictures = new Map();
  /** @type {Selected | null} */
  selected = null;
  /** @type {Span | null} */
  range = null;
  /** The range's name if it is a step, or what a finding saw in it. @type {{name?: string, note?: string}} */
  about = {};
  /** @type {Span[]} */
  rulers = [];
  /** Row keys. @type {Set<string>} */
  pins = new Set();
  /** Keys of the groups that are not open or shut as they are at first. @type {Set<string>} */
  flipped = new Set();
  search = "";
  showsCritical = false;
  /** The segments of the critical path. @type {Fields[] | null} */
  critical = null;

  get from() {
    return this.zoomed?.from ?? 0;
  }

  get to() {
    return this.zoomed?.to ?? this.duration;
  }

  /** @param {number} time */
  xOf(time) {
    return ((time - this.from) / (this.to - this.from)) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + (x / this.width) * (this.to - this.from);
  }

  /** Keeps the view within the profile. @param {number} from @param {number} to */
  setView(from, to) {
    const span = Math.max(to - from, LEAST_SPAN_NS);
    const start = Math.min(Math.max((from + to - span) / 2, 0), this.duration - span);
    this.zoomed = span < this.duration ? { from: start, to: start + span } : null;
  }

  /** @param {number} factor Below 1 zooms in. @param {number} [x] Stays where it is. */
  zoom(factor, x = this.width / 2) {
    const at = this.timeAt(x);
    const limited = Math.max(factor, LEAST_SPAN_NS / (this.to - this.from));
    this.setView(at - (at - this.from) * limited, at + (this.to - at) * limited);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.setView(this.timeAt(pixels), this.timeAt(this.width + pixels));
  }

  /** @param {Span} span @param {number} margin On each side, in spans. */
  fit({ from, to }, margin) {
    const room = (to - from || 1000) * margin;
    this.setView(from - room, to + room);
  }

  /** The range, or else the selected event. @returns {Span | null} */
  get selectedSpan() {
    const place = this.selected?.places[0];
    return this.range ?? (place ? { from: place.start_ns, to: place.end_ns } : null);
  }

  save() {
    const place = this.selected?.places[0];
    address.set({
      time: spanText(this.zoomed),
      whole: this.zoomed ? null : 1,
      event: place && [place.start_ns, place.end_ns, place.track].join("_"),
      range: spanText(this.range),
      rulers: this.rulers.map(spanText).join("*"),
      pins: [...this.pins].join("*"),
      flipped: [...this.flipped].join("*"),
      search: this.search,
      critical: this.showsCritical ? 1 : null,
    });
  }

  /** All but the selected event, which has to be looked up. @param {boolean} growing Such a profile opens whole. */
  restore(growing) {
    const view =
      spanOf(address.numbers(address.get("time"))) ?? (address.get("whole") || growing ? null : this.opening);
    this.setView(view?.from ?? 0, view?.to ?? this.duration);
    this.range = spanOf(address.numbers(address.get("range")));
    this.rulers = address.list("rulers").flatMap((text) => spanOf(address.numbers(text)) ?? []);
    this.pins = new Set(address.list("pins"));
    this.flipped = new Set(address.list("flipped"));
    this.search = address.get("search");
    this.showsCritical = address.get("critical") !== "";
  }
}
