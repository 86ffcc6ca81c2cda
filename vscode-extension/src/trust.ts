/** Keeps the files of an untrusted workspace from being run, whether as a program, a module or through PATH. */

import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

export function workspaceFolders(): string[] {
  const uris = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri);
  return uris.filter(({ scheme }) => scheme === "file").map((uri) => uri.fsPath);
}

/** Whether code at this path may run. A link counts both where it is and where it leads. */
export function mayRun(file: string): boolean {
  if (vscode.workspace.isTrusted) return true;
  if (!path.isAbsolute(file)) return false;
  const folders = workspaceFolders().flatMap((folder) => [folder, realPath(folder)]);
  const places = [file, realPath(path.dirname(file)), realPath(file)];
  return !places.some((place) => folders.some((folder) => isInside(place, folder)));
}

/**
 * The folder and environment for a child process. Python imports from its working folder, Windows looks for
 * programs there and version managers read it, so in an untrusted workspace it is the extension's own.
 */
export function processOptions(): { cwd: string; env: NodeJS.ProcessEnv } {
  if (vscode.workspace.isTrusted) return { cwd: workspaceFolders()[0] ?? __dirname, env: process.env };
  const env = { ...process.env };
  for (const [name, value] of Object.entries(env)) {
    if (/^(PATH|PYTHONPATH|PYTHONHOME|PYTHONUSERBASE)$/i.test(name)) {
      env[name] = value?.split(path.delimiter).filter(mayRun).join(path.delimiter) || undefined;
    }
  }
  return { cwd: __dirname, env };
}

function isInside(file: string, folder: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}

function realPath(file: string): string {
  try {
    return fs.realpathSync.native(file);
  } catch {
    return file;
  }
}
