/** Which files the server hears about. They are matched by name, so each keeps its own language and highlighting. */

import * as vscode from "vscode";

// package.json activates on these too.
const SUITES = [
  "**/{*.eval,*.EVAL,eval,EVAL}.{yaml,yml}",
  "**/promptfooconfig*.{yaml,yml,json}",
  "**/{suite,*.suite,evalarc}.toml",
];
const PARTS = [
  "**/*.{assert,turns}.{yaml,yml}",
  "**/*.cases.{jsonl,json,yaml,yml}",
  "**/evalens.{yaml,yml}",
  "**/.agentv/targets.{yaml,yml}",
];

/** The server tells some formats by their text, so any of these could be a suite. */
export const WATCHED_FILES = "**/*.{yaml,yml,json,jsonl,toml}";

/** Those, and any file that could be a suite's data or prompt, since unsaved edits to them count. */
export const SYNCED_FILES = [{ scheme: "file", pattern: "**/*.{yaml,yml,json,jsonl,toml,csv,tsv,md,txt,j2}" }];

/** Whether a file is reason enough to start the server. */
export function isEvalFile(document: vscode.TextDocument): boolean {
  const selector = [...SUITES, ...PARTS].map((pattern) => ({ scheme: "file", pattern }));
  if (vscode.languages.match(selector, document) > 0) return true;
  // Other tools' datasets have no fixed name.
  if (!isSynced(document) || !document.fileName.endsWith(".jsonl")) return false;
  return /"(assertions|criteria|judge)"\s*:/.test(document.getText(new vscode.Range(0, 0, 5, 0)));
}

export async function workspaceHasSuites(): Promise<boolean> {
  const searches = SUITES.map((pattern) => vscode.workspace.findFiles(pattern, "**/{node_modules,.*}/**", 1));
  return (await Promise.all(searches)).some((found) => found.length > 0);
}

export function isSynced(document: vscode.TextDocument): boolean {
  return vscode.languages.match(SYNCED_FILES, document) > 0;
}
