// What is selected: an event's properties, stack and durations, or a range's totals.

import { histogram } from "../charts/histogram.js";
import * as address from "../lib/address.js";
import { button, fill, h, loadInto } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { records, shortName, tableOf } from "../lib/records.js";

const MOST_SHOWN = 8;
const TOTALS = ["kernels", "replays", "copies", "memsets", "api", "ranges"];

/** Counters keep the names that they were asked for by. @param {Column} column */
const label = ({ title, group }) => (group ? title : format.sentence(title.replace(/_ns$/, "")));

/** @param {Table | undefined} table Of one row. @param {(column: Column) => boolean} [keep] */
function properties(table, keep = () => true) {
  const row = table?.rows[0] ?? [];
  const items = (table?.columns ?? []).flatMap((column, i) => {
    if (column.extra || (row[i] ?? null) === null || !keep(column)) return [];
    const exact =
      column.unit === "ns" ? `${format.count(Number(row[i]))} ns` : format.cell(row[i], column.unit);
    return h("div", "", h("dt", { title: column.title }, label(column)), h("dd", { title: exact }, exact));
  });
  return h("dl", "properties", ...items);
}

/** @param {Fields[]} frames Innermost first. */
function stack(frames) {
  const frame = (/** @type {Fields} */ { name, file, line, kind }) => {
    const place = file ? `${file.split("/").pop()}${line ? `:${line}` : ""}` : "";
    return h(
      "li",
      { title: `${name}\n${file ?? ""}` },
      name,
      h("span", "hint", kind === "range" ? "NVTX" : place),
    );
  };
  return frames.length > 0 && h("section", "", h("h3", "", "Stack"), h("ol", "frames", ...frames.map(frame)));
}

export class Details {
  element = h("div", "details");

  /** @param {import("./page.js").TimelinePage} page */
  constructor(page) {
    this.page = page;
    this.app = page.app;
  }

  show() {
    const { selected, range } = this.page.model;
    if (selected) fill(this.element, ...this.event(selected));
    else if (range) fill(this.element, this.range(range));
    else fill(this.element);
  }

  /** @param {import("./model.js").Selected} selected */
  event({ report, fields, links }) {
    const { app } = this;
    const calls = fields.event === "api";
    const follow = calls
      ? `Launched ${format.counted(links.length, "operation")}`
      : `Launched by ${shortName(links[0] ?? {})}`;
    const title = h(
      "header",
      "",
      h("h2", { title: fields.name }, shortName(fields)),
      h("span", "pill", fields.event),
      links.length > 0 && button(follow, () => this.page.followLink()),
    );
    const fullName = fields.name !== shortName(fields) && h("p", "full-name", fields.name);
    const [counters, durations] = [h("div", "counters"), h("section", "durations")];
    if (app.source.live) loadInto(durations, (signal) => this.durations(fields, signal));
    if (app.source.live && app.info.has_counters && fields.event === "kernel")
      loadInto(counters, (signal) => this.counters(fields, signal));
    const main = h("section", "event", title, properties(tableOf(report, "event")), counters, fullName);
    return [main, this.collective(report), stack(records(report, "stack")), durations];
  }

  /** What a kernel carries, and who came when: the last first. @param {Tables} report */
  collective(report) {
    const [calls, peers] = [records(report, "collectives"), records(report, "peers")];
    const call = (/** @type {Fields} */ { operation, bytes, members, communicator, wait_ns }) =>
      h(
        "li",
        { title: communicator ?? "" },
        bytes === null ? operation : `${operation} of ${format.bytes(bytes)}`,
        h(
          "span",
          "hint",
          `among ${members}${wait_ns === null ? "" : `; waited ${format.duration(wait_ns)}`}`,
        ),
      );
    const peer = (/** @type {Fields} */ each) => {
      const late = each.start_ns - peers[0].start_ns;
      const name = each.rank === null ? `Process ${each.pid}` : `Rank ${each.rank}`;
      const go = () => this.page.attempt(this.page.goTo(/** @type {Place} */ (each)));
      return h(
        "li",
        "",
        button(name, go),
        h("span", "hint", late ? `${format.duration(late)} later` : "came first"),
      );
    };
    const shown = [...calls.slice(0, MOST_SHOWN).map(call), ...peers.slice(-MOST_SHOWN).reverse().map(peer)];
    return (
      calls.length > 0 && h("section", "collective", h("h3", "", "Collective"), h("ol", "frames", ...shown))
    );
  }

  /** @param {Fields} fields @param {AbortSignal} signal */
  async durations(fields, signal) {
    const bins = records(await this.app.source.get("durations", { tag: fields.tag }, signal), "durations");
    return histogram(bins, fields.duration_ns, this.app.info.sampled ? "timed event" : "event");
  }

  /** @param {Fields} fields @param {AbortSignal} signal */
  async counters({ start_ns: from }, signal) {
    const table = tableOf(await this.app.view({ name: "metrics", from, to: from + 1 }, signal), "launches");
    return table?.rows.length
      ? [h("h3", "", "Counters"), properties(table, ({ group }) => group === "metrics")]
      : [];
  }

  /** @param {Span} range */
  range(range) {
    const { app } = this;
    const { about } = this.page.model;
    const params = { name: "summary", ...range };
    const totals = h("div", "stack");
    const analyse = button("Analyse this range", () => address.go({ page: "analysis", scope: "range" }));
    const title = h(
      "header",
      "",
      h("h2", "", [about.name, format.duration(range.to - range.from)].filter(Boolean).join(": ")),
      h(
        "span",
        "hint",
        `${format.moment(range.from)} to ${format.moment(range.to)}; events that start in it`,
      ),
      app.source.live && analyse,
    );
    if (app.source.live)
      loadInto(totals, async (signal) => {
        const report = await app.view(params, signal);
        const tables = app.tables(
          { ...report, tables: report.tables.filter(({ key }) => TOTALS.includes(key)) },
          params,
        );
        return tables.length ? tables : [h("p", "hint", "Nothing starts in this range.")];
      });
    return h("section", "range", title, about.note && h("p", "note", about.note), totals);
  }
}
