// The column of row names, with their folds and pins.

import { button, h } from "../lib/dom.js";

const LEAST_SHARED = 16;

/** @param {Set<string>} set @param {string} key */
export const flip = (set, key) => set.delete(key) || set.add(key);

/** What a name shares with another gives way first. @param {import("./rows.js").Placed} row */
function nameOf({ label, shared = 0 }) {
  if (shared < LEAST_SHARED) return h("span", "name", label);
  return h("span", "name split", h("span", "", label.slice(0, shared)), h("span", "", label.slice(shared)));
}

/**
 * @param {import("./rows.js").Placed} row @param {import("./model.js").Model} model
 * @param {() => void} rearranged
 */
export function rowLabel(row, model, rearranged) {
  const toggle = (/** @type {Set<string>} */ set) => () => {
    flip(set, row.key);
    rearranged();
  };
  const text = [nameOf(row), row.detail && h("span", "detail", row.detail)];
  const props = {
    className: `row-label depth${Math.min(row.depth, 3)}${row.pinned && !row.sticky ? " pinned" : ""}`,
    title: [row.label, row.more ?? row.detail].filter(Boolean).join("\n"),
    style: { top: `${row.top}px`, height: `${row.height}px` },
  };
  if (row.children)
    return h("button", { ...props, ariaExpanded: String(row.open), onclick: toggle(model.flipped) }, ...text);
  const action = row.pinned ? "Unpin" : "Pin";
  const pin = button("", toggle(model.pins), {
    className: "pin",
    title: action,
    ariaLabel: `${action} ${row.label}`,
  });
  return h("div", props, ...text, row.track && !row.sticky && pin);
}
