// How long the events of one name took, with one of them marked.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { greatest, sum } from "../lib/records.js";

/** @param {Fields[]} bins Each with low_ns, high_ns and events. @param {number} marked @param {string} noun */
export function histogram(bins, marked, noun) {
  if (!bins.length) return [];
  const most = greatest(bins.map((bin) => bin.events));
  const bar = (/** @type {Fields} */ { low_ns, high_ns, events }) =>
    h("div", {
      className: marked >= low_ns && marked <= high_ns ? "marked" : "",
      title: `${format.duration(low_ns)} to ${format.duration(high_ns)}: ${format.count(events)}`,
      style: { height: events ? `max(2px, ${(100 * events) / most}%)` : "0" },
    });
  const ends = [bins[0].low_ns, bins[bins.length - 1].high_ns].map((ns) =>
    h("span", "", format.duration(ns)),
  );
  return [
    h("h3", "", `Durations of ${format.counted(sum(bins, "events"), noun)} of this name`),
    h("div", "histogram", ...bins.map(bar)),
    h("div", "ends hint", ...ends),
  ];
}
