// A box for any other question.

import * as address from "../lib/address.js";
import { button, h, loadInto } from "../lib/dom.js";
import { post } from "../lib/server.js";
import { TableView } from "../lib/table.js";
import { notes } from "./app.js";

const EXAMPLES = {
  "Time by kernel":
    "SELECT short_name, count(*) AS calls, sum(estimate_ns) AS total_ns\nFROM kernel GROUP BY short_name ORDER BY total_ns DESC",
  "Longest launches":
    "SELECT start AS start_ns, duration_ns, stream, short_name\nFROM kernel ORDER BY duration_ns DESC LIMIT 20",
};

export class SqlPage {
  query = h("textarea", { rows: 5, spellcheck: false, ariaLabel: "Query" });
  result = h("div", "stack");

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
    const examples = Object.entries(EXAMPLES).map(([title, query]) => button(title, () => this.run(query)));
    const list = button("Tables and columns", () => this.draw((signal) => app.source.get("sql", {}, signal)));
    const run = button("Run query", () => this.run(this.query.value), { className: "primary" });
    const actions = h(
      "div",
      "actions",
      run,
      h("span", "hint grow", "Ctrl+Enter. Read-only."),
      ...examples,
      list,
    );
    this.query.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.run(this.query.value);
    };
    this.element = h(
      "div",
      "page",
      h("div", "stack", h("section", "card sql", this.query, actions), this.result),
    );
  }

  show() {
    this.query.value ||= address.get("sql") || EXAMPLES["Time by kernel"];
  }

  /** @param {string} query */
  run(query) {
    this.query.value = query;
    address.set({ sql: query });
    this.draw((signal) => post("sql", { query }, signal));
  }

  /** @param {(signal: AbortSignal) => Promise<Tables>} ask */
  draw(ask) {
    loadInto(this.result, async (signal) => {
      const report = await ask(signal);
      const link = (/** @type {Fields} */ row) => ("start_ns" in row ? this.app.link(row) : null);
      return [...notes(report), ...report.tables.map((table) => new TableView(table, { link }).element)];
    });
  }
}
