/**
 * What each item of the Testing view shows. VS Code gives a parent its children's worst icon, and ranks passed above
 * skipped and not run, so a parent that is only partly checked says so itself. No state of its own would be true:
 * - Skipped is outranked, and queued turns into skipped when its run ends.
 * - A run that is left open says "Tests are running", and has Cancel in place of Run.
 * - Errored counts as a failed test, and Rerun Failed Tests then runs the whole suite.
 * - Invalidating its results leaves it a paler green, and pales its passed cases too.
 */

import * as vscode from "vscode";
import type { Table } from "#page/table.js";
import type { Cell, Counts, Group, State } from "#page/types";
import { facts, noCounts, number, STATES } from "#page/words.js";
import type { TestTree } from "./tree";

// VS Code goes through all of a file's gutter icons to draw each keystroke, and through all of an item's siblings to
// add up each duration. So in a longer list than this, only failures get an icon, and nothing gets a duration.
export const MOST_IN_GUTTER = 1000;
const WORST_FIRST: Group[] = ["error", "failed", "outdated", "skipped", "passed"];

/** An item's results. It is not whole if some of its targets or rows have none, or if its id is not its own. */
export interface Verdict {
  cells: Cell[];
  isWhole: boolean;
}

/** How the rows of one case stand, with one cell in each state that they are in. */
interface Rows {
  counts: Counts;
  samples: Map<State, Cell>;
}

/** One look at a suite's results. It words each item, and finds the verdict of each that has no children. */
export class Review {
  readonly verdicts = new Map<vscode.TestItem, Verdict>();
  private readonly rows = new Map<string, Rows>();
  private failures = 0;

  constructor(
    private readonly tree: TestTree,
    private readonly table: Table,
  ) {
    for (const cells of table.cases()) {
      const parent = cells[0]?.parent;
      if (!parent) continue;
      const rows = this.rows.get(parent) ?? { counts: noCounts(), samples: new Map<State, Cell>() };
      this.rows.set(parent, rows);
      rows.counts[groupOf(cells)]++;
      for (const cell of cells) rows.samples.set(cell.state, cell);
    }
  }

  /** The cases that have results for their rows. */
  parents(): Iterable<string> {
    return this.rows.keys();
  }

  visitSuite(suite: vscode.TestItem): void {
    const counts = noCounts();
    for (const [, item] of suite.children) {
      const own = this.visitCase(item);
      for (const group of WORST_FIRST) counts[group] += own[group];
    }
    this.showParent(suite, counts);
  }

  private visitCase(item: vscode.TestItem): Counts {
    const rows = this.rows.get(item.id);
    const rowCount = this.tree.nodeOf(item).rows;
    if (!rows && !item.canResolveChildren) {
      const group = this.visitLeaf(item);
      return { ...noCounts(), [group]: group === "outdated" ? rowCount || 1 : 1 };
    }
    const counts = rows?.counts ?? noCounts();
    counts.outdated += Math.max(0, rowCount - sum(counts)) + Number(this.tree.isShared(item));
    if (item.canResolveChildren) {
      for (const [, row] of item.children) this.visitLeaf(row);
      this.showParent(item, counts);
    } else {
      // It stands in for rows that are not listed, so its icon is its own.
      this.verdicts.set(item, { cells: [...(rows?.samples.values() ?? [])], isWhole: !counts.outdated });
      describe(item, share(counts));
      this.place(item, counts.failed + counts.error > 0);
    }
    return counts;
  }

  private visitLeaf(item: vscode.TestItem): Group {
    const cells = this.table.cellsOf(item.id);
    const isShared = this.tree.isShared(item);
    const isWhole = hasAllTargets(cells) && !isShared;
    const group = groupOf(cells, isWhole);
    this.verdicts.set(item, { cells, isWhole });
    describe(item, facts(isShared && "duplicate id", leafWords(cells)));
    this.place(item, group === "failed" || group === "error");
    return group;
  }

