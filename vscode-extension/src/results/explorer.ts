/**
 * The Testing view. Its buttons only ask the server for a run. Every run, wherever it was started, comes back through
 * the mirror and is shown here, so the view and the lenses cannot disagree.
 */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Cell, State } from "#page/types";
import { facts, STATES } from "#page/words.js";
import { log, messageOf } from "../log";
import type { Mirror } from "./mirror";
import type { Changes, Run, Test } from "./protocol";
import { TestTree } from "./tree";

const SYNC_DELAY_MS = 250;
// A larger run logs only the outputs that did not pass.
const MOST_LOGGED = 200;

export class Explorer implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController("evalens", "evalens");
  private readonly profile: vscode.TestRunProfile;
  readonly tree: TestTree;
  private readonly listeners: vscode.Disposable;

  /** The view's own requests, by the ticket that the server gives back. */
  private readonly requests = new Map<string, vscode.TestRunRequest>();
  private readonly runs = new Map<number, { run: vscode.TestRun; total: number; unanswered: Set<vscode.TestItem> }>();
  /** By suite, the cases whose results have changed outside a run. */
  private unsynced = new Map<string, Set<string>>();
  private readonly shown = new WeakMap<vscode.TestItem, string>();
  private timer: NodeJS.Timeout | undefined;
  // Finding an item may wait for the server, and events have to keep their order meanwhile.
  private queue = Promise.resolve();

  constructor(private readonly mirror: Mirror) {
    this.tree = new TestTree(this.controller, mirror, (test) => this.syncSoon(test));
    this.controller.resolveHandler = (item) => this.tree.load(item ?? null);
    this.controller.refreshHandler = () => this.tree.reload();
    const ask = (request: vscode.TestRunRequest) => this.ask(request);
    this.profile = this.controller.createRunProfile("Run", vscode.TestRunProfileKind.Run, ask, true);
    this.listeners = vscode.Disposable.from(
      mirror.onReset(() => this.enqueue(() => this.tree.reload())),
      vscode.window.onDidChangeVisibleTextEditors(() => this.tree.loadVisible()),
      mirror.onTestsChanged((suite) => this.tree.reloadSoon(suite)),
      mirror.onRun((run) => this.enqueue(() => this.showRun(run))),
      mirror.onResults((changes) => this.enqueue(() => this.showResults(changes))),
    );
    this.enqueue(() => this.tree.reload());
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.listeners.dispose();
    this.controller.dispose();
  }

  private enqueue(step: () => Promise<void>): void {
    this.queue = this.queue.then(step).catch((error: unknown) => log.warn(messageOf(error)));
  }

  private async ask(request: vscode.TestRunRequest): Promise<void> {
    await this.tree.load(null);
    const chosen = request.include ?? [...this.controller.items].map(([, item]) => item);
    const [tests, exclude] = [chosen, request.exclude ?? []].map((items) => items.map((one) => this.tree.testOf(one)));
    const ticket = randomUUID();
    this.requests.set(ticket, request);
    try {
      await vscode.commands.executeCommand("evalens.run", { tests, exclude, ticket });
    } finally {
      await this.queue;
      this.requests.delete(ticket);
    }
  }

  private async showRun({ run: number, state, ticket, title, tests, exclude, total, stopped }: Run): Promise<void> {
    if (state === "started") {
      const [chosen, left] = [await this.items(tests), await this.items(exclude)];
      const request = this.requests.get(ticket ?? "") ?? new vscode.TestRunRequest(chosen, left, this.profile);
      // The server's store keeps results, and knows when they have gone stale. VS Code's would not.
      const run = this.controller.createTestRun(request, title, false);
      run.token.onCancellationRequested(() => vscode.commands.executeCommand("evalens.cancel", { run: number }));
      const leaves = await this.leaves(chosen, new Set(left));
      // Which cases a sample will take is not known.
      const unanswered = new Set(leaves.length > total ? [] : leaves);
      unanswered.forEach((item) => (unanswered.size === 1 ? run.started(item) : run.enqueued(item)));
      this.runs.set(number, { run, total, unanswered });
    }
    const shown = this.runs.get(number);
    if (state === "ended" && shown) {
      if (stopped) shown.run.appendOutput(terminalText(stopped));
      shown.run.end();
      this.runs.delete(number);
      // What the run did not reach still has the result that it had.
      for (const item of shown.unanswered) {
        this.shown.delete(item);
        this.syncSoon(this.tree.testOf(item));
      }
    }
  }

  private async items(tests: Test[]): Promise<vscode.TestItem[]> {
    return (await Promise.all(tests.map((test) => this.tree.find(test)))).filter((item) => item !== undefined);
  }

  private async leaves(items: vscode.TestItem[], excluded: Set<vscode.TestItem>): Promise<vscode.TestItem[]> {
    const found = items.map(async (item) => {
      if (excluded.has(item)) return [];
      if (!item.canResolveChildren) return [item];
      await this.tree.load(item);
      return this.leaves([...item.children].map(([, child]) => child), excluded);
    });
    return (await Promise.all(found)).flat();
  }

  private async showResults({ run: number, cells, removed }: Changes): Promise<void> {
    const shown = number === null ? undefined : this.runs.get(number);
    for (const key of shown ? removed : [...removed, ...cells]) this.syncSoon(key);
    if (!shown) return;
    for (const cell of cells) {
      const item = await this.tree.find(cell, cell.parent);
      // The state of a case that stands in for its rows depends on them all, not only on this run's.
      if (item?.id !== cell.case) {
        this.syncSoon(cell);
        continue;
      }
      shown.unanswered.delete(item);
      const all = this.mirror.table(cell.suite).cellsOf(cell.case);
      report(shown.run, item, cell, all);
      this.noteShown(item, all);
      if (cell.state === "passed" && shown.total > MOST_LOGGED) continue;
      const heading = `${cell.case} on ${cell.target}: ${STATES[cell.state].word}`;
      shown.run.appendOutput(terminalText(`${heading}\n${cell.preview ?? cell.note}\n`), undefined, item);
    }
  }

  private syncSoon({ suite, case: id }: Test): void {
    if (!id) return;
    this.unsynced.set(suite, (this.unsynced.get(suite) ?? new Set<string>()).add(id));
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.enqueue(() => this.sync()), SYNC_DELAY_MS);
  }

  /** Shows what was re-graded, restored or run elsewhere. Only a run can give an item a state, so this makes one. */
  private async sync(): Promise<void> {
    const changed = new Map<vscode.TestItem, Cell[]>();
    const unsynced = this.unsynced;
    this.unsynced = new Map();
    for (const [suite, ids] of unsynced) {
      const table = this.mirror.table(suite);
      const items = new Set<vscode.TestItem | undefined>();
      for (const id of ids) items.add(await this.tree.find({ suite, case: id }, table.cellsOf(id)[0]?.parent));
      const byParent = rowSamples(table.cells());
      for (const item of items) {
        if (!item || [...this.runs.values()].some(({ unanswered }) => unanswered.has(item))) continue;
        const rows = item.canResolveChildren ? undefined : byParent.get(item.id);
        const cells = [...table.cellsOf(item.id), ...(rows?.values() ?? [])];
        if (this.noteShown(item, cells)) changed.set(item, cells);
      }
    }
    if (!changed.size) return;
    const request = new vscode.TestRunRequest([...changed.keys()], [], this.profile);
    const run = this.controller.createTestRun(request, "Stored results", false);
    for (const [item, cells] of changed) {
      if (!cells.length) run.skipped(item);
      for (const cell of cells) report(run, item, cell, cells);
    }
    run.end();
  }

  /** Adds what VS Code has no icon for, and a row's input. Says whether the verdict differs from the one shown. */
  private noteShown(item: vscode.TestItem, cells: Cell[]): boolean {
    const unusual = cells.filter(({ state }) => state === "xfailed" || STATES[state].group === "outdated");
    const rowInput = cells[0]?.case === item.id && cells[0].parent && cells[0].input?.slice(0, 80).replace(/\s+/g, " ");
    item.description = facts(...new Set(unusual.map(({ state }) => STATES[state].word)), rowInput);
    const before = this.shown.get(item) ?? "[]";
    this.shown.set(item, JSON.stringify(cells.map((cell) => [cell.state, cell.failures.map((one) => one.message)])));
    return before !== this.shown.get(item);
  }
}

