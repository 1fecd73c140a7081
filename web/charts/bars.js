// The pieces that the bar charts share.

import { button, fill, h } from "../lib/dom.js";
import { shortName } from "../lib/records.js";

/** @typedef {{share: number, color: string, title: string}} Part */

/** One bar of several parts, left to right. @param {Part[]} parts */
export function stackedBar(parts) {
  const part = (/** @type {Part} */ { share, color, title }) =>
    h("span", { title, style: { width: `${100 * share}%`, background: `var(--${color})` } });
  return h("div", "stacked", ...parts.map(part));
}

/** @param {[string, string][]} entries Each a label and a colour. */
export function legend(entries) {
  const entry = (/** @type {string[]} */ [label, color]) =>
    h("span", "", h("i", { style: { background: `var(--${color})` } }), label);
  return h("div", "legend hint", ...entries.map(entry));
}

/** A row's name, which leads to the timeline. @param {Fields} row @param {import("../app/app.js").App} app */
export function nameButton(row, app) {
  return button(shortName(row), () => app.link(row)?.(), { className: "name", title: row.name });
}

/** Draws the first kernel, with a menu for the others. @param {Fields[]} kernels @param {(kernel: Fields) => Node} draw */
export function kernelChooser(kernels, draw) {
  if (!kernels.length) return null;
  const drawing = h("div", "", draw(kernels[0]));
  const menu = h("select", { ariaLabel: "Kernel" }, ...kernels.map((row) => h("option", "", shortName(row))));
  menu.onchange = () => fill(drawing, draw(kernels[menu.selectedIndex]));
  return h("div", "stack", kernels.length > 1 && h("div", "", menu), drawing);
}
