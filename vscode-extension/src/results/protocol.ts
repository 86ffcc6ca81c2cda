/** The server's own messages, from docs/protocol.md. The shapes of results are with the view that shows them. */

import type { Cell, Key, Location } from "#page/types";

export interface Test {
  suite: string;
  case?: string | null;
}

export interface TestNode extends Location, Test {
  tags: string[];
  /** How many rows a case has, listed or not. */
  rows: number;
  hasChildren: boolean;
}

export interface Run {
  run: number;
  ticket?: string | null;
  state: "started" | "running" | "ended";
  title: string;
  tests: Test[];
  exclude: Test[];
  total: number;
  done: number;
  failed: number;
  costUsd: number | null;
  stopped: string | null;
}

export interface Changes {
  run: number | null;
  cells: Cell[];
  removed: Key[];
}