/** For each case with rows, one cell in each state that its rows are in. */
function rowSamples(cells: Iterable<Cell>): Map<string, Map<State, Cell>> {
  const samples = new Map<string, Map<State, Cell>>();
  for (const cell of cells) {
    if (!cell.parent) continue;
    samples.set(cell.parent, (samples.get(cell.parent) ?? new Map<State, Cell>()).set(cell.state, cell));
  }
  return samples;
}

/** Of a case's targets, VS Code keeps the worst state and all the messages. What is out of date is never green. */
function report(run: vscode.TestRun, item: vscode.TestItem, cell: Cell, all: Cell[]): void {
  const milliseconds = cell.seconds * 1000;
  // With no location of its own, a message's badge is on its case. On the assertion it would cover the inlay hint.
  const messages = cell.failures.map(({ message, expected, actual }) => {
    const shown = new vscode.TestMessage(all.length > 1 ? `${cell.target}: ${message}` : message);
    if (typeof expected === "string" && typeof actual === "string") {
      [shown.expectedOutput, shown.actualOutput] = [expected, actual];
    }
    return shown;
  });
  if (!messages.length) messages.push(new vscode.TestMessage(cell.note));
  if (cell.state === "passed") run.passed(item, milliseconds);
  else if (cell.state === "failed") run.failed(item, messages, milliseconds);
  else if (cell.state === "error") run.errored(item, messages, milliseconds);
  else run.skipped(item);
}

/** A run's output goes to a terminal, which would obey a model's escape sequences. */
function terminalText(text: string): string {
  return `${text}\n`.replace(/[^\P{Cc}\n\t]/gu, "").replaceAll("\n", "\r\n");
}
