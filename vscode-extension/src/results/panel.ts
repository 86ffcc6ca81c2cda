/** The results panel: a webview that holds the shared view, and the host that answers it from the mirror. */

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Detail, Host, Overview } from "#page/types";
import type { Call, Message } from "../../webview/messages";
import { messageOf } from "../log";
import { type Diffs, openLocation } from "./editors";
import { type Mirror, suiteId } from "./mirror";
import { pauseMs, throttle } from "./pacing";
import type { Test, TestNode } from "./protocol";

export class Panel implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private wanted: Test | undefined;
  /** The server's answers, kept until shortly after something changes. Scrolling then asks it nothing. */
  private readonly overviews = new Map<string, Promise<Overview>>();
  private suites: Promise<TestNode[]> | undefined;
  private expiry: NodeJS.Timeout | undefined;
  private readonly listeners: vscode.Disposable;
  private readonly refresh = throttle(() => {
    if (this.panel?.visible) this.post({ refresh: true });
  });

  private readonly host: Required<Host> = {
    suites: async () => {
      const nodes = await (this.suites ??= this.mirror.request("evalens/tests", {}));
      return nodes
        .map(({ suite }) => vscode.Uri.parse(suite))
        .map((uri) => ({ id: uri.toString(), label: vscode.workspace.asRelativePath(uri) }));
    },
    summary: async (suite) => this.mirror.table(suite).summary(await this.overview(suite)),
    rows: async (suite, ...which) => this.mirror.table(suite).page(await this.overview(suite), ...which),
    indexOf: async (suite, caseId) => this.mirror.table(suite).indexOf(await this.overview(suite), caseId),
    detail: (key) => this.mirror.request<Detail | null>("evalens/detail", key),
    open: (location) => void openLocation(location),
    diff: (diff) => void this.diffs.show(diff),
    run: (suite, which) => void this.run(suite, which),
  };

  constructor(
    private readonly mirror: Mirror,
    private readonly diffs: Diffs,
  ) {
    const relist = () => {
      this.suites = undefined;
      this.noteChange();
    };
    this.listeners = vscode.Disposable.from(
      mirror.onResults(() => this.noteChange()),
      mirror.onRun(() => this.noteChange()),
      mirror.onReset(relist),
      mirror.onTestsChanged((suite) => (suite === null ? relist() : this.noteChange())),
    );
  }

  show(test: Test | undefined): void {
    this.wanted = test;
    if (this.panel) {
      this.panel.reveal();
      this.showWanted();
      return;
    }
    const options = { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] };
    const column = vscode.ViewColumn.Beside;
    const panel = vscode.window.createWebviewPanel("evalens.results", "Eval Results", column, options);
    this.panel = panel;
    panel.webview.html = page();
    panel.webview.onDidReceiveMessage((call: Call | "ready") =>
      call === "ready" ? this.showWanted() : this.answer(call),
    );
    panel.onDidChangeViewState(() => this.post({ refresh: true }));
    panel.onDidDispose(() => (this.panel = undefined));
  }

  dispose(): void {
    clearTimeout(this.expiry);
    this.listeners.dispose();
    this.panel?.dispose();
  }

  /** Cells show at once. The server's overviews are renewed after a pause, or at intervals during a run. */
  private noteChange(): void {
    this.refresh();
    if (this.mirror.runs.size && this.expiry) return;
    clearTimeout(this.expiry);
    const expire = () => {
      this.expiry = undefined;
      this.overviews.clear();
      this.refresh();
    };
    this.expiry = setTimeout(expire, pauseMs(this.mirror.mostCases));
  }

  private showWanted(): void {
    if (this.wanted) this.post({ show: suiteId(this.wanted.suite), case: this.wanted.case ?? undefined });
  }

  private async answer({ id, method, params }: Call): Promise<void> {
    try {
      this.post({ id, answer: await (this.host[method] as (...params: unknown[]) => unknown)(...params) });
    } catch (error) {
      this.post({ id, error: messageOf(error) });
    }
  }

  private post(message: Message): void {
    void this.panel?.webview.postMessage(message);
  }

  private overview(suite: string): Promise<Overview> {
    const overview = this.overviews.get(suite) ?? this.mirror.request<Overview>("evalens/overview", { suite });
    this.overviews.set(suite, overview);
    return overview;
  }

  private async run(suite: string, which: Parameters<Required<Host>["run"]>[1]): Promise<void> {
    const chosen = which && ("case" in which ? [which] : (await this.host.rows(suite, which, 0, Infinity)).rows);
    const tests = chosen?.map((one) => ({ suite, case: one.case })) ?? [{ suite }];
    if (tests.length) await vscode.commands.executeCommand("evalens.run", { tests });
  }
}

/** The page may load nothing, and run no script or style but these two. */
function page(): string {
  const read = (name: string) => fs.readFileSync(path.join(__dirname, name), "utf8");
  const nonce = randomUUID();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; base-uri 'none'`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<style nonce="${nonce}">${read("view.css")}</style>
</head>
<body><script nonce="${nonce}">${read("panel.js")}</script></body>
</html>`;
}
