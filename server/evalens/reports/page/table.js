/** One suite's cells, counted, filtered and paged. Hosts answer `summary` and `rows` from it; it needs no DOM. */

/** @import { Cell, Filter, Key, Overview, Page, Row, Summary } from "./types" */
import { noCounts, STATES } from "./words.js";

export class Table {
  /** By case, then by target. @type {Map<string, Map<string, Cell>>} */
  #cases = new Map();

  /** @param {Cell} cell */
  put(cell) {
    const cells = this.#cases.get(cell.case) ?? /** @type {Map<string, Cell>} */ (new Map());
    this.#cases.set(cell.case, cells.set(cell.target, cell));
  }

  /** @param {Key} key */
  remove(key) {
    const cells = this.#cases.get(key.case);
    if (cells?.delete(key.target) && !cells.size) this.#cases.delete(key.case);
  }

  /** @param {string} caseId */
  cellsOf(caseId) {
    return [...(this.#cases.get(caseId)?.values() ?? [])];
  }

  /** Each case's cells. */
  *cases() {
    for (const cells of this.#cases.values()) yield [...cells.values()];
  }

  /** How many cases have cells. */
  get size() {
    return this.#cases.size;
  }

  /** Where a case, or its first row, is among the unfiltered rows. @param {Overview} overview @param {string} caseId */
  indexOf({ cases }, caseId) {
    return cases.findIndex((id) => id === caseId || this.cellsOf(id)[0]?.parent === caseId);
  }

  /** @param {Overview} overview @returns {Summary} */
  summary(overview) {
    /** @type {Summary["targets"]} */
    const targets = overview.targets.map((name) => ({ name, counts: noCounts(), costUsd: null }));
    const groups = { ...noCounts(), differing: 0, regressed: 0 };
    const tags = /** @type {Set<string>} */ (new Set());
    for (const row of this.#rows(overview)) {
      for (const group of groupsOf(row)) groups[group] += 1;
      targets.forEach((target, column) => {
        const cell = row.cells[column];
        if (!cell) return;
        target.counts[STATES[cell.state].group] += 1;
        if (cell.costUsd !== null) target.costUsd = (target.costUsd ?? 0) + cell.costUsd;
        for (const tag of cell.tags) tags.add(tag);
      });
    }
    const { cases, total, metrics } = overview;
    return { targets, cases: cases.length, total, groups, tags: [...tags].sort(), metrics };
  }

  /** @param {Overview} overview @param {Filter} filter @returns {Page} */
  page(overview, filter, first = 0, count = Infinity) {
    const text = filter.text.trim().toLowerCase();
    const rows = this.#rows(overview).filter(
      (row) =>
        (filter.group === null || groupsOf(row).has(filter.group)) &&
        row.cells.some((cell) => cell && (filter.tag === null || cell.tags.includes(filter.tag))) &&
        row.cells.some((cell) => cell && (!text || mentions(cell, text))),
    );
    return { total: rows.length, rows: rows.slice(first, first + count) };
  }

  /** @param {Overview} overview @returns {Row[]} */
  #rows({ cases, targets }) {
    return cases.map((id) => ({ case: id, cells: targets.map((target) => this.#cases.get(id)?.get(target) ?? null) }));
  }
}

/** A row has passed if it has on each of its targets, and is in any other group that a cell is in. @param {Row} row */
function groupsOf(row) {
  /** @type {Set<NonNullable<Filter["group"]>>} */
  const groups = new Set(row.cells.flatMap((cell) => (cell ? [STATES[cell.state].group] : [])));
  if (groups.has("passed") && groups.has("failed")) groups.add("differing");
  if (row.cells.some((cell) => cell?.regression)) groups.add("regressed");
  const cells = row.cells.filter((cell) => cell !== null);
  const isWhole = cells.length >= (cells[0]?.targets ?? row.cells.length);
  if (!isWhole || cells.some(({ state }) => state !== "passed")) groups.delete("passed");
  return groups;
}

/** @param {Cell} cell @param {string} text */
function mentions(cell, text) {
  const fields = [cell.case, cell.input, cell.preview, cell.note, ...cell.failures.map(({ message }) => message)];
  return fields.some((field) => field?.toLowerCase().includes(text));
}
