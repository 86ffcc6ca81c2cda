/** Tells the server which lines are on screen: a large file gets lenses and diagnostics only near them. */

import * as vscode from "vscode";
import { type LanguageClient, State } from "vscode-languageclient/node";
import { isSynced } from "./files";
import { log, messageOf } from "./log";

const DEBOUNCE_MS = 80;

export function reportViewports(client: LanguageClient): vscode.Disposable {
  const pending = new Set<vscode.TextEditor>();
  let timer: NodeJS.Timeout | undefined;

  function schedule(editors: readonly vscode.TextEditor[]): void {
    for (const editor of editors) if (isSynced(editor.document)) pending.add(editor);
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (client.isRunning()) pending.forEach(send);
      pending.clear();
    }, DEBOUNCE_MS);
  }

  function send({ document, visibleRanges }: vscode.TextEditor): void {
    const first = visibleRanges[0]?.start.line;
    const last = visibleRanges.at(-1)?.end.line;
    if (first === undefined || document.isClosed) return;
    const uri = client.code2ProtocolConverter.asUri(document.uri);
    client.sendNotification("evalens/viewport", { uri, first, last }).catch((error: unknown) => {
      log.warn(messageOf(error));
    });
  }

  return vscode.Disposable.from(
    vscode.window.onDidChangeTextEditorVisibleRanges((event) => schedule([event.textEditor])),
    vscode.window.onDidChangeVisibleTextEditors(schedule),
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Running) schedule(vscode.window.visibleTextEditors);
    }),
    { dispose: () => clearTimeout(timer) },
  );
}
