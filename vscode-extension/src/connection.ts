/** One language client, with the listeners that live as long as it does. */

import * as vscode from "vscode";
import { CloseAction, type ErrorHandler, LanguageClient } from "vscode-languageclient/node";
import { DuplicateFilter } from "./duplicates";
import { SYNCED_FILES, WATCHED_FILES } from "./files";
import type { Server } from "./locate";
import { log, messageOf } from "./log";
import type { Mirror } from "./results/mirror";
import { processOptions } from "./trust";
import { reportViewports } from "./viewport";

export class Connection {
  readonly client: Client;
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly server: Server,
    mirror: Mirror,
  ) {
    const duplicates = new DuplicateFilter();
    const watcher = vscode.workspace.createFileSystemWatcher(WATCHED_FILES);
    this.client = new Client(
      "evalens",
      { command: server.command, args: server.args, options: processOptions() },
      {
        documentSelector: SYNCED_FILES,
        initializationOptions: {
          trusted: vscode.workspace.isTrusted,
          trustLocal: vscode.workspace.getConfiguration("evalens").get("trustLocal", false),
          python: server.python,
          results: true,
        },
        initializationFailedHandler: () => false,
        synchronize: { fileEvents: watcher },
        middleware: { handleDiagnostics: (uri, diagnostics, next) => duplicates.handle(uri, diagnostics, next) },
        outputChannel: log,
      },
    );
    const { client } = this;
    this.listeners = vscode.Disposable.from(duplicates, watcher, reportViewports(client), mirror.follow(client));
  }

  async open(): Promise<void> {
    const command = [this.server.command, ...this.server.args].join(" ");
    log.info(`Starting ${command}`);
    try {
      await this.client.start();
    } catch (cause) {
      throw new Error(`The evalens server did not start. The log has the output of "${command}".`, { cause });
    }
    this.client.hasStarted = true;
  }

  async close(): Promise<void> {
    this.listeners.dispose();
    await this.client.dispose().catch((error: unknown) => log.warn(messageOf(error)));
  }
}

/** Leaves a failed start to `open` to report. The stock client retries, with several notifications each time. */
class Client extends LanguageClient {
  hasStarted = false;

  override error(message: string, data?: unknown, notify?: boolean | "force"): void {
    super.error(message, data, this.hasStarted && notify);
  }

  override createDefaultErrorHandler(maxRestarts?: number): ErrorHandler {
    const stock = super.createDefaultErrorHandler(maxRestarts);
    return {
      error: (...details) => stock.error(...details),
      closed: () => (this.hasStarted ? stock.closed() : { action: CloseAction.DoNotRestart }),
    };
  }
}
