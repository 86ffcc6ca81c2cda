/** The entry point. VS Code activates by language, not by file name, so this stays idle where there are no evals. */

import * as vscode from "vscode";
import { BundledServer } from "./bundled";
import { registerCommands } from "./commands";
import { isEvalFile, workspaceHasSuites } from "./files";
import { onSelectedPythonChange } from "./python";
import { showResults } from "./results";
import { Mirror } from "./results/mirror";
import { Session } from "./session";

let activeSession: Session | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const mirror = new Mirror();
  const session = new Session(new BundledServer(context.globalStorageUri.fsPath), mirror);
  activeSession = session;

  async function followSelectedPython(): Promise<void> {
    const listener = await onSelectedPythonChange(() => session.restartSoon());
    if (listener) context.subscriptions.push(listener);
  }

  function startIf(isNeeded: boolean): void {
    if (session.started || !isNeeded) return;
    void session.restart();
    void followSelectedPython();
  }

  context.subscriptions.push(
    ...registerCommands(session),
    showResults(mirror, session),
    vscode.workspace.onDidOpenTextDocument((document) => startIf(isEvalFile(document))),
    vscode.workspace.onDidGrantWorkspaceTrust(() => {
      session.restartSoon();
      if (session.started) void followSelectedPython();
    }),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("evalens")) session.restartSoon();
    }),
  );
  startIf(vscode.workspace.textDocuments.some(isEvalFile));
  // The Testing view lists suites before any is opened.
  if (!session.started) void workspaceHasSuites().then(startIf);
}

export function deactivate(): Promise<void> | undefined {
  return activeSession?.stop();
}
