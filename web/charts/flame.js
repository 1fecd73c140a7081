// GPU time by stack: each bar is as wide as the time of the work under it. A click widens a bar.

import { button, fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { records, sum, together } from "../lib/records.js";
import { hueOf } from "../lib/theme.js";

const ROW_HEIGHT = 19;
const LEAST_SHARE = 0.001;
/** @type {Record<string, string>} */
const COLORS = { native: "api", copy: "copy", memset: "memset", replay: "busy", all: "api" };
const WORK = ["kernel", "copy", "memset"];

/** @type {import("../app/analysis.js").Drawing} */
export function flameGraph(report, app) {
  const rows = records(report, "stacks");
  if (!rows.length) return null;
  /** @type {Fields} */
  const root = { id: null, name: "All GPU work", kind: "all", children: [] };
  const nodes = new Map([root, ...rows].map((node) => [node.id, Object.assign(node, { children: [] })]));
  for (const row of rows) /** @type {Fields} */ (nodes.get(row.parent))?.children.push(row);
  Object.assign(root, together(root.children, "gpu_ns"), { calls: sum(root.children, "calls") });
  const chart = h("div", "flame");

  /** @param {Fields} focus */
  function draw(focus) {
    /** @type {HTMLElement[]} */
    const bars = [];
    let deepest = 0;
    /** @param {Fields} node @param {number} depth @param {number} left @param {number} width */
    const bar = (node, depth, left, width) => {
      const figures = `${format.figure(node, "gpu_ns")}, ${format.share(node.gpu_ns / (root.gpu_ns || 1))}, ${format.counted(node.calls, "operation")}`;
      const style = { top: `${depth * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` };
      const background = `var(--${COLORS[node.kind] ?? hueOf(node.name)})`;
      const act = (WORK.includes(node.kind) && app.link({ name: node.name })) || (() => draw(node));
      const title = [node.name, node.source, figures].filter(Boolean).join("\n");
      bars.push(button(width > 0.02 ? node.name : "", act, { title, style: { ...style, background } }));
      deepest = Math.max(deepest, depth);
    };
    /** @param {Fields} node @param {number} depth @param {number} left */
    const below = (node, depth, left) => {
      for (const child of node.children) {
        const width = child.gpu_ns / focus.gpu_ns;
        if (width >= LEAST_SHARE) {
          bar(child, depth, left, width);
          below(child, depth + 1, left);
        }
        left += width;
      }
    };
    const path = [focus];
    while (path[0] !== root) path.unshift(nodes.get(path[0].parent) ?? root);
    for (const [depth, node] of path.entries()) bar(node, depth, 0, 1);
    below(focus, path.length, 0);
    chart.style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
    fill(chart, ...bars);
  }

  draw(root);
  return h(
    "section",
    "card",
    chart,
    h("p", "hint", "Click a range or a function to widen it, or a kernel to see it on the timeline."),
  );
}
