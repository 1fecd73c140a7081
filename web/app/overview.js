// The first page: the main figures, the ranked findings, and the summary's tables.

import { heldBars, kindBars } from "../charts/shares.js";
import { button, fill, h, loadInto } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { records } from "../lib/records.js";
import { notes } from "./app.js";
import { isOnTracing, opening } from "./outline.js";

/** @param {import("./app.js").App} app @param {Fields} finding */
function findingCard(app, finding) {
  const { rank, saving_ns, share, steps, file, line, subject } = finding;
  const follow = app.evidenceLink(finding);
  const saving = saving_ns === null ? "" : format.duration(Math.trunc(saving_ns / (steps ?? 1)));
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
        app.ranks.size > 1 &&
          h(
            "span",
            "hint",
            finding.processes > 1 ? `${finding.processes} processes` : app.nameOfProcess(finding.pid),
          ),
      ),
      subject && h("code", { className: "hint subject", title: subject }, `in ${finding.short_subject}`),
      h("p", { title: `This rule looks for ${finding.threshold}` }, finding.evidence),
      h("p", "advice", finding.advice),
      finding.command && h("code", "", finding.command),
    ),
    saving &&
      h(
        "div",
        "saving",
        h("span", "hint", finding.estimated ? "could save about" : "could save"),
        h("b", "", `${saving} ${steps ? "a step" : "in all"}`),
        share !== null && h("span", "hint", format.share(share)),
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
    const workers = records(report, "processes").filter((row) => row.timed || row.untimed || row.counted);
    this.app.ranks = new Map(workers.map(({ pid, rank }) => [pid, rank]));
    const others = {
      ...report,
      notes: report.notes.filter((note) => note.level !== "warning" && !isOnTracing(note)),
    };
    const warnings = { ...report, notes: report.notes.filter(({ level }) => level === "warning") };
    const gpus = [...new Set(records(report, "devices").map(({ name }) => name))].filter(Boolean).join(", ");
    fill(this.tables, ...this.app.tables(report, params), ...notes(others));
    const title = h("div", "", h("h1", "", this.app.info.title), h("p", "hint", gpus));
    return [title, ...notes(warnings), ...opening(this.app, report)];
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
