/**
 * VS Code drops a refresh of the lenses if the editor loses the focus while it is pending, which would leave an old
 * verdict on screen. So once the results have settled, this asks for another.
 */

import * as vscode from "vscode";
import { CodeLensRequest, type LanguageClient } from "vscode-languageclient/node";
import type { Mirror } from "./results/mirror";

const SETTLED_MS = 2000;

export function keepLensesCurrent(client: LanguageClient, mirror: Mirror): vscode.Disposable {
  let timer: NodeJS.Timeout | undefined;

  function refreshSoon(): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      for (const { document } of vscode.window.visibleTextEditors) {
        client.getFeature(CodeLensRequest.method).getProvider(document)?.onDidChangeCodeLensEmitter.fire();
      }
    }, SETTLED_MS);
  }

  return vscode.Disposable.from(mirror.onResults(refreshSoon), mirror.onRun(refreshSoon), {
    dispose: () => clearTimeout(timer),
  });
}
