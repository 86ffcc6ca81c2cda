/** Opening a place in a file, and the two texts of a failed comparison. */

import * as vscode from "vscode";
import type { Diff, Location } from "#page/types";

const SCHEME = "evalens-diff";

export function asRange({ start, end }: Location["range"]): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

export async function openLocation({ uri, range: { start } }: Location): Promise<void> {
  const selection = asRange({ start, end: start });
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), { selection, viewColumn: textColumn() });
}

/** Where text is being edited, so that what opens from the panel does not cover the panel. */
function textColumn(): vscode.ViewColumn {
  return (vscode.window.activeTextEditor ?? vscode.window.visibleTextEditors[0])?.viewColumn ?? vscode.ViewColumn.One;
}

export class Diffs implements vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private count = 0;
  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: (uri) => this.texts.get(uri.toString()) ?? "",
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.texts.delete(uri.toString())),
  );

  async show({ title, expected, actual }: Diff): Promise<void> {
    const query = String(++this.count);
    const sides = Object.entries({ expected, actual }).map(([side, text]) => {
      const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${side}`, query });
      this.texts.set(uri.toString(), text);
      return uri;
    });
    const options = { viewColumn: textColumn() };
    await vscode.commands.executeCommand("vscode.diff", ...sides, `${title}: expected ↔ actual`, options);
  }

  dispose(): void {
    this.listeners.dispose();
  }
}
