// Fetches what the visible lanes show. One request is under way at a time, and the newest wish wins.

import { levelsOf } from "../lib/resample.js";
import { isChart } from "./tree.js";

/**
 * @param {Source} source @param {string[]} lanes @param {Span & {pixels: number, search?: string}} window
 * @returns {Promise<Map<string, import("./model.js").Picture>>}
 */
export async function fetchPictures(source, lanes, window) {
  /** @type {Lanes} */
  const answer = await source.get("lanes", { ...window, lanes: lanes.join("*") });
  const { from, to } = window;
  const picture = (/** @type {Lane} */ { events, values, density }) => {
    return { from, to, events, values, names: answer.names, levels: density ? levelsOf(density) : undefined };
  };
  return new Map(lanes.map((key, i) => [key, picture(answer.lanes[i])]));
}

export class Pictures {
  /** What the model's pictures are of. */
  have = "";
  busy = false;

  /** @param {Source} source @param {import("./model.js").Model} model @param {(error?: unknown) => void} arrived */
  constructor(source, model, arrived) {
    this.source = source;
    this.model = model;
    this.arrived = arrived;
  }

  /** True if the model has them already. @param {import("./rows.js").Placed[]} rows @param {number} generation */
  want(rows, generation) {
    const { model } = this;
    const lanes = rows.flatMap(({ track }) =>
      track
        ? Array.from({ length: isChart(track) ? 1 : track.lanes }, (_, lane) => `${track.id}.${lane}`)
        : [],
    );
    const [from, to, pixels] = [Math.floor(model.from), Math.ceil(model.to), Math.round(model.width)];
    const window = { from, to, pixels: Math.min(pixels, to - from), search: model.search };
    const wish = JSON.stringify([generation, lanes, window]);
    if (wish === this.have) return true;
    if (this.busy) return false;
    this.busy = true;
    const settle = (/** @type {unknown} */ error) => {
      this.have = wish;
      this.busy = false;
      this.arrived(error);
    };
    fetchPictures(this.source, lanes, window).then((pictures) => {
      model.pictures = pictures;
      settle(undefined);
    }, settle);
    return false;
  }
}