  /** A parent gets no range: its gutter icon would be that of the last run alone, which one case could turn green. */
  private showParent(item: vscode.TestItem, counts: Counts): void {
    const isWronglyGreen = counts.passed > 0 && counts.outdated > 0 && !counts.failed && !counts.error;
    item.label = (isWronglyGreen ? "$(warning) " : "") + this.tree.labelOf(item);
    describe(item, share(counts));
  }

  /** An item with a range has an icon in the gutter. VS Code cannot take a range away, so one that is there is kept. */
  private place(item: vscode.TestItem, hasFailed: boolean): void {
    const isWanted = !isCrowded(item) || (hasFailed && ++this.failures <= MOST_IN_GUTTER);
    if (!isWanted && !item.range) return;
    const range = this.tree.rangeOf(item);
    // Even an equal range would make VS Code redraw the gutter.
    if (!item.range?.isEqual(range)) item.range = range;
  }
}

/** Only an empty text clears a description, and VS Code sorts the list again for each one that is set. */
function describe(item: vscode.TestItem, words: string): void {
  if (words || item.description) item.description = words;
}

function isCrowded(item: vscode.TestItem): boolean {
  return (item.parent?.children.size ?? 0) > MOST_IN_GUTTER;
}

/** Two verdicts with one signature look the same. */
export function signature({ cells, isWhole }: Verdict): string {
  if (!cells.length) return "";
  const states = cells.map((cell) => [cell.state, ...cell.failures.map(({ message }) => message)].join("\n"));
  return [isWhole, ...states.sort()].join("\0");
}

/** Of the states that one item is given in a run, VS Code keeps the worst, and here skipped is worse than passed. */
export function report(run: vscode.TestRun, item: vscode.TestItem, cell: Cell): void {
  const milliseconds = isCrowded(item) ? undefined : cell.seconds * 1000;
  if (cell.state === "passed") run.passed(item, milliseconds);
  else if (cell.state === "failed") run.failed(item, messagesOf(cell), milliseconds);
  else if (cell.state === "error") run.errored(item, messagesOf(cell), milliseconds);
  else run.skipped(item);
}

/** With no location of its own, a message's badge is on its case. On the assertion it would cover the inlay hint. */
function messagesOf({ failures, note, target, targets }: Cell): vscode.TestMessage[] {
  if (!failures.length) return [new vscode.TestMessage(note)];
  return failures.map(({ message, expected, actual }) => {
    const text = targets && targets > 1 ? `${target}: ${message}` : message;
    const hasDiff = expected !== undefined && actual !== undefined;
    return hasDiff ? vscode.TestMessage.diff(text, expected, actual) : new vscode.TestMessage(text);
  });
}

/** The worst of a case's results. One that is missing counts as out of date. */
function groupOf(cells: Cell[], isWhole = hasAllTargets(cells)): Group {
  const groups = cells.map(({ state }) => STATES[state].group);
  if (!isWhole) groups.push("outdated");
  return WORST_FIRST.find((group) => groups.includes(group)) ?? "outdated";
}

function hasAllTargets(cells: Cell[]): boolean {
  return cells.length >= (cells[0]?.targets ?? 1);
}

/** What VS Code has no icon for, and a row's input. */
function leafWords(cells: Cell[]): string {
  const [first] = cells;
  if (!first) return "";
  const unusual = cells.filter(({ state }) => state === "xfailed" || STATES[state].group === "outdated");
  return facts(
    ...new Set(unusual.map(({ state }) => STATES[state].word)),
    !hasAllTargets(cells) && "not run on every target",
    first.parent && first.input?.slice(0, 80).replace(/\s+/g, " "),
  );
}

/** Where the icon tells all, there are no words. */
function share(counts: Counts): string {
  const total = sum(counts);
  const isMixed = counts.passed < total && counts.outdated < total;
  return isMixed ? `${number(counts.passed)} of ${number(total)} passed` : "";
}

function sum(counts: Counts): number {
  return WORST_FIRST.reduce((total, group) => total + counts[group], 0);
}
