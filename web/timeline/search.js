// Finds events by name, and steps through them in time.

import { button, fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";

export class Search {
  input = h("input", {
    type: "search",
    placeholder: "Search names  /",
    ariaLabel: "Search",
    spellcheck: false,
  });
  count = h("span", "hint matches");

  /** @param {import("./page.js").TimelinePage} page */
  constructor(page) {
    this.page = page;
    const step = (/** @type {boolean} */ back) => page.attempt(this.step(back));
    this.input.oninput = () => {
      page.model.search = this.input.value;
      page.changed();
      page.attempt(this.show());
    };
    this.input.onkeydown = (event) => {
      if (event.key === "Enter") step(event.shiftKey);
      if (event.key === "Escape") this.input.blur();
    };
    const previous = button("‹", () => step(true), { ariaLabel: "Previous match" });
    const next = button("›", () => step(false), { ariaLabel: "Next match" });
    this.element = h("div", "search", this.input, previous, next, this.count);
  }

  /** @param {Params} params @returns {Promise<Found>} */
  find(params) {
    return this.page.app.source.get("find", params);
  }

  async show() {
    const { search } = this.page.model;
    this.input.value = search;
    const matches = search && (await this.find({ search })).matches;
    if (search === this.page.model.search)
      fill(this.count, matches !== "" && format.counted(matches, "event"));
  }

  /** Goes round at either end. @param {boolean} back */
  async step(back) {
    const { model } = this.page;
    if (!model.search) return;
    const side = back ? "before" : "after";
    const here = model.selected?.places[0].start_ns ?? Math.round(back ? model.to + 1 : model.from - 1);
    const found = await this.find({ search: model.search, [side]: here });
    const { place } = found.place
      ? found
      : await this.find({ search: model.search, [side]: back ? model.duration + 1 : -1 });
    if (place) await this.page.goTo(place);
  }

  /** Goes to the first event of exactly this name, past start-up if there is one. @param {string} name */
  async goToName(name) {
    const steady = await this.find({ name, after: (this.page.model.opening?.from ?? 0) - 1 });
    const { place } = steady.place ? steady : await this.find({ name, after: -1 });
    if (!place) throw new Error(`Not on the timeline, which has only what was timed: ${name}`);
    await this.page.goTo(place);
  }
}
