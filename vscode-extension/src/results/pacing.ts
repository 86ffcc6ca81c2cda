/** How often the views follow the results, which can change far faster than anyone reads. */

import * as vscode from "vscode";

const INTERVAL_MS = 120;
const ITEMS_AT_ONCE = 100;

/** One call for each burst. */
export function throttle(action: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      action();
    }, INTERVAL_MS);
  };
}

/** Work that grows with a suite waits for a pause in the typing, and for a longer one where there is more to do. */
export function pauseMs(cases: number): number {
  return 200 + Math.min(3000, cases / 10);
}

/** Each test state is a message to the window, and squiggles and lenses queue behind them. This lets those through. */
export async function* paced<Item>(items: Iterable<Item>): AsyncGenerator<Item> {
  let count = 0;
  for (const item of items) {
    yield item;
    // It is answered once the window has dealt with all that was sent before.
    if (++count % ITEMS_AT_ONCE === 0) await vscode.commands.executeCommand("noop");
  }
}
