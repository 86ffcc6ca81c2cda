/** The palette's commands. `evalens.run` and `evalens.cancel` are the server's, and the client registers them. */

import * as vscode from "vscode";
import { isEvalFile, isSynced } from "./files";
import { log } from "./log";
import type { Session } from "./session";

export function registerCommands(session: Session): vscode.Disposable[] {
  const commands = {
    "evalens.runCase": () => run(session, "case"),
    "evalens.runFile": () => run(session, "file"),
    "evalens.cancelRuns": async () => {
      if (await session.isRunning()) await vscode.commands.executeCommand("evalens.cancel");
    },
    "evalens.restart": () => session.restart(),
    "evalens.showLog": () => log.show(),
  };
  return Object.entries(commands).map(([id, handler]) => vscode.commands.registerCommand(id, handler));
}

async function run(session: Session, scope: "case" | "file"): Promise<unknown> {
  const editor = vscode.window.activeTextEditor;
  // A server knows better than a name whether a file has cases.
  const mayHaveCases = session.started ? isSynced : isEvalFile;
  if (!editor || !mayHaveCases(editor.document)) {
    void vscode.window.showInformationMessage("Open a suite (*.eval.yaml) or a dataset (*.cases.jsonl) to run it.");
    return undefined;
  }
  const line = scope === "case" ? editor.selection.active.line : undefined;
  if (!(await session.ensureRunning())) return undefined;
  return vscode.commands.executeCommand("evalens.run", { uri: editor.document.uri.toString(), line });
}
