// What every page shares: the data, what is known of the profile, and the ways to the timeline.

import * as address from "../lib/address.js";
import { h } from "../lib/dom.js";
import { tableOf } from "../lib/records.js";
import { url } from "../lib/server.js";
import { TableView } from "../lib/table.js";

/** Tables whose `name` is not that of events on the timeline. */
const NAME_OTHER_THINGS = ["devices", "stacks", "gpu_metrics", "unfinished"];

export class App {
  /** What the place that the timeline is about to go to is evidence of. @type {Fields | null} */
  finding = null;
  /** Of the processes with GPU work, by pid, once the overview has them. @type {Map<number, number | null>} */
  ranks = new Map();

  /** @param {Source} source @param {Info} info */
  constructor(source, info) {
    this.source = source;
    this.info = info;
  }

  /** Whether replaying every event, as findings and the critical path do, would keep the user waiting. */
  get isLarge() {
    return this.source.live && this.info.events > 5e6;
  }

  /** @param {Params} params @param {AbortSignal} [signal] @returns {Promise<Tables>} */
  view(params, signal) {
    return this.source.get("view", params, signal);
  }

  /**
   * A row leads to its time if it has one, else to the events of its name.
   * @param {Fields} row @param {Table} [table]
   */
  link(row, table) {
    const { start_ns: start, pid } = row;
    if (typeof start === "number") {
      const end = row.end_ns ?? start + (row.duration_ns ?? 0);
      return () => address.go({ page: "timeline", goto: [start, end, pid ?? -1].join("_") });
    }
    const own = (this.source.live ? row.name : row.short_name) ?? row.name ?? row.subject;
    const isCopy = table?.key === "copies" && row.kind;
    const name = isCopy ? `Memcpy ${row.kind}` : table?.key === "memsets" ? "Memset" : own;
    if (typeof name !== "string" || NAME_OTHER_THINGS.includes(table?.key ?? "")) return null;
    return () => address.go({ page: "timeline", named: name });
  }

  /** @param {Fields} finding */
  evidenceLink(finding) {
    const follow = this.link(finding);
    if (!follow) return null;
    return () => {
      this.finding = finding;
      follow();
    };
  }

  /** @param {number} pid */
  nameOfProcess(pid) {
    const rank = this.ranks.get(pid) ?? null;
    return rank === null ? `process ${pid}` : `rank ${rank}`;
  }

  /**
   * One table of the view that `params` asked for.
   * @param {Table} table @param {Params} params @param {import("../lib/table.js").TableOptions} [options]
   */
  table(table, params, options) {
    const asked = { ...params, table: table.key };
    /** @param {Params} more @param {AbortSignal} signal */
    const fetch = async (more, signal) =>
      tableOf(await this.view({ ...asked, ...more }, signal), table.key) ?? table;
    const served = this.source.live ? { fetch, csv: url("view.csv", asked) } : {};
    return new TableView(table, { link: this.link.bind(this), ...served, ...options });
  }

  /** Every table of a view that has rows. @param {Tables} report @param {Params} params */
  tables(report, params) {
    return report.tables
      .filter((table) => table.rows.length && table.columns.some((column) => !column.extra))
      .map((table) => this.table(table, params).element);
  }
}

/** @param {Tables} report */
export const notes = (report) => report.notes.map(({ level, text }) => h("p", `note ${level}`, text));
