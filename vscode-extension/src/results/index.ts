/** Everything that shows results, other than what the language client draws by itself. */

import * as vscode from "vscode";
import type { Diff } from "#page/types";
import type { Session } from "../session";
import { Diffs } from "./editors";
import { Explorer } from "./explorer";
import { type Mirror, suiteId } from "./mirror";
import { Panel } from "./panel";
import type { Test } from "./protocol";
import { showStatus } from "./status";

export function showResults(mirror: Mirror, session: Session): vscode.Disposable {
  const diffs = new Diffs();
  const panel = new Panel(mirror, diffs);
  let explorer: Explorer | undefined;
  let lastSuite: string | undefined;

  /** The open suite, else the one whose results came last. */
  function currentSuite(): Test | undefined {
    const open = vscode.window.activeTextEditor?.document.uri.toString();
    const suite = open && mirror.tables.has(suiteId(open)) ? open : lastSuite;
    return suite ? { suite } : undefined;
  }

  function testOf(from: Test | vscode.TestItem): Test | undefined {
    if ("suite" in from) return from;
    // Beside other extensions' tests, the view has an item for all of ours, with no file.
    return from.uri && explorer?.tree.testOf(from);
  }

  return vscode.Disposable.from(
    diffs,
    panel,
    showStatus(mirror),
    // A controller puts the Testing view in the activity bar, so there is none until there is a server.
    mirror.onReset(() => {
      if (mirror.isConnected) explorer ??= new Explorer(mirror);
    }),
    { dispose: () => explorer?.dispose() },
    mirror.onResults(({ cells }) => (lastSuite = cells.at(-1)?.suite ?? lastSuite)),
    vscode.commands.registerCommand("evalens.showDiff", (diff: Diff) => diffs.show(diff)),
    // A lens gives a test, the Testing view's menu an item, and the palette and the status bar nothing.
    vscode.commands.registerCommand("evalens.showResults", async (from?: Test | vscode.TestItem) => {
      if (await session.ensureRunning()) panel.show((from && testOf(from)) ?? currentSuite());
    }),
  );
}
