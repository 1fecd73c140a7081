// Draws any table: sortable, in pages, with more rows fetched as they are needed.

import { button, fill, h, loadInto } from "./dom.js";
import * as format from "./format.js";
import { fieldsOf } from "./records.js";

const PAGE_ROWS = 25;

/**
 * @typedef {object} TableOptions
 * @property {(params: Params, signal: AbortSignal) => Promise<Table>} [fetch] Other rows, or another order.
 * @property {(row: Fields, table: Table) => (() => void) | null} [link] What a click on a row does.
 * @property {(row: Fields) => boolean} [isSelected]
 * @property {string} [csv] The address of the whole table.
 * @property {number} [pageRows]
 * @property {string[]} [alsoShown] Keys of columns that the terminal leaves out.
 */

/** Unknown cells go last in either order. @param {Cell} a @param {Cell} b @param {number} direction */
function compare(a, b, direction) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  return a < b ? -direction : a > b ? direction : 0;
}

export class TableView {
  element = h("section", "table");
  body = h("div", "table-body");
  /** The column that it is sorted by; -1 for the view's own order. */
  sort = -1;
  descending = false;
  first = 0;
  allColumns = false;

  /** @param {Table} table @param {TableOptions} [options] */
  constructor(table, options = {}) {
    this.table = table;
    this.options = options;
    this.pageRows = options.pageRows ?? (table.screen_rows || PAGE_ROWS);
    this.element.dataset.table = table.key;
    this.draw();
  }

  get isWhole() {
    return this.table.rows.length === this.table.total || !this.options.fetch;
  }

  /** @param {number} first @param {boolean} [reordered] */
  turnTo(first, reordered = false) {
    const { table, sort } = this;
    const end = Math.min(first + this.pageRows, table.total ?? Infinity);
    const loaded = !reordered && first >= table.offset && end <= table.offset + table.rows.length;
    this.first = first;
    if (this.isWhole && reordered)
      table.rows.sort((a, b) => compare(a[sort], b[sort], this.descending ? -1 : 1));
    if (this.isWhole || loaded) return this.draw();
    const params = { offset: first, sort: table.columns[sort]?.key, order: this.descending ? "down" : "up" };
    loadInto(this.body, async (signal) => {
      this.table = (await this.options.fetch?.(params, signal)) ?? table;
      this.draw();
      return [...this.body.children];
    });
  }

  /** @param {number} column */
  sortBy(column) {
    const largestFirst = !["text", "time", "id"].includes(this.table.columns[column].unit);
    this.descending = this.sort === column ? !this.descending : largestFirst;
    this.sort = column;
    this.turnTo(0, true);
  }

  /** Turns to the selected row; false if it is not among those loaded. */
  showSelected() {
    const { table } = this;
    const at = table.rows.findIndex((row) => this.options.isSelected?.(fieldsOf(table, row)));
    if (at >= 0) this.first = table.offset + at - (at % this.pageRows);
    this.draw();
    this.body.querySelector(".selected")?.scrollIntoView({ block: "nearest" });
    return at >= 0;
  }

  /** @param {number} index */
  heading(index) {
    const { title, unit } = this.table.columns[index];
    const ariaSort = index !== this.sort ? null : this.descending ? "descending" : "ascending";
    return h(
      "th",
      { className: unit, ariaSort },
      button(title, () => this.sortBy(index)),
    );
  }

  /** @param {Cell[]} row @param {number[]} shown */
  row(row, shown) {
    const fields = fieldsOf(this.table, row);
    const follow = this.options.link?.(fields, this.table);
    const estimate = format.ESTIMATE_KEYS.find((key) => key in fields);
    const cells = shown.map((index) => {
      const { key, unit } = this.table.columns[index];
      const value = row[index];
      const exact = (key === "short_name" && fields.name) || (value ?? "unknown");
      const cell = h("td", { className: value === null ? `${unit} unknown` : unit, title: String(exact) });
      if (unit === "share" && typeof value === "number") cell.style.setProperty("--share", `${100 * value}%`);
      cell.append(format.cell(value, unit));
      const mark = key === estimate && format.mark(fields[key], fields);
      if (mark) cell.append(h("span", "hint", mark));
      return cell;
    });
    const element = h("tr", this.options.isSelected?.(fields) ? "selected" : "", ...cells);
    if (!follow) return element;
    element.classList.add("link");
    element.tabIndex = 0;
    element.onclick = () => getSelection()?.isCollapsed !== false && follow();
    element.onkeydown = (event) => void (event.key === "Enter" && follow());
    return element;
  }

  /** @param {number} shown */
  pager(shown) {
    const { first, pageRows, table } = this;
    const reachable = this.isWhole ? table.rows.length : (table.total ?? Infinity);
    if (!first && shown === table.total) return null;
    const total = table.total === null ? "many" : format.count(table.total);
    return h(
      "span",
      "pager",
      `${format.count(first + 1)}–${format.count(first + shown)} of ${total}`,
      button("‹", () => this.turnTo(Math.max(first - pageRows, 0)), {
        disabled: !first,
        ariaLabel: "Previous rows",
      }),
      button("›", () => this.turnTo(first + pageRows), {
        disabled: first + shown >= reachable,
        ariaLabel: "Next rows",
      }),
    );
  }

  draw() {
    const { table, options } = this;
    const rows = table.rows.slice(this.first - table.offset, this.first - table.offset + this.pageRows);
    const hasValue = (/** @type {number} */ i) => !rows.length || table.rows.some((row) => row[i] !== null);
    const isUsual = (/** @type {Column} */ { extra, key }) => !extra || options.alsoShown?.includes(key);
    const usual = table.columns.flatMap((column, i) => (isUsual(column) && hasValue(i) ? [i] : []));
    const shown = this.allColumns ? [...table.columns.keys()] : usual;
    const toggleColumns = () => {
      this.allColumns = !this.allColumns;
      this.draw();
    };
    const head = h("thead", "", h("tr", "", ...shown.map((index) => this.heading(index))));
    fill(this.body, h("table", "", head, h("tbody", "", ...rows.map((row) => this.row(row, shown)))));
    const header = h(
      "header",
      "",
      h("h2", "", table.title || format.counted(table.rows.length, "row")),
      this.pager(rows.length),
      usual.length < table.columns.length &&
        button("All columns", toggleColumns, { ariaPressed: String(this.allColumns) }),
      options.csv && h("a", { className: "button", href: options.csv, download: `${table.key}.csv` }, "CSV"),
    );
    fill(this.element, header, this.body);
  }
}
