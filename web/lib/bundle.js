// Answers the page's questions from the data inside an exported file, as far as that goes.

import { densityOf, resample } from "./resample.js";

/**
 * @typedef {{window: Span, pictures: Lanes}} Drawn A picture of each lane of each track, in order.
 * @typedef {object} Bundle
 * @property {Info} info
 * @property {Span} window
 * @property {Lanes} pictures
 * @property {Drawn} [close_up] Finer, around where the timeline opens.
 * @property {{duration_ns: number, opening: number[], processes: Process[]}} outline
 * @property {{tracks: Track[]}[]} tracks By process.
 * @property {Record<string, Tables>} views
 */

/** @param {string} key @param {Fields[]} rows @param {Record<string, string>} [units] Of the columns to show. @returns {Table} */
function tableFrom(key, rows, units = {}) {
  const keys = Object.keys(rows[0] ?? {});
  const columns = keys.map((key) => ({ key, title: key, unit: units[key], extra: !units[key], group: null }));
  return {
    key,
    title: key,
    columns,
    rows: rows.map(Object.values),
    offset: 0,
    total: rows.length,
    screen_rows: 0,
  };
}

/** @param {EventName} event @param {string} [search] */
const contains = ({ name }, search) => Boolean(search && name.toLowerCase().includes(search.toLowerCase()));

/** The pictures of all lanes over one window. */
class Sheet {
  /** @param {Track[]} tracks @param {Drawn} drawn */
  constructor(tracks, { window, pictures }) {
    const all = tracks.flatMap((track) =>
      Array.from({ length: track.lanes }, (_, lane) => ({ track, lane })),
    );
    this.window = window;
    this.names = pictures.names;
    /** @type {Map<string, {track: Track, lane: number, picture: Lane, work?: number[] | null}>} */
    this.pictures = new Map(
      pictures.lanes.map((picture, i) => [`${all[i].track.id}.${all[i].lane}`, { ...all[i], picture }]),
    );
  }

  /** All of a GPU's work, if its streams are exact; that gives its busy share at any zoom. @param {Track} gpu */
  workOf(gpu) {
    const streams = [...this.pictures.values()].filter(
      ({ track }) => track.kind === "stream" && track.process === gpu.process && track.owner === gpu.owner,
    );
    if (!streams.length || streams.some(({ picture }) => picture.density)) return null;
    const all = streams.flatMap(({ picture: { events } }) =>
      Array.from({ length: events.length / 3 }, (_, i) => events.slice(3 * i, 3 * i + 3)),
    );
    return all.sort((a, b) => a[0] - b[0]).flat();
  }

  /** @param {string} key @param {Span} window @param {number} pixels @returns {Lane} */
  draw(key, window, pixels) {
    const entry = this.pictures.get(key);
    if (!entry) return { events: [] };
    if (entry.track.shape === "busy" && entry.work === undefined) entry.work = this.workOf(entry.track);
    if (entry.work) return { events: [], density: densityOf(entry.work, window, pixels) };
    return resample(entry.picture, this.window, window, pixels);
  }

  /** Each place where a wanted event is drawn. @param {(start: number, name: EventName) => boolean} wanted */
  *places(wanted) {
    for (const { track, lane, picture } of this.pictures.values())
      for (let i = 0, { events } = picture; i < events.length; i += 3) {
        const name = this.names[events[i + 2]];
        if (name.state || !wanted(events[i], name)) continue;
        const place = {
          process: track.process,
          track: track.id,
          lane,
          start_ns: events[i],
          end_ns: events[i] + events[i + 1],
        };
        yield { place, name, repeats: track.repeats };
      }
  }
}

export class BundleSource {
  live = false;

  /** @param {Bundle} bundle */
  constructor(bundle) {
    const tracks = bundle.tracks.flatMap(({ tracks }) => tracks);
    this.bundle = bundle;
    this.whole = new Sheet(tracks, bundle);
    this.closeUp = bundle.close_up && new Sheet(tracks, bundle.close_up);
  }

  /** The finest that has all of this time. @param {number} from @param {number} to */
  sheetFor(from, to) {
    const { closeUp } = this;
    return closeUp && from >= closeUp.window.from && to <= closeUp.window.to ? closeUp : this.whole;
  }

  /** @param {string} route @param {Fields} params */
  async get(route, params = {}) {
    const { info, outline, tracks, views, window } = this.bundle;
    const opening = outline.opening[1] ? outline.opening : [window.from, window.to];
    if (route === "state") return { ...info, generation: 1, indexed: 1, running: false };
    if (route === "view") return structuredClone(views[params.name]);
    if (route === "tracks")
      return (
        tracks[params.process] ?? {
          ...outline,
          opening,
          processes: outline.processes.slice(0, tracks.length),
        }
      );
    if (route === "lanes") return this.lanes(params);
    return route === "find" ? this.find(params) : this.event(params);
  }

  /** @param {Fields} params @returns {Lanes} */
  lanes({ lanes, from, to, pixels, search }) {
    const sheet = this.sheetFor(from, to);
    const draw = (/** @type {string} */ key) => sheet.draw(key, { from, to }, pixels);
    const names = sheet.names.map((name) => ({ ...name, match: contains(name, search) }));
    return { lanes: lanes.split("*").map(draw), names };
  }

  /** @param {Fields} params @returns {Found} */
  find({ name, search, before, after }) {
    /** @type {Found} */
    const found = { matches: 0, place: null };
    let nearest = Infinity;
    for (const { place, repeats } of this.whole.places(
      (_, event) => event.name === name || contains(event, search),
    )) {
      const distance = before === undefined ? place.start_ns - after : before - place.start_ns;
      found.matches += Number(!repeats);
      if (distance > 0 && distance < nearest) [nearest, found.place] = [distance, place];
    }
    return found;
  }

  /** @param {Fields} params @returns {Tables} */
  event({ start, end, track }) {
    const fitting = [this.sheetFor(start, start), this.whole]
      .map((sheet) =>
        [...sheet.places((time) => time === start)].filter(({ place }) => !end || place.end_ns === end),
      )
      .reduce((a, b) => (b.length > a.length ? b : a));
    const own = fitting.find(({ place }) => !track || place.track === track);
    if (!own) return { tables: [], notes: [], headlines: [] };
    const places = fitting
      .filter(({ name }) => name === own.name)
      .sort((a, b) => Number(a.repeats) - Number(b.repeats));
    const fields = {
      event: own.name.kind,
      name: own.name.name,
      start_ns: start,
      duration_ns: own.place.end_ns - start,
    };
    const tables = [
      tableFrom("event", [fields], { start_ns: "time", duration_ns: "ns" }),
      tableFrom(
        "places",
        places.map(({ place }) => place),
      ),
    ];
    return { tables, notes: [], headlines: [] };
  }
}
