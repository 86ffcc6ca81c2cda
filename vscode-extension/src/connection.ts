/** One language client, with the listeners that live as long as it does. */

import * as vscode from "vscode";
import { CloseAction, ErrorAction, type ErrorHandler, LanguageClient } from "vscode-languageclient/node";
import { DuplicateFilter } from "./duplicates";
import { SYNCED_FILES, WATCHED_FILES } from "./files";
import { keepLensesCurrent } from "./lenses";
import type { Server } from "./locate";
import { log, messageOf, showWarning } from "./log";
import type { Mirror } from "./results/mirror";
import { processOptions } from "./trust";
import { reportViewports } from "./viewport";

const RESTARTED =
  "The evalens server ended unexpectedly, and was started again. Any run under way has stopped, " +
  "and its finished results are kept.";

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
          vscode: true,
        },
        initializationFailedHandler: () => false,
        synchronize: { fileEvents: watcher },
        middleware: { handleDiagnostics: (uri, diagnostics, next) => duplicates.handle(uri, diagnostics, next) },
        outputChannel: log,
      },
    );
    this.listeners = vscode.Disposable.from(
      duplicates,
      watcher,
      reportViewports(this.client),
      keepLensesCurrent(this.client, mirror),
      mirror.follow(this.client),
    );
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

/**
 * The stock client retries a failed start, with several notifications each time, and restarts after a crash with none.
 * This one leaves the first to `open` to report, and tells of the second.
 */
class Client extends LanguageClient {
  hasStarted = false;

  override error(message: string, data?: unknown, notify?: boolean | "force"): void {
    super.error(message, data, this.hasStarted && notify);
  }

  override createDefaultErrorHandler(maxRestarts?: number): ErrorHandler {
    const stock = super.createDefaultErrorHandler(maxRestarts);
    return {
      // A write to a server that has just died fails, and `closed` then says all that there is to say.
      error: async (...details) => {
        const result = await stock.error(...details);
        return { ...result, handled: result.action === ErrorAction.Continue };
      },
      closed: async () => {
        if (!this.hasStarted) return { action: CloseAction.DoNotRestart };
        const result = await stock.closed();
        if (result.action === CloseAction.Restart) void showWarning(RESTARTED);
        return result;
      },
    };
  }
}
