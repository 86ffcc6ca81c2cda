/** Choosing the server: the configured one, else the project's, else the extension's own. */

import type { BundledServer } from "./bundled";
import { SettingError } from "./log";
import { ask, configuredProgram, onPath } from "./programs";
import { activePython, describe, type Python, selectedPython, systemPythons, workspacePythons } from "./python";

export interface Server {
  command: string;
  args: string[];
  /** The interpreter for the user's code in a project that has no `.venv`. */
  python?: string;
}

/** Gives a server, or else an interpreter that can install one. */
export async function locateServer(bundled: BundledServer): Promise<Server | { installWith: Python }> {
  const candidates = [configuredProgram("python"), ...workspacePythons(), await selectedPython(), activePython()];
  const projectPythons = candidates.filter((program) => program !== undefined);
  const python = projectPythons[0];

  const configured = configuredProgram("serverPath");
  if (configured) return { command: configured, args: ["lsp"], python };

  const found: Python[] = [];
  for await (const interpreter of describeEach(projectPythons)) {
    if (interpreter.hasEvalens) return asModule(interpreter.executable, python);
    found.push(interpreter);
  }
  for (const command of onPath("evalens")) {
    // A version manager leaves a shim on PATH even where the program is not installed.
    if (await ask(command, ["lsp", "--help"])) return { command, args: ["lsp"], python };
  }
  for await (const interpreter of describeEach(systemPythons())) {
    if (interpreter.hasEvalens) return asModule(interpreter.executable, python);
    found.push(interpreter);
    if (interpreter.supported) break;
  }

  const base = found.find((interpreter) => interpreter.supported);
  const own = await bundled.find();
  if (!own) {
    if (!base) throw missingPython(found[0]);
    return { installWith: base };
  }
  return asModule(own, python ?? base?.executable);
}

function asModule(command: string, python: string | undefined): Server {
  // `-P` keeps a project's `json.py` or `evalens/` from standing in for the real module.
  return { command, args: ["-P", "-m", "evalens", "lsp"], python };
}

async function* describeEach(programs: string[]): AsyncGenerator<Python> {
  for (const program of new Set(programs)) {
    const python = await describe(program);
    if (python) yield python;
  }
}

function missingPython(tooOld: Python | undefined): SettingError {
  const found = tooOld ? `found only ${tooOld.version} (${tooOld.executable})` : "found none";
  return new SettingError(
    `evalens needs Python 3.11 or later, and ${found}. Install it from python.org or with your package manager ` +
      "and restart VS Code, or set evalens.python to an interpreter that you have.",
  );
}
