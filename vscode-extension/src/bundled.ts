/**
 * The extension's own copy of the server: the bundled wheel, installed into a virtual environment.
 * Each install gets a new folder and marks it last, so windows can install at once and none sees half an install.
 */

import { createHash } from "node:crypto";
import * as fs from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import { log, messageOf } from "./log";
import { run } from "./programs";
import { describe, type Python, pythonIn } from "./python";

const PREFIX = "server-";
const MARKER = "wheel.sha256";

export class BundledServer {
  constructor(private readonly storage: string) {}

  /** The interpreter of a working install of this very wheel. */
  async find(): Promise<string | undefined> {
    const { hash } = await bundledWheel();
    for (const install of await this.installs()) {
      const python = pythonIn(install.folder);
      if (install.hash === hash && (await describe(python))?.hasEvalens) return python;
    }
    return undefined;
  }

  /** Whether the user has agreed to an install before, which covers keeping it current. */
  async wasInstalled(): Promise<boolean> {
    return (await this.installs()).length > 0;
  }

  /** Installs the wheel, and says whether that finished or the user cancelled it. */
  async install(base: Python): Promise<boolean> {
    const wheel = await bundledWheel();
    const outdated = (await this.installs()).filter((install) => install.hash !== wheel.hash);
    await fs.mkdir(this.storage, { recursive: true });
    const folder = await fs.mkdtemp(path.join(this.storage, PREFIX));
    log.info(`Installing ${wheel.file} into ${folder} with ${base.executable}`);
    const cancel = new AbortController();
    const options = { title: "Installing evalens", location: vscode.ProgressLocation.Notification, cancellable: true };
    try {
      await vscode.window.withProgress(options, async (progress, token) => {
        token.onCancellationRequested(() => cancel.abort());
        progress.report({ message: "creating its environment" });
        await run(base.executable, ["-I", "-m", "venv", folder], cancel.signal);
        progress.report({ message: "fetching its dependencies" });
        // Without bytecode, each start would take three times as long.
        const pip = ["-I", "-m", "pip", "install", "--quiet", "--compile", "--disable-pip-version-check"];
        await run(pythonIn(folder), [...pip, wheel.file], cancel.signal);
      });
    } catch (error) {
      await remove(folder);
      if (cancel.signal.aborted) return false;
      const advice = 'It needs the venv module and access to a package index. "evalens: Restart Server" tries again.';
      throw new Error(`evalens could not be installed. ${advice} Python said: ${messageOf(error)}`, { cause: error });
    }
    await fs.writeFile(path.join(folder, MARKER), wheel.hash);
    await Promise.all(outdated.map((install) => remove(install.folder)));
    return true;
  }

  private async installs(): Promise<{ folder: string; hash: string }[]> {
    const installs = [];
    for (const name of await fs.readdir(this.storage).catch(() => [])) {
      const folder = path.join(this.storage, name);
      const hash = await fs.readFile(path.join(folder, MARKER), "utf8").catch(() => undefined);
      if (hash) installs.push({ folder, hash });
    }
    return installs;
  }
}

async function bundledWheel(): Promise<{ file: string; hash: string }> {
  const name = (await fs.readdir(__dirname)).find((entry) => entry.endsWith(".whl"));
  if (!name) throw new Error("This build of the evalens extension holds no server. Build it with `make vsix`.");
  const file = path.join(__dirname, name);
  return { file, hash: createHash("sha256").update(await fs.readFile(file)).digest("hex") };
}

/** Windows keeps files that another window is running, which is no reason to fail. */
async function remove(folder: string): Promise<void> {
  await fs.rm(folder, { recursive: true, force: true }).catch((error: unknown) => log.warn(messageOf(error)));
}
