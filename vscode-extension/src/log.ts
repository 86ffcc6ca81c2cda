/** The output channel, and error messages that lead to it. */

import * as vscode from "vscode";

export const log = vscode.window.createOutputChannel("evalens", { log: true });

/** A problem that the user can mend by changing a setting. */
export class SettingError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export async function showError(error: unknown): Promise<void> {
  log.error(messageOf(error));
  const action = error instanceof SettingError ? "Open Settings" : "Show Log";
  const choice = await vscode.window.showErrorMessage(messageOf(error), action);
  if (choice === "Open Settings") {
    await vscode.commands.executeCommand("workbench.action.openSettings", "@ext:evalens.evalens");
  } else if (choice === "Show Log") {
    log.show();
  }
}

export async function showWarning(message: string): Promise<void> {
  log.warn(message);
  if (await vscode.window.showWarningMessage(message, "Show Log")) log.show();
}
