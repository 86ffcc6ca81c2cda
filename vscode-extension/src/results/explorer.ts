/**
 * The Testing view. Its buttons only ask the server for a run. Every run, wherever it was started, comes back through
 * the mirror and is shown here, so the view and the lenses cannot disagree.
 */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { Table } from "#page/table.js";
import type { Cell } from "#page/types";
import { STATES } from "#page/words.js";
import { log, messageOf } from "../log";
import type { Mirror } from "./mirror";
import { paced, pauseMs } from "./pacing";
import type { Changes, Run, Test } from "./protocol";
import { TestTree } from "./tree";
import { MOST_IN_GUTTER, report, Review, signature, type Verdict } from "./verdicts";

// VS Code keeps each output in memory, so a larger run logs only those that did not pass.
const MOST_LOGGED = 200;

/** One of the server's runs, while it is under way. */
interface LiveRun {
  run: vscode.TestRun;
  total: number;
  failures: number;
  /** The cells that have come for each item that takes part. */
  cells: Map<vscode.TestItem, Cell[]>;
}

export class Explorer implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController("evalens", "evalens");
  private readonly profile: vscode.TestRunProfile;
  readonly tree: TestTree;
  private readonly listeners: vscode.Disposable;

  /** The view's own requests, by the ticket that the server gives back. */
  private readonly requests = new Map<string, vscode.TestRunRequest>();
  private readonly runs = new Map<number, LiveRun>();
  /** The suites whose items may be behind the mirror. */
  private readonly unsynced = new Set<string>();
  /** The signature of each verdict that VS Code has been given. It remembers them by id, also for a deleted item. */
  private readonly shown = new Map<string, string>();
  private timer: NodeJS.Timeout | undefined;
  // Finding an item may wait for the server, and events have to keep their order meanwhile.
  private queue = Promise.resolve();

  constructor(private readonly mirror: Mirror) {
    this.tree = new TestTree(this.controller, mirror, (suite) => this.syncSoon(suite));
    this.controller.resolveHandler = (item) => this.tree.load(item ?? null);
    this.controller.refreshHandler = () => this.tree.reload();
    const ask = (request: vscode.TestRunRequest) => this.ask(request);
    this.profile = this.controller.createRunProfile("Run", vscode.TestRunProfileKind.Run, ask, true);
    this.listeners = vscode.Disposable.from(
      mirror.onReset(() => {
        // Nothing stays green on the word of a server that has gone.
        for (const [suite] of this.controller.items) this.syncSoon(suite);
        this.enqueue(() => this.tree.reload());
      }),
      // A file watcher hears nothing of the files in a folder that is deleted or renamed.
      vscode.workspace.onDidDeleteFiles(() => this.tree.reloadSoon(null)),
      vscode.workspace.onDidRenameFiles(() => this.tree.reloadSoon(null)),
      vscode.window.onDidChangeVisibleTextEditors(() => this.tree.loadVisible()),
      mirror.onTestsChanged((suite) => this.tree.reloadSoon(suite)),
      mirror.onRun((run) => {
        if (run.state === "started") this.enqueue(() => this.startRun(run));
        if (run.state === "ended") this.enqueue(() => this.endRun(run));
      }),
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
    const tests = chosen.map((item) => this.tree.testOf(item));
    const exclude = request.exclude?.map((item) => this.tree.testOf(item)) ?? [];
    const ticket = randomUUID();
    this.requests.set(ticket, request);
    try {
      await vscode.commands.executeCommand("evalens.run", { tests, exclude, ticket });
    } finally {
      await this.queue;
      this.requests.delete(ticket);
    }
  }

  private async startRun({ run: number, ticket, title, tests, exclude, total }: Run): Promise<void> {
    const chosen = await this.items(tests);
    const excluded = await this.items(exclude);
    const leaves = await this.leaves(chosen, new Set(excluded));
    const request = this.requests.get(ticket ?? "") ?? new vscode.TestRunRequest(chosen, excluded, this.profile);
    // The server's store keeps results, and knows when they have gone stale. VS Code's would not.
    const run = this.controller.createTestRun(request, title, false);
    run.token.onCancellationRequested(() => vscode.commands.executeCommand("evalens.cancel", { run: number }));
    // Which cases a sample will take is not known.
    const awaited = leaves.length > total ? [] : leaves;
    for await (const item of paced(awaited)) {
      if (awaited.length === 1) run.started(item);
      else run.enqueued(item);
    }
    this.runs.set(number, { run, total, failures: 0, cells: new Map(awaited.map((item) => [item, []])) });
  }

  private async endRun({ run: number, stopped }: Run): Promise<void> {
    const live = this.runs.get(number);
    if (!live) return;
    if (stopped) live.run.appendOutput(terminalText(stopped));
    live.run.end();
    this.runs.delete(number);
    // What the run did not reach, or reached on only some targets, is then put right.
    for (const [item, cells] of live.cells) {
      this.noteShown(item, { cells, isWhole: true });
      this.unsynced.add(this.tree.testOf(item).suite);
    }
    await this.sync();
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
    const live = number === null ? undefined : this.runs.get(number);
    const outsideRuns = live ? removed : [...removed, ...cells];
    for (const suite of new Set(outsideRuns.map((key) => key.suite))) this.syncSoon(suite);
    if (!live) return;
    for await (const cell of paced(cells)) {
      const item = await this.tree.find(cell, cell.parent);
      // The state of a case that stands in for its rows depends on them all, so it waits for the end of the run.
      if (item?.id === cell.case) this.showCell(live, item, cell);
      else this.unsynced.add(cell.suite);
    }
  }

  private showCell(live: LiveRun, item: vscode.TestItem, cell: Cell): void {
    live.cells.set(item, [...(live.cells.get(item) ?? []), cell]);
    // A message takes its place from the range that its item has now.
    if (cell.failures.length && ++live.failures <= MOST_IN_GUTTER) item.range ??= this.tree.rangeOf(item);
    report(live.run, item, cell);
    if (cell.state === "passed" && live.total > MOST_LOGGED) return;
    const heading = `${cell.case} on ${cell.target}: ${STATES[cell.state].word}`;
    live.run.appendOutput(terminalText(`${heading}\n${cell.preview ?? cell.note}\n`), undefined, item);
  }

  private syncSoon(suite: string): void {
    this.unsynced.add(suite);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.enqueue(() => this.sync()), pauseMs(this.mirror.mostCases));
  }

  /** Shows what was re-graded, restored or run elsewhere. Only a run can give an item a state, so this makes one. */
  private async sync(): Promise<void> {
    const suites = [...this.unsynced];
    this.unsynced.clear();
    const changed = new Map<vscode.TestItem, Verdict>();
    for (const suite of suites) {
      for (const [item, verdict] of await this.review(suite)) {
        const isRunning = [...this.runs.values()].some((live) => live.cells.has(item));
        if (!isRunning && this.noteShown(item, verdict)) changed.set(item, verdict);
      }
    }
    if (!changed.size) return;
    const request = new vscode.TestRunRequest([...changed.keys()], [], this.profile);
    const run = this.controller.createTestRun(request, "Stored results", false);
    for await (const [item, { cells, isWhole }] of paced(changed)) {
      for (const cell of cells) report(run, item, cell);
      if (!isWhole) run.skipped(item);
    }
    run.end();
  }

  private async review(suite: string): Promise<Map<vscode.TestItem, Verdict>> {
    const item = await this.tree.find({ suite });
    const table = this.mirror.tables.get(suite);
    // Only what has results is worth loading.
    if (item && table) await this.tree.load(item);
    const review = new Review(this.tree, table ?? new Table());
    for (const id of review.parents()) {
      const parent = item?.children.get(id);
      if (parent) await this.tree.load(parent);
    }
    if (item) review.visitSuite(item);
    return review.verdicts;
  }

  /** Says whether the verdict differs from the one that was shown. */
  private noteShown(item: vscode.TestItem, verdict: Verdict): boolean {
    const key = `${this.tree.testOf(item).suite}#${item.id}`;
    const before = this.shown.get(key) ?? "";
    const now = signature(verdict);
    this.shown.set(key, now);
    return now !== before;
  }
}

/** A run's output goes to a terminal, which would obey a model's escape sequences. */
function terminalText(text: string): string {
  return `${text}\n`.replace(/[^\P{Cc}\n\t]/gu, "").replaceAll("\n", "\r\n");
}
