// One row per launch, with a column for each counter. It follows the timeline's selection, and leads it.

import { notes } from "../app/app.js";
import { button, h, loadInto } from "../lib/dom.js";
import * as format from "../lib/format.js";

const PAGE_ROWS = 100;
const GPU_WORK = ["kernel", "copy", "memset", "replay"];

export class Launches {
  element = h("div", "launches");
  /** @type {import("../lib/table.js").TableView | null} */
  table = null;
  loadedFor = "";

  /** @param {import("./page.js").TimelinePage} page */
  constructor(page) {
    this.page = page;
  }

  show() {
    const { model, generation } = this.page;
    const { selected, range } = model;
    const wanted = JSON.stringify([generation, range]);
    if (wanted !== this.loadedFor) {
      this.loadedFor = wanted;
      this.load(range).then(() => this.show());
    } else if (this.table && !this.table.showSelected() && !this.table.isWhole) {
      const from = selected?.places[0].start_ns ?? 0;
      if (GPU_WORK.includes(selected?.fields.event)) this.load({ from, to: model.duration + 1 });
    }
  }

  /** @param {Span | null} span */
  load(span) {
    const { app, model } = this.page;
    const params = { name: app.info.has_counters ? "metrics" : "trace", ...(app.source.live && span) };
    this.table = null;
    return loadInto(this.element, async (signal) => {
      const report = await app.view(params, signal);
      const table = report.tables.find(({ columns }) => columns.some(({ key }) => key === "start_ns"));
      if (!table?.rows.length) return [h("p", "hint", "No launches here."), ...notes(report)];
      this.table = app.table(table, params, {
        pageRows: PAGE_ROWS,
        alsoShown: ["start_ns", "duration_ns", "issued_ns"],
        isSelected: (row) => row.start_ns === model.selected?.places[0].start_ns,
        link: (row) => (row.start_ns === null ? null : () => this.page.attempt(this.lead(row))),
      });
      const limits =
        span &&
        `From ${format.moment(span.from)}${span.to > model.duration ? "" : ` to ${format.moment(span.to)}`} `;
      return [
        limits &&
          h(
            "p",
            "hint scope",
            limits,
            button("Show all", () => this.load(null)),
          ),
        this.table.element,
      ];
    });
  }

  /** @param {Fields} row */
  lead(row) {
    this.loadedFor = JSON.stringify([this.page.generation, null]); // Selecting ends the range; the rows stay.
    return this.page.goToSpan([row.start_ns, row.start_ns + (row.duration_ns ?? 0), row.pid ?? -1]);
  }
}
