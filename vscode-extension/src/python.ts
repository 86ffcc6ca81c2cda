/** Finding Python interpreters, and asking them what they have. */

import * as path from "node:path";
import * as vscode from "vscode";
import { log, messageOf } from "./log";
import { ask, isProgram, onPath, WINDOWS } from "./programs";
import { workspaceFolders } from "./trust";

export interface Python {
  executable: string;
  version: string;
  supported: boolean;
  hasEvalens: boolean;
}

/** The part of the Python extension's API that is used here. */
interface PythonExtension {
  environments: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    resolveEnvironment(environment: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
    onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
  };
}

// Old versions can run this too. It drops the working folder from the path, as `-P` does for the server.
const DESCRIBE = `
import sys
sys.path = [folder for folder in sys.path if folder]
import json
supported = sys.version_info >= (3, 11)
if supported:
    from importlib.util import find_spec
print(json.dumps({
    "executable": sys.executable,
    "version": sys.version.split()[0],
    "supported": supported,
    "hasEvalens": supported and find_spec("evalens") is not None,
}))`;

export async function describe(program: string): Promise<Python | undefined> {
  const output = await ask(program, ["-c", DESCRIBE]);
  // A wrapper or a site hook may print lines of its own.
  const line = output?.split("\n").find((text) => text.startsWith('{"executable"'));
  return line ? (JSON.parse(line) as Python) : undefined;
}

/** Where a virtual environment keeps its interpreter. */
export function pythonIn(environment: string): string {
  return WINDOWS ? path.join(environment, "Scripts", "python.exe") : path.join(environment, "bin", "python");
}

/** The interpreters of the workspace's own virtual environments. */
export function workspacePythons(): string[] {
  if (!vscode.workspace.isTrusted) return [];
  const environments = workspaceFolders().flatMap((folder) => [path.join(folder, ".venv"), path.join(folder, "venv")]);
  return environments.map(pythonIn).filter(isProgram);
}

/** The interpreter of the environment that was active when the editor started. */
export function activePython(): string | undefined {
  if (!vscode.workspace.isTrusted) return undefined;
  const { VIRTUAL_ENV: venv, CONDA_PREFIX: conda } = process.env;
  const pythons = [];
  if (venv) pythons.push(pythonIn(venv));
  if (conda) pythons.push(WINDOWS ? path.join(conda, "python.exe") : pythonIn(conda));
  return pythons.find(isProgram);
}

/** The interpreters on PATH. Versioned names matter where plain `python3` is an old one, as on macOS. */
export function systemPythons(): string[] {
  const versioned = [15, 14, 13, 12, 11].map((minor) => `python3.${String(minor)}`);
  return (WINDOWS ? ["python", "py", "python3"] : ["python3", "python", ...versioned]).flatMap(onPath);
}

/** The interpreter that is selected in the Python extension, if that is installed. */
export async function selectedPython(): Promise<string | undefined> {
  const environments = await pythonEnvironments();
  const selected = environments?.getActiveEnvironmentPath(vscode.workspace.workspaceFolders?.[0]?.uri);
  return selected && (await environments?.resolveEnvironment(selected))?.executable.uri?.fsPath;
}

export async function onSelectedPythonChange(listener: () => unknown): Promise<vscode.Disposable | undefined> {
  return (await pythonEnvironments())?.onDidChangeActiveEnvironmentPath(listener);
}

async function pythonEnvironments(): Promise<PythonExtension["environments"] | undefined> {
  if (!vscode.workspace.isTrusted) return undefined;
  try {
    return (await vscode.extensions.getExtension<PythonExtension>("ms-python.python")?.activate())?.environments;
  } catch (error) {
    log.warn(`The Python extension did not start: ${messageOf(error)}`);
    return undefined;
  }
}
