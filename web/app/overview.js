// The first page: the main figures, the ranked findings, and the summary's tables.

import { heldBars, kindBars } from "../charts/shares.js";
import { button, fill, h, loadInto } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { records, sum, tableOf } from "../lib/records.js";
import { notes } from "./app.js";

/** @param {string} label @param {string} value @param {string} detail */
const tile = (label, value, detail) =>
  h("div", "card tile", h("h3", "", label), h("b", "", value), h("span", "hint", detail));

/** @param {Tables} summary @param {string} key */
function totalTime(summary, key) {
  const rows = records(summary, key);
  if (rows.length && rows.every((row) => row.total_ns === null)) return "–";
  return `${rows.length === tableOf(summary, key)?.total ? "" : "over "}${format.duration(sum(rows, "total_ns"))}`;
}

/** @param {Tables} summary @param {Info} info */
function tiles(summary, info) {
  const [kernels, copies, devices] = ["kernels", "copies", "devices"].map((key) => records(summary, key));
  const [busy, span] = [sum(devices, "busy_ns"), sum(devices, "span_ns")];
  const processes = `${format.count(info.processes)} ${info.processes === 1 ? "process" : "processes"}`;
  return h(
    "div",
    "tiles",
    tile(
      "Recorded",
      format.duration(info.duration_ns),
      `${format.counted(info.events, "event")}, ${processes}`,
    ),
    tile("GPU busy", span ? format.share(busy / span) : "–", "of the time from first to last work"),
    tile("Kernel time", totalTime(summary, "kernels"), `${format.count(sum(kernels, "calls"))} launched`),
    tile("Copy time", totalTime(summary, "copies"), `${format.bytes(sum(copies, "bytes"))} moved`),
  );
}

/** @param {import("./app.js").App} app @param {Fields} finding */
function evidenceLink(app, finding) {
  const follow = app.link(finding);
  if (!follow) return null;
  return () => {
    app.caption = finding.title;
    follow();
  };
}

/** @param {import("./app.js").App} app @param {Fields} finding */
function findingCard(app, finding) {
  const { rank, saving_ns, share, file, line } = finding;
  const follow = evidenceLink(app, finding);
  const saving = saving_ns === null ? "" : format.duration(saving_ns);
  return h(
    "li",
    "finding",
    h("span", "rank", rank === null ? "·" : String(rank)),
    h(
      "div",
      "grow",
      h(
        "header",
        "",
        follow
          ? button(finding.title, follow, { title: "Show it on the timeline" })
          : h("b", "", finding.title),
        file && h("code", { className: "hint", title: file }, `${file.split("/").pop()}:${line}`),
      ),
      h("p", { title: `Reported for: ${finding.threshold}` }, finding.evidence),
      h("p", "advice", finding.advice),
      finding.command && h("code", "", finding.command),
    ),
    saving &&
      h(
        "div",
        "saving",
        h("b", "", saving),
        h("span", "hint", share === null ? "to save" : `${format.share(share)} to save`),
      ),
  );
}

export class OverviewPage {
  top = h("div", "stack");
  findings = h("div", "stack");
  shares = h("div", "cards");
  tables = h("div", "stack");
  element = h("div", "page overview", h("div", "stack", this.top, this.findings, this.shares, this.tables));
  generation = 0;
  sharesGeneration = 0;
  loading = false;

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  /** A profile that grows faster than it can be summed is caught up with afterwards. */
  async show() {
    const { generation, indexed } = this.app.info;
    const sharesDue = this.sharesGeneration !== generation && (indexed > 0 || !this.app.isLarge);
    if (this.loading || (this.generation === generation && !sharesDue)) return;
    this.loading = true;
    if (this.generation !== generation) {
      this.generation = generation;
      await loadInto(this.top, () => this.summary());
      if (this.app.isLarge) fill(this.findings, this.offer());
      else await this.explain();
    }
    if (sharesDue) {
      this.sharesGeneration = generation;
      await loadInto(this.shares, (signal) => this.kindsAndMemory(signal));
    }
    this.loading = false;
    if (this.element.isConnected) this.show();
  }

  /** These read the events again, so in a large profile they let the timeline's index go first. @param {AbortSignal} signal */
  async kindsAndMemory(signal) {
    const kinds = await this.app.view({ name: "kinds" }, signal);
    return [kindBars(kinds), heldBars(await this.app.view({ name: "memory" }, signal))];
  }

  async summary() {
    const params = { name: "summary", limit: 5000 };
    const report = await this.app.view(params);
    const others = { ...report, notes: report.notes.filter(({ level }) => level !== "warning") };
    const warnings = { ...report, notes: report.notes.filter(({ level }) => level === "warning") };
    const gpus = [...new Set(records(report, "devices").map(({ name }) => name))].filter(Boolean).join(", ");
    fill(this.tables, ...this.app.tables(report, params), ...notes(others));
    const title = h("div", "", h("h1", "", this.app.info.title), h("p", "hint", gpus));
    return [title, ...notes(warnings), tiles(report, this.app.info)];
  }

  offer() {
    const text = h("span", "hint grow", "Finding what to change takes a while in a profile of this size.");
    return h(
      "section",
      "card",
      h(
        "header",
        "",
        h("h2", "", "Findings"),
        text,
        button("Explain", () => this.explain()),
      ),
    );
  }

  explain() {
    return loadInto(this.findings, async (signal) => {
      const report = await this.app.view({ name: "findings" }, signal);
      const cards = records(report, "findings").map((finding) => findingCard(this.app, finding));
      const none = h("p", "hint", report.notes[0]?.text ?? "Nothing stands out.");
      return [
        h("section", "card findings", h("h2", "", "Findings"), cards.length ? h("ol", "", ...cards) : none),
      ];
    });
  }
}
