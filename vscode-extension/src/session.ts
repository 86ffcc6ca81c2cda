/** Starting, restarting and stopping the server, one change at a time. */

import * as vscode from "vscode";
import type { BundledServer } from "./bundled";
import { Connection } from "./connection";
import { locateServer } from "./locate";
import { showError } from "./log";
import type { Python } from "./python";
import type { Mirror } from "./results/mirror";

export class Session {
  /** False until an eval file or a command asks for the server, so unrelated projects cost and see nothing. */
  started = false;
  private connection: Connection | undefined;
  private queue = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly bundled: BundledServer,
    private readonly mirror: Mirror,
  ) {}

  restart(): Promise<void> {
    this.started = true;
    return this.enqueue(() => this.connect());
  }

  /** Restarts a started server once for a burst of changes, such as trust and the settings that it unlocks. */
  restartSoon(): void {
    clearTimeout(this.timer);
    if (this.started) this.timer = setTimeout(() => void this.restart(), 500);
  }

  stop(): Promise<void> {
    clearTimeout(this.timer);
    return this.enqueue(() => this.disconnect());
  }

  /** Whether the server runs, once any start that is under way has ended. */
  async isRunning(): Promise<boolean> {
    await this.queue;
    return this.connection?.client.isRunning() ?? false;
  }

  /** Starts the server if it is not running. If it still cannot start, that shows the reason again. */
  async ensureRunning(): Promise<boolean> {
    if (!(await this.isRunning())) await this.restart();
    return this.isRunning();
  }

  private enqueue(step: () => Promise<void>): Promise<void> {
    this.queue = this.queue.then(step).catch((error: unknown) => void showError(error));
    return this.queue;
  }

  private async connect(mayInstall = false): Promise<void> {
    await this.disconnect();
    let server = await locateServer(this.bundled);
    if ("installWith" in server) {
      if (!mayInstall && !(await this.bundled.wasInstalled())) {
        // Not awaited: an offer can stay unanswered for ever, and must not hold up a restart.
        void this.offerInstall(server.installWith);
        return;
      }
      if (!(await this.bundled.install(server.installWith))) return;
      server = await locateServer(this.bundled);
      if ("installWith" in server) throw new Error("evalens was installed, but its environment does not start.");
    }
    this.connection = new Connection(server, this.mirror);
    await this.connection.open();
  }

  private async disconnect(): Promise<void> {
    await this.connection?.close();
    this.connection = undefined;
  }

  private async offerInstall(base: Python): Promise<void> {
    const choice = await vscode.window.showInformationMessage(
      `evalens is not installed for this project. Install the extension's own copy, with Python ${base.version}? ` +
        "It gets a separate environment, and pip downloads its dependencies.",
      "Install",
      "Not Now",
    );
    if (choice === "Install") await this.enqueue(() => this.connect(true));
  }
}
