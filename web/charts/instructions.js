// A kernel's source beside its machine code. Choosing a line or an instruction marks its like on the other side.

import { button, fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { greatest, records } from "../lib/records.js";
import { kernelChooser, legend, stackedBar } from "./bars.js";

const CONTEXT_LINES = 3;
/** Of a longer kernel, those around the chosen one are drawn. */
const MOST_INSTRUCTIONS = 2000;

/** @param {Fields} row */
const placeOf = (row) => (row.file ? `${row.file}:${row.line}` : "");

/** @param {Fields} row */
function details(row) {
  const against = (/** @type {string} */ key, /** @type {string} */ unit) =>
    row[key] && `${format.count(row[key])} ${unit}, and at best ${format.cell(row[`ideal_${key}`], "count")}`;
  return [
    row.trouble,
    row.executed !== null && `executed ${format.counted(row.executed, "time")}`,
    row.active_lanes !== null && `${format.share(row.active_lanes)} of lanes active`,
    against("sectors", "sectors"),
    against("wavefronts", "wavefronts"),
    row.top_stalls && `waiting for ${row.top_stalls}`,
    row.inlining,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The bar and the share of a row's samples. @param {Fields | undefined} row @param {number} most */
function figures(row, most) {
  const share = row?.share ?? 0;
  return [
    stackedBar([{ share: share / most, color: row?.trouble ? "danger" : "busy", title: "Stall samples" }]),
    h("span", "figure", share ? format.share(share) : ""),
  ];
}

class Listing {
  source = h("div", { className: "code", ariaLabel: "Source" });
  machine = h("div", { className: "code", ariaLabel: "Machine code" });
  caption = h("p", { className: "hint", role: "status" });
  first = -1;

  /** @param {Fields[]} lines @param {Fields[]} instructions @param {Fields[]} texts */
  constructor(lines, instructions, texts) {
    this.instructions = instructions;
    const textOf = new Map(texts.map((row) => [placeOf(row), row.text]));
    const most = greatest(lines.map((row) => row.share ?? 0)) || 1;
    for (const file of new Set(lines.map((row) => row.file))) {
      const own = new Map(lines.filter((row) => row.file === file).map((row) => [row.line, row]));
      const near = [...own.keys()].flatMap((line) =>
        Array.from({ length: 2 * CONTEXT_LINES + 1 }, (_, i) => line + i - CONTEXT_LINES),
      );
      const shown = [...new Set(near)]
        .filter((line) => own.has(line) || textOf.has(placeOf({ file, line })))
        .sort((a, b) => a - b);
      this.source.append(
        h("h3", { title: file }, file.split("/").pop()),
        ...shown.flatMap((line, i) => [
          ...(i && line > shown[i - 1] + 1 ? [h("hr")] : []),
          this.row(own.get(line), most, String(line), textOf.get(placeOf({ file, line })), this.machine),
        ]),
      );
    }
    if (!lines.length) this.source.append(h("p", "hint", "This kernel has no source lines."));
    this.element = h("div", "stack", h("div", "beside", this.source, this.machine), this.caption);
    this.drawInstructions(0);
    if (lines.length) this.choose(lines[0], [this.source, this.machine]);
  }

  /**
   * @param {Fields | undefined} row @param {number} most @param {string} number @param {string | null} text
   * @param {HTMLElement} other The pane that follows when it is chosen.
   */
  row(row, most, number, text, other) {
    const element = button("", () => row && this.choose(row, [other]), {
      disabled: !row,
      className: row?.trouble ? "troubled" : "",
      title: text ?? "",
      data: { place: row ? placeOf(row) : "" },
    });
    fill(element, ...figures(row, most), h("code", "hint figure", number), h("code", "", text));
    return element;
  }

  /** @param {number} needed The index of one that must be among them. */
  drawInstructions(needed) {
    if (this.first >= 0 && needed >= this.first && needed < this.first + MOST_INSTRUCTIONS) return;
    this.first = Math.max(needed - MOST_INSTRUCTIONS / 2, 0);
    const part = this.instructions.slice(this.first, this.first + MOST_INSTRUCTIONS);
    const most = greatest(this.instructions.map((row) => row.share ?? 0)) || 1;
    const rest = this.instructions.length - part.length;
    fill(
      this.machine,
      h("h3", "", rest ? `Machine code; ${format.count(rest)} more in the table below` : "Machine code"),
      ...part.map((row) => this.row(row, most, row.shown_offset, row.text, this.source)),
    );
  }

  /** @param {Fields} row @param {HTMLElement[]} panes To be scrolled to it. */
  choose(row, panes) {
    const place = placeOf(row);
    if (panes.includes(this.machine))
      this.drawInstructions(
        Math.max(
          this.instructions.findIndex((each) => placeOf(each) === place),
          0,
        ),
      );
    for (const element of this.element.querySelectorAll("button"))
      element.ariaPressed = String(place !== "" && element.dataset.place === place);
    fill(this.caption, details(row));
    requestAnimationFrame(() => {
      for (const pane of panes) {
        const chosen =
          pane.querySelector('.troubled[aria-pressed="true"]') ?? pane.querySelector('[aria-pressed="true"]');
        if (chosen instanceof HTMLElement) pane.scrollTop = chosen.offsetTop - pane.clientHeight / 3;
      }
    });
  }
}

/** @type {import("../app/analysis.js").Drawing} */
export function sourceAndCode(report) {
  const kernels = records(report, "kernels");
  const [lines, instructions, texts] = ["kernel_lines", "instructions", "text"].map((key) =>
    records(report, key),
  );
  const key = legend([
    ["Stall samples", "busy"],
    ["The same, where something is wasted", "danger"],
  ]);
  return kernelChooser(kernels, ({ kernel }) => {
    const own = (/** @type {Fields[]} */ rows) => rows.filter((row) => row.kernel === kernel);
    return h("section", "card", key, new Listing(own(lines), own(instructions), texts).element);
  });
}
