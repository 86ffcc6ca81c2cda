/** One language client, with the listeners that live as long as it does. */

import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";
import { DuplicateFilter } from "./duplicates";
import { EVAL_FILE_PATTERNS, SYNCED_FILES } from "./files";
import type { Server } from "./locate";
import { log, messageOf } from "./log";
import { processOptions } from "./trust";
import { reportViewports } from "./viewport";

export class Connection {
  readonly client: LanguageClient;
  private readonly listeners: vscode.Disposable;

  constructor({ command, args, python }: Server) {
    log.info(`Starting ${[command, ...args].join(" ")}`);
    const duplicates = new DuplicateFilter();
    const watchers = EVAL_FILE_PATTERNS.map((pattern) => vscode.workspace.createFileSystemWatcher(pattern));
    this.client = new LanguageClient(
      "evalens",
      { command, args, options: processOptions() },
      {
        documentSelector: SYNCED_FILES,
        initializationOptions: { trusted: vscode.workspace.isTrusted, python },
        synchronize: { fileEvents: watchers },
        middleware: { handleDiagnostics: (uri, diagnostics, next) => duplicates.handle(uri, diagnostics, next) },
        outputChannel: log,
      },
    );
    this.listeners = vscode.Disposable.from(duplicates, reportViewports(this.client), ...watchers);
  }

  async close(): Promise<void> {
    this.listeners.dispose();
    await this.client.dispose().catch((error: unknown) => log.warn(messageOf(error)));
  }
}
