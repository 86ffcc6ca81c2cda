/** Which files the server hears about. They are matched by name, so each keeps its own language and highlighting. */

import * as vscode from "vscode";

export const EVAL_FILE_PATTERNS = [
  "**/*.{eval,assert,turns}.{yaml,yml}",
  "**/*.cases.{jsonl,json,yaml,yml}",
  "**/evalens.{yaml,yml}",
  "**/{suite,*.suite,evalarc}.toml",
];

/** Eval files, and any file that could be a suite's data, schema or prompt, since unsaved edits to those count. */
export const SYNCED_FILES = [{ scheme: "file", pattern: "**/*.{yaml,yml,json,jsonl,csv,tsv,md,txt,toml}" }];

export function isEvalFile(document: vscode.TextDocument): boolean {
  const selector = EVAL_FILE_PATTERNS.map((pattern) => ({ scheme: "file", pattern }));
  return vscode.languages.match(selector, document) > 0;
}

export async function workspaceHasSuites(): Promise<boolean> {
  const found = await vscode.workspace.findFiles("**/*.eval.{yaml,yml}", "**/{node_modules,.*}/**", 1);
  return found.length > 0;
}

export function isSynced(document: vscode.TextDocument): boolean {
  return vscode.languages.match(SYNCED_FILES, document) > 0;
}
