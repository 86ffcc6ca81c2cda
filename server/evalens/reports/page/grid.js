/** The grid of cases by targets. Only the rows near the screen exist, and are asked of the host as they are needed. */

/** @import { Cell, Page, Row, Summary } from "./types" */
import { bar, fill, h, icon, oneAtATime, verdict } from "./dom.js";
import { duration, facts, GROUPS, money, number, plural, STATES } from "./words.js";

const ROW_HEIGHT = 48;
const SPARE_ROWS = 20;

/**
 * @typedef {object} GridOwner
 * @property {(first: number, count: number) => Promise<Page>} rows
 * @property {(cell: Cell | null) => void} onSelect
 * @property {(cell: Cell) => void} onOpen
 * @property {(error: unknown) => void} onError
 */

export class Grid {
  #head = h("div", { class: "row head", role: "row", "aria-rowindex": "1" });
  #rows = h("div", { class: "rows", role: "rowgroup" });
  #body = h("div", "body", this.#rows);
  element = h("div", { class: "grid", role: "grid", tabindex: "0", "aria-label": "Results" }, this.#head, this.#body);

  #owner;
  #columns = 0;
  /** @type {Page & { first: number }} */
  #page = { first: 0, total: 0, rows: [] };
  /** The selection. It has no case until its row has loaded. @type {{ row: number, case?: string } | null} */
  #cursor = null;
  #column = 0;

  /** @param {GridOwner} owner */
  constructor(owner) {
    this.#owner = owner;
    this.load = oneAtATime(() => this.#load(), owner.onError);
    this.element.style.setProperty("--row-height", `${String(ROW_HEIGHT)}px`);
    this.element.addEventListener("scroll", this.load, { passive: true });
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => {
      this.#reveal();
      this.load();
    }).observe(this.element);
  }

  /** @param {Summary} summary */
  setHead({ targets, cases }) {
    this.#columns = targets.length;
    this.#column = Math.max(0, Math.min(this.#column, targets.length - 1));
    this.element.style.setProperty("--targets", String(targets.length));
    fill(this.#head, h("div", { role: "columnheader" }, "Case"), ...targets.map((one) => targetHead(one, cases)));
  }

  /** Starts again from the top, for another suite or filter. */
  reset() {
    this.deselect();
    this.element.scrollTop = 0;
    this.load();
  }

  deselect() {
    this.#cursor = null;
    this.#draw();
    this.#owner.onSelect(null);
  }

  /** @param {number} row @param {number} column */
  select(row, column = this.#column) {
    this.#cursor = { row: Math.max(0, Math.min(row, this.#page.total - 1)) };
    this.#column = Math.max(0, Math.min(column, this.#columns - 1));
    this.#settle();
    this.#reveal();
    this.load();
  }

  /** Selects in rows that may not have loaded yet, as after `reset`. @param {number} row @param {number} [column] */
  async goTo(row, column) {
    await this.#load();
    this.select(row, column);
  }

  async #load() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const count = Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    const page = await this.#owner.rows(first, count);
    const next = { first, ...page };
    if (JSON.stringify(next) === JSON.stringify(this.#page)) return;
    this.#page = next;
    this.#body.style.height = page.total ? `${String(page.total * ROW_HEIGHT)}px` : "";
    this.element.setAttribute("aria-rowcount", String(page.total + 1));
    this.#settle();
  }

  /** Keeps the selection on its case as results arrive above it, and tells the owner what is selected. */
  #settle() {
    const cursor = this.#cursor;
    const { first, rows } = this.#page;
    if (cursor) {
      const index = rows.findIndex((row) => row.case === cursor.case);
      if (index >= 0) cursor.row = first + index;
      const row = rows[cursor.row - first];
      if (row && cursor.case === undefined) {
        cursor.case = row.case;
        this.#owner.onSelect(row.cells[this.#column] ?? null);
      }
    }
    this.#draw();
  }

  #reveal() {
    if (!this.#cursor) return;
    const { element } = this;
    const top = this.#cursor.row * ROW_HEIGHT;
    const room = element.clientHeight - this.#head.offsetHeight - ROW_HEIGHT;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top - room));
    this.#head.children[this.#column + 1]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #draw() {
    const { first, rows, total } = this.#page;
    this.#rows.style.top = `${String(first * ROW_HEIGHT)}px`;
    fill(this.#rows, ...rows.map((row, index) => this.#row(row, first + index)));
    if (!total) fill(this.#rows, h("p", "empty", "No case matches the filter."));
    this.element.setAttribute("aria-activedescendant", this.#rows.querySelector("#selected")?.id ?? "");
  }

  /** @param {Row} row @param {number} index */
  #row(row, index) {
    const input = row.cells.find((cell) => cell?.input)?.input;
    const title = h("div", { role: "rowheader" }, h("div", "line name", row.case), h("div", "line dim", input));
    const cells = row.cells.map((cell, column) => {
      const isSelected = this.#cursor?.case === row.case && this.#column === column;
      const attributes = { role: "gridcell", id: isSelected ? "selected" : "", "aria-selected": String(isSelected) };
      return h("div", { ...attributes, class: cell ? STATES[cell.state].group : "" }, ...cellLines(cell));
    });
    const element = h("div", { class: "row", role: "row", "aria-rowindex": String(index + 2) }, title, ...cells);
    // A click is lost if the row is redrawn while the button is down, so this acts on the press.
    element.addEventListener("mousedown", (event) => {
      const column = cells.findIndex((cell) => event.composedPath().includes(cell));
      event.preventDefault();
      this.element.focus();
      this.select(index, column < 0 ? this.#column : column);
      if (event.detail === 2) this.#open();
    });
    return element;
  }

  #open() {
    const cell = this.#page.rows.find((row) => row.case === this.#cursor?.case)?.cells[this.#column];
    if (cell) this.#owner.onOpen(cell);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const screen = Math.max(1, Math.floor((this.element.clientHeight - this.#head.offsetHeight) / ROW_HEIGHT) - 1);
    /** @type {Record<string, [number, number]>} */
    const steps = {
      ArrowDown: [1, 0],
      ArrowUp: [-1, 0],
      ArrowRight: [0, 1],
      ArrowLeft: [0, -1],
      PageDown: [screen, 0],
      PageUp: [-screen, 0],
      End: [Infinity, 0],
      Home: [-Infinity, 0],
    };
    const step = steps[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey || !this.#page.total) return;
    if (step) this.select((this.#cursor?.row ?? -1) + step[0], this.#column + step[1]);
    else if (event.key === "Enter") this.#open();
    else return;
    event.preventDefault();
  }
}

/** @param {Summary["targets"][number]} target @param {number} cases */
function targetHead({ name, counts, costUsd }, cases) {
  const tally = facts(`${number(counts.passed)} of ${number(cases)} passed`, costUsd !== null && money(costUsd));
  const missing = cases - GROUPS.reduce((sum, [group]) => sum + counts[group], 0);
  return h(
    "div",
    { role: "columnheader", title: name },
    h("div", "line name", name),
    h("div", "line dim", tally),
    bar([...GROUPS.map(([group]) => /** @type {[string, number]} */ ([group, counts[group]])), ["rest", missing]]),
  );
}

/** @param {Cell | null} cell */
function cellLines(cell) {
  if (!cell) return [h("div", "line dim", "not run")];
  const figures = facts(
    cell.attempts > 1 && `${String(cell.passes)} of ${plural(cell.attempts, "attempt")}`,
    cell.preview !== null && duration(cell.seconds),
  );
  const text = cell.preview ?? cell.failures[0]?.message ?? cell.note;
  const mark = cell.regression && h("span", "verdict regressed", icon("regressed"), "regression");
  return [h("div", "line", verdict(cell.state), mark, h("span", "dim figures", figures)), h("div", "line", text)];
}
