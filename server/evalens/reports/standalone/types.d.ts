/** What the page embeds. The `...Json` types are the parts of schemas/run.schema.json that it reads. */

import type { Metric, Turn } from "../page/types";

type Status = "passed" | "failed" | "error" | "skipped";

export interface PageData {
  report: RunJson;
  exitCode: 0 | 1 | 2;
  words: { counts: string; about: string; stopped: string | null; against?: string; tally?: string };
  /** One for each suite. */
  charts: Charts[];
}

export interface Charts {
  targets: Figures[];
  tags: (Figures & { tag: string })[];
  /** The oldest first, and this run last. */
  runs: RunPoint[];
}

export interface Figures {
  target: string;
  rate: RateJson;
  score: number | null;
}

export interface RunPoint {
  about: string;
  time: string;
  figures: { target: string; name: string; value: number }[];
}

export interface RunJson {
  run: { commit: { branch: string | null } | null; conditions: Record<string, string> };
  summary: { metrics: (Metric & { suite: string })[]; errors: FaultJson[]; warnings: FaultJson[] };
  suites: { file: string; name: string }[];
  results: ResultJson[];
  comparison?: ComparisonJson;
}

export interface PlaceJson {
  file: string;
  line: number;
}

export interface FaultJson extends PlaceJson {
  message: string;
}

export interface AssertionJson extends FaultJson {
  type: string;
  status: Status;
  score: number;
}

export interface TurnJson {
  input: unknown;
  output: string;
  tool_calls: Turn["toolCalls"];
  usage: { input_tokens: number | null; output_tokens: number | null } | null;
  seconds: number | null;
  cost_usd: number | null;
}

export interface AttemptJson extends Omit<TurnJson, "output"> {
  status: Status;
  score: number | null;
  output: string | null;
  message: string;
  seconds: number;
  assertions: AssertionJson[];
  errors: FaultJson[];
  turns?: TurnJson[];
  made_at?: number;
  waits?: "stale" | "run" | "regrade";
}

export interface ResultJson extends AttemptJson, PlaceJson {
  suite: string;
  case: string;
  target: string;
  parent?: string;
  row?: PlaceJson;
  tags: string[];
  xfail: string | null;
  passes?: number;
  attempts?: AttemptJson[];
}

export interface RateJson {
  total: number;
  value: number | null;
  interval: number[] | null;
}

export interface ChangeJson {
  kind: string;
  suite: string;
  case: string;
  target: string;
  before: Status | null;
  after: Status | null;
  regressed: AssertionJson[];
  notes: string[];
}

export interface ComparisonJson {
  reason: string | null;
  differences: string[];
  target_changes: string[];
  targets: { target: string; before: RateJson; after: RateJson; reading: string }[];
  changes: ChangeJson[];
}
