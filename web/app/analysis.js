// Every view that the terminal prints, as tables, with a drawing above those that have one.

import { comparison } from "../charts/comparison.js";
import { flameGraph } from "../charts/flame.js";
import { heatMap } from "../charts/heat.js";
import { sourceAndCode } from "../charts/instructions.js";
import { occupancyBars } from "../charts/occupancy.js";
import { roofline } from "../charts/roofline.js";
import { sourceLines, stallReasons } from "../charts/source.js";
import { memoryAndUnits } from "../charts/units.js";
import * as address from "../lib/address.js";
import { button, fill, h, loadInto } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { notes } from "./app.js";

const CHART_ROWS = 50000;

/** @typedef {(report: Tables, app: import("./app.js").App) => Node | null} Drawing */
/** @type {Record<string, {title: string, draw: Drawing}>} */
const DRAWN = {
  stacks: { title: "Flame graph", draw: flameGraph },
  lines: { title: "Source lines", draw: sourceLines },
  source: { title: "Stall reasons", draw: stallReasons },
  instructions: { title: "Instructions", draw: sourceAndCode },
  units: { title: "Memory and units", draw: memoryAndUnits },
  occupancy: { title: "Occupancy", draw: occupancyBars },
  roofline: { title: "Roofline", draw: roofline },
  ranks: { title: "Ranks", draw: heatMap },
  diff: { title: "Comparison", draw: comparison },
};
const NO_BASELINE =
  "There is nothing to compare with. Start `warpspy view NEW --baseline OLD`, or run a program twice from the form.";
const DIFF = { name: "diff", summary: "What changed since the baseline" };

/** @param {string} name */
const titleOf = (name) =>
  DRAWN[name]?.title ??
  format.sentence(name).replace(/\b(api|gpu|cpu|nvtx)\b/gi, (word) => word.toUpperCase());

export class AnalysisPage {
  menu = h("nav", "menu");
  heading = h("header");
  content = h("div", "stack");
  element = h("div", "analysis", this.menu, h("div", "page", h("div", "stack", this.heading, this.content)));
  shown = "";

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  show() {
    const { info, source } = this.app;
    const views = source.live ? [...info.views, DIFF] : info.views;
    const drawn = Object.keys(DRAWN).flatMap((name) => views.find((view) => view.name === name) ?? []);
    const plain = views.filter(({ name }) => !(name in DRAWN));
    const current = views.find(({ name }) => name === address.get("view")) ?? drawn[0] ?? plain[0];
    const item = (/** @type {typeof DIFF} */ { name, summary }) =>
      button(titleOf(name), () => address.go({ view: name }), {
        title: summary,
        ariaCurrent: name === current.name ? "page" : null,
      });
    fill(this.menu, h("h3", "", "Pictures"), ...drawn.map(item), h("h3", "", "Tables"), ...plain.map(item));

    const [from, to] = source.live && current !== DIFF ? address.numbers(address.get("range")) : [];
    const inRange = to > from && address.get("scope") === "range";
    const scope =
      to > from &&
      button(
        `Only the selected ${format.duration(to - from)}`,
        () => address.go({ scope: inRange ? null : "range" }),
        { ariaPressed: String(inRange) },
      );
    fill(
      this.heading,
      h("div", "grow", h("h1", "", titleOf(current.name)), h("p", "hint", current.summary)),
      scope,
    );
    this.load({ name: current.name, ...(inRange && { from, to }) });
  }

  /** @param {Params & {name: string}} params */
  async load(params) {
    const { app } = this;
    const wanted = JSON.stringify(params);
    const generation = String(app.info.generation);
    if (wanted !== this.shown) fill(this.content);
    else if (this.content.ariaBusy === "true" || this.content.dataset.generation === generation) return;
    this.shown = wanted;
    this.content.dataset.generation = generation;
    await loadInto(this.content, async (signal) => {
      if (params.name === DIFF.name && !app.info.has_baseline) return [h("p", "note", NO_BASELINE)];
      const drawing = DRAWN[params.name];
      const report = await app.view({ ...params, limit: drawing && CHART_ROWS }, signal);
      const lines =
        report.headlines.length > 0 && h("div", "", ...report.headlines.map((line) => h("p", "", line)));
      return [lines, drawing?.draw(report, app), ...app.tables(report, params), ...notes(report)];
    });
    if (this.element.isConnected) this.show();
  }
}
