/** A copy of the server's results and runs. The Testing view, the panel and the status bar all show this one state. */

import * as vscode from "vscode";
import { type LanguageClient, State } from "vscode-languageclient/node";
import { Table } from "#page/table.js";
import type { Changes, Run } from "./protocol";

export class Mirror {
  readonly tables = new Map<string, Table>();
  /** Those under way. */
  readonly runs = new Map<number, Run>();
  private client: LanguageClient | undefined;

  private readonly events = {
    run: new vscode.EventEmitter<Run>(),
    results: new vscode.EventEmitter<Changes>(),
    tests: new vscode.EventEmitter<string | null>(),
    reset: new vscode.EventEmitter<void>(),
  };
  readonly onRun = this.events.run.event;
  readonly onResults = this.events.results.event;
  /** Gives the suite whose cases changed, or null if the list of suites did. */
  readonly onTestsChanged = this.events.tests.event;
  /** A server started or stopped, and all that was known is forgotten. */
  readonly onReset = this.events.reset.event;

  get isConnected(): boolean {
    return this.client?.isRunning() ?? false;
  }

  /** How many cases with results the largest suite has. */
  get mostCases(): number {
    return Math.max(0, ...[...this.tables.values()].map((table) => table.size));
  }

  follow(client: LanguageClient): vscode.Disposable {
    this.client = client;
    const listeners = vscode.Disposable.from(
      client.onNotification("evalens/run", (run: Run) => this.noteRun(run)),
      client.onNotification("evalens/results", (changes: Changes) => this.noteResults(changes)),
      client.onNotification("evalens/testsChanged", ({ suite }: { suite: string | null }) => {
        this.events.tests.fire(suite && suiteId(suite));
      }),
      client.onDidChangeState(() => this.reset()),
    );
    return new vscode.Disposable(() => {
      listeners.dispose();
      this.client = undefined;
      this.reset();
    });
  }

  async request<Answer>(method: string, params: object): Promise<Answer> {
    if (this.client?.state !== State.Running) throw new Error("The evalens server is not running.");
    return this.client.sendRequest<Answer>(method, params);
  }

  table(suite: string): Table {
    const table = this.tables.get(suite) ?? new Table();
    this.tables.set(suite, table);
    return table;
  }

  private noteRun(run: Run): void {
    for (const test of [...run.tests, ...run.exclude]) test.suite = suiteId(test.suite);
    if (run.state === "ended") this.runs.delete(run.run);
    else this.runs.set(run.run, run);
    this.events.run.fire(run);
  }

  private noteResults(changes: Changes): void {
    for (const key of [...changes.removed, ...changes.cells]) key.suite = suiteId(key.suite);
    for (const key of changes.removed) this.table(key.suite).remove(key);
    for (const cell of changes.cells) this.table(cell.suite).put(cell);
    this.events.results.fire(changes);
  }

  private reset(): void {
    for (const run of [...this.runs.values()]) this.noteRun({ ...run, state: "ended", stopped: "The server stopped." });
    this.tables.clear();
    this.events.reset.fire();
  }
}

/** One spelling for each file: the server and VS Code escape different characters, such as a drive's colon. */
export function suiteId(uri: string): string {
  return vscode.Uri.parse(uri).toString();
}
