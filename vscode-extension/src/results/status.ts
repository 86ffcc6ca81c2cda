/** The status bar: a run's progress, else how all the results stand, and what has been spent. */

import * as vscode from "vscode";
import { facts, GROUPS, money, noCounts, number, STATES } from "#page/words.js";
import type { Mirror } from "./mirror";
import { throttle } from "./pacing";

const CANCEL_LINK = " · [Cancel](command:evalens.cancelRuns)";

export function showStatus(mirror: Mirror): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "evalens";
  item.command = "evalens.showResults";
  let spentByEnded = 0;

  const update = throttle(() => {
    const runs = [...mirror.runs.values()];
    const sum = (name: "done" | "total" | "failed" | "costUsd") => runs.reduce((all, run) => all + (run[name] ?? 0), 0);
    const counts = noCounts();
    for (const table of mirror.tables.values()) {
      for (const cells of table.cases()) for (const { state } of cells) counts[STATES[state].group]++;
    }
    const groups = GROUPS.filter(([group]) => counts[group]);
    const spent = spentByEnded + sum("costUsd");

    const failed = sum("failed");
    const done = `${number(sum("done"))} of ${number(sum("total"))}`;
    const progress = facts(done, failed > 0 && `${number(failed)} failed`);
    const standing = groups.map(([group, name]) => `${number(counts[group])} ${name.toLowerCase()}`).join(", ");
    item.text = runs.length
      ? facts(`$(loading~spin) ${progress}`, sum("costUsd") > 0 && money(sum("costUsd")))
      : facts(`$(beaker) ${standing}`, spent > 0 && money(spent));
    const lines = [
      runs.length ? `Running: ${progress}` : `Eval results: ${standing}`,
      ...(spent ? [`Spent in this window: ${money(spent)}`] : []),
    ];
    const links = `[Show results](command:evalens.showResults)${runs.length ? CANCEL_LINK : ""}`;
    const tooltip = new vscode.MarkdownString([...lines, links].join("\n\n"));
    tooltip.isTrusted = { enabledCommands: ["evalens.showResults", "evalens.cancelRuns"] };
    item.tooltip = tooltip;
    if (runs.length || groups.length) item.show();
    else item.hide();
  });

  return vscode.Disposable.from(
    item,
    mirror.onResults(update),
    mirror.onReset(update),
    mirror.onRun((run) => {
      if (run.state === "ended") spentByEnded += run.costUsd ?? 0;
      update();
    }),
  );
}
