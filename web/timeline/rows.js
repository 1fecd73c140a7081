// Lays the tree of rows out as a list, and finds those on the screen. No drawing here.

import { GROUP_HEIGHT, processRows } from "./tree.js";

/** @typedef {import("./tree.js").Row} Row */
/** @typedef {Row & {top: number, pinned: boolean}} Placed */
/** @typedef {import("./model.js").Model} Model */

export class Layout {
  /** @type {Placed[]} */
  pinned = [];
  /** Their tops count from the first that is not pinned. @type {Placed[]} */
  rows = [];
  pinnedHeight = 0;
  height = 0;
  /** Processes whose tracks should be fetched. @type {number[]} */
  missing = [];
  /** For each track, the groups around it, outermost first. @type {Map<number, Row[]>} */
  groups = new Map();

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    if (model.showsCritical)
      this.pin({ key: "critical", label: "Critical path", depth: 0, height: GROUP_HEIGHT });
    const pinnedIn = new Set([...model.pins].map((key) => Number.parseInt(key, 10)));
    for (const row of processRows(model.processes, model.tracks)) {
      const { process } = row;
      this.add(row, process, [], true);
      if (!row.open) this.addGlance(row, process);
      if ((row.open || row.glance || pinnedIn.has(process.number)) && !model.tracks.has(process.number))
        this.missing.push(process.number);
    }
  }

  /** @param {Row} row */
  pin(row) {
    this.pinned.push({ ...row, depth: 0, top: this.pinnedHeight, pinned: true });
    this.pinnedHeight += row.height;
  }

  /** @param {Row} row */
  append(row) {
    this.rows.push({ ...row, top: this.height, pinned: false });
    this.height += row.height;
  }

  /** What a shut process still shows. @param {Row} shut The last row so far. @param {Process} process */
  addGlance(shut, process) {
    const [gpu] = process.devices;
    if (gpu)
      Object.assign(this.rows[this.rows.length - 1], {
        track: gpu,
        detail: process.sampled ? "timed samples" : "GPU busy",
        more: shut.detail,
      });
    for (const row of shut.glance ?? []) {
      if (row.track) this.groups.delete(row.track.id);
      if (!this.model.pins.has(row.key)) this.append({ ...row, process, depth: 1 });
    }
  }

  /** @param {Row} row @param {Process} process @param {Row[]} around @param {boolean} visible */
  add(row, process, around, visible) {
    row.process = process;
    row.depth = around.length;
    row.open = this.model.flipped.has(row.key) === Boolean(row.shutAtFirst);
    if (row.track && !row.sticky) this.groups.set(row.track.id, around);
    if (row.sticky) this.pin(row);
    else if (row.track && this.model.pins.has(row.key)) {
      const rank = this.model.processes.length > 1 ? process.label : undefined;
      this.pin({ ...row, detail: rank ?? row.track.owner_label });
    } else if (visible) this.append(row);
    for (const child of row.children ?? []) this.add(child, process, [...around, row], visible && row.open);
  }

  /** Tops are on the screen; pinned rows come last, to be drawn over the rest. @param {number} scroll @param {number} height */
  visible(scroll, height) {
    const shift = this.pinnedHeight - scroll;
    const inView = this.rows.filter((row) => row.top + row.height > scroll && row.top + shift < height);
    return [...inView.map((row) => ({ ...row, top: row.top + shift })), ...this.pinned];
  }
}
