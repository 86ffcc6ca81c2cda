/** The entry point. VS Code activates by language, not by file name, so this stays idle until an eval file opens. */

import * as vscode from "vscode";
import { BundledServer } from "./bundled";
import { registerCommands } from "./commands";
import { isEvalFile } from "./files";
import { onSelectedPythonChange } from "./python";
import { Session } from "./session";

let activeSession: Session | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const session = new Session(new BundledServer(context.globalStorageUri.fsPath));
  activeSession = session;

  async function followSelectedPython(): Promise<void> {
    const listener = await onSelectedPythonChange(() => session.restartSoon());
    if (listener) context.subscriptions.push(listener);
  }

  function startFor(document: vscode.TextDocument): void {
    if (session.started || !isEvalFile(document)) return;
    void session.restart();
    void followSelectedPython();
  }

  context.subscriptions.push(
    ...registerCommands(session),
    vscode.workspace.onDidOpenTextDocument(startFor),
    vscode.workspace.onDidGrantWorkspaceTrust(() => {
      session.restartSoon();
      if (session.started) void followSelectedPython();
    }),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("evalens")) session.restartSoon();
    }),
  );
  vscode.workspace.textDocuments.forEach(startFor);
}

export function deactivate(): Promise<void> | undefined {
  return activeSession?.stop();
}
