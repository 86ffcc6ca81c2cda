/** What the results view needs from its host. `Cell`, `Detail` and `Metric` are those of docs/protocol.md. */

export interface Host {
  suites(): Promise<Suite[]>;
  summary(suite: string): Promise<Summary>;
  /** `count` of the rows that pass the filter, from the one at index `first`. */
  rows(suite: string, filter: Filter, first: number, count: number): Promise<Page>;
  /** The index of a case, or of its first row, with no filter. It is -1 if there is none. */
  indexOf(suite: string, caseId: string): Promise<number>;
  detail(key: Key): Promise<Detail | null>;
  // The view offers these only if the host has them.
  open?: (location: Location) => void;
  diff?: (diff: Diff) => void;
  /** Runs one case, those that pass a filter, or with null the whole suite. */
  run?: (suite: string, which: Key | Filter | null) => void;
}

export interface View {
  /** Shows a suite, and with a case, selects that. */
  show(suite: string, caseId?: string, target?: string): void;
  /** Asks the host again, keeping the filter, the selection and the scroll position. */
  refresh(): void;
}

export interface Suite {
  id: string;
  label: string;
}

export interface Overview {
  targets: string[];
  /** Those that have results, in file order. */
  cases: string[];
  total: number;
  metrics: Metric[];
}

export interface Summary {
  targets: { name: string; counts: Counts; costUsd: number | null }[];
  /** How many cases have results, of the suite's `total`. */
  cases: number;
  total: number;
  /** How many rows each choice of `Filter.group` has. */
  groups: Record<NonNullable<Filter["group"]>, number>;
  tags: string[];
  metrics: Metric[];
}

export type State = "passed" | "failed" | "error" | "skipped" | "xfailed" | "stale" | "waiting" | "changed";
export type Group = "passed" | "failed" | "error" | "outdated" | "skipped";
export type Counts = Record<Group, number>;

export interface Filter {
  text: string;
  group: Group | "differing" | "regressed" | null;
  tag: string | null;
}

export interface Page {
  total: number;
  rows: Row[];
}

export interface Row {
  case: string;
  /** One for each target. */
  cells: (Cell | null)[];
}

export interface Key {
  suite: string;
  case: string;
  target: string;
}

export interface Location {
  uri: string;
  range: Record<"start" | "end", { line: number; character: number }>;
}

export interface Diff {
  title: string;
  expected: string;
  actual: string;
}

export interface Cell extends Key {
  parent: string | null;
  /** How many targets its case runs on, if that is known. */
  targets?: number;
  tags: string[];
  state: State;
  note: string;
  score: number | null;
  passes: number;
  attempts: number;
  seconds: number;
  costUsd: number | null;
  madeAt: number | null;
  regraded: boolean;
  /** The baseline in which it did better. */
  regression?: string | null;
  input: string | null;
  preview: string | null;
  failures: { message: string; location: Location; expected?: string; actual?: string }[];
}

export interface Detail extends Cell {
  location: Location;
  row: Location | null;
  history: Attempt[];
}

export interface Attempt {
  status: State;
  note: string;
  errors: { message: string; location: Location }[];
  turns: Turn[];
  assertions: Assertion[];
}

export interface Turn {
  input: unknown;
  output: string;
  toolCalls: { name: string; args: unknown; result?: unknown }[] | null;
  inputTokens: number | null;
  outputTokens: number | null;
  seconds: number | null;
  costUsd: number | null;
}

export interface Assertion {
  type: string;
  label: string | null;
  status: State;
  score: number;
  message: string;
  turn: number | null;
  expected: string | null;
  actual: string | null;
  location: Location;
}

export interface Metric {
  target: string;
  name: string;
  value: number | null;
  count: number;
  min: number | null;
  gate: "held" | "missed" | "undecided" | "not judged" | null;
  classes?: Record<string, { precision: number | null; recall: number; f1: number; support: number }> | null;
  confusion?: Record<string, Record<string, number>> | null;
}
