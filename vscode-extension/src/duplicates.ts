/** Hides a syntax error that another extension, such as the built-in JSON one, already shows on the same line. */

import * as vscode from "vscode";

type Publish = (uri: vscode.Uri, diagnostics: vscode.Diagnostic[]) => void;

const SHARED_CODES: unknown[] = ["syntax", "duplicate-key"];

export class DuplicateFilter implements vscode.Disposable {
  /** By URI, for each file whose diagnostics could be doubled: a function that filters them afresh. */
  private readonly refreshers = new Map<string, () => void>();

  // The other extension may report after the server does, or withdraw its report.
  private readonly listener = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
    for (const uri of uris) this.refreshers.get(uri.toString())?.();
  });

  handle(uri: vscode.Uri, diagnostics: vscode.Diagnostic[], publish: Publish): void {
    if (!diagnostics.some(couldBeDoubled)) {
      this.refreshers.delete(uri.toString());
      publish(uri, diagnostics);
      return;
    }
    let shown: vscode.Diagnostic[] | undefined;
    const refresh = () => {
      const taken = linesReportedByOthers(uri);
      const wanted = diagnostics.filter((each) => !(couldBeDoubled(each) && taken.has(each.range.start.line)));
      // Publishing fires the listener again, so it has to stop once nothing changes.
      if (shown?.length === wanted.length && shown.every((each, index) => each === wanted[index])) return;
      shown = wanted;
      publish(uri, wanted);
    };
    this.refreshers.set(uri.toString(), refresh);
    refresh();
  }

  dispose(): void {
    this.listener.dispose();
  }
}

function couldBeDoubled(diagnostic: vscode.Diagnostic): boolean {
  return SHARED_CODES.includes(typeof diagnostic.code === "object" ? diagnostic.code.value : diagnostic.code);
}

/** A spelling hint is no substitute for a syntax error, so only errors and warnings count. */
function linesReportedByOthers(uri: vscode.Uri): Set<number> {
  const others = vscode.languages
    .getDiagnostics(uri)
    .filter(({ source, severity }) => !source?.startsWith("evalens") && severity <= vscode.DiagnosticSeverity.Warning);
  return new Set(others.map((diagnostic) => diagnostic.range.start.line));
}
