/** Finding and running programs, never through a shell. */

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { log, SettingError } from "./log";
import { mayRun, processOptions, workspaceFolders } from "./trust";

export const WINDOWS = process.platform === "win32";

/** Every program of this name on PATH that may run, in order. */
export function onPath(name: string): string[] {
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .map((folder) => (WINDOWS ? folder.replaceAll('"', "") : folder)) // Windows allows an entry in quotes.
    .map((folder) => withSuffix(path.join(folder, name)))
    .filter((file) => path.isAbsolute(file) && mayRun(file) && isProgram(file));
}

/** The program that a setting names: by a name on PATH, or by a path, which may be relative to the workspace. */
export function configuredProgram(setting: "serverPath" | "python"): string | undefined {
  const value = vscode.workspace.getConfiguration("evalens").get(setting, "").trim();
  if (!value) return undefined;
  const folder = workspaceFolders()[0] ?? os.homedir();
  const expanded = value.replace(/^~(?=[/\\])/, () => os.homedir()).replace("${workspaceFolder}", () => folder);
  const file = /[/\\]/.test(expanded) ? withSuffix(path.resolve(folder, expanded)) : onPath(expanded)[0];
  if (file && !mayRun(file)) {
    log.info(`Ignoring evalens.${setting}: ${file} is inside a workspace that is not trusted.`);
    return undefined;
  }
  if (!file || !isProgram(file)) {
    throw new SettingError(`The setting evalens.${setting} names "${value}", but there is no such program.`);
  }
  return file;
}

/** Runs a program to its end and gives what it printed. A failure's message is the end of its output. */
export function run(program: string, args: string[], signal: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { ...processOptions(), signal, windowsHide: true }, (error, out, err) => {
      if (error) {
        const output = err.trim() || out.trim() || error.message;
        log.info(`${program} failed:\n${output}`);
        reject(new Error(output.slice(-400)));
      } else {
        resolve(out);
      }
    });
    child.stdin?.end();
  });
}

/** What a program prints, or nothing if it fails or hangs. */
export function ask(program: string, args: string[]): Promise<string | undefined> {
  return run(program, args, AbortSignal.timeout(30_000)).catch(() => undefined);
}

export function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    // Not `stat`, which fails on the aliases that the Microsoft Store's Python puts on PATH.
    return !fs.lstatSync(file).isDirectory();
  } catch {
    return false;
  }
}

function withSuffix(file: string): string {
  return WINDOWS && !/\.exe$/i.test(file) ? `${file}.exe` : file;
}
