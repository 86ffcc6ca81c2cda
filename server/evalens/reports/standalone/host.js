/** Serves the results view from a run's JSON, which schemas/run.schema.json describes. */

/** @import { Attempt, Cell, Detail, Host, Location, Overview, Turn } from "../page/types" */
/** @import { AttemptJson, PlaceJson, ResultJson, RunJson, TurnJson } from "./types" */
import { Table } from "../page/table.js";

const PREVIEWED = 200;

/** @param {RunJson} run @returns {Host} */
export function reportHost(run) {
  const suites = new Map(run.suites.map(({ file }) => [file, loadSuite(run, file)]));
  const find = (/** @type {string} */ file) => /** @type {ReturnType<typeof loadSuite>} */ (suites.get(file));
  return {
    suites: () => Promise.resolve(run.suites.map(({ file, name }) => ({ id: file, label: name }))),
    summary: (file) => Promise.resolve(find(file).table.summary(find(file).overview)),
    rows: (file, ...which) => Promise.resolve(find(file).table.page(find(file).overview, ...which)),
    indexOf: (file, caseId) => Promise.resolve(find(file).table.indexOf(find(file).overview, caseId)),
    detail: (key) => {
      const result = find(key.suite).results.find((one) => one.case === key.case && one.target === key.target);
      return Promise.resolve(result ? asDetail(run, result) : null);
    },
  };
}

/** @param {RunJson} run @param {string} file */
function loadSuite(run, file) {
  const results = withOwnIds(run.results.filter(({ suite }) => suite === file));
  const counts = /** @type {Map<string, number>} */ (new Map());
  for (const result of results) counts.set(result.case, (counts.get(result.case) ?? 0) + 1);
  const table = new Table();
  for (const result of results) table.put({ ...asCell(run, result), targets: counts.get(result.case) ?? 1 });
  const cases = [...new Set(results.map((one) => one.case))];
  const targets = [...new Set(results.map(({ target }) => target))];
  const metrics = run.summary.metrics.filter(({ suite }) => suite === file);
  /** @type {Overview} */
  const overview = { targets, cases, total: cases.length, metrics };
  return { results, table, overview };
}

/** Two cases or rows with one id would share a cell, and one would hide the other. @param {ResultJson[]} results */
function withOwnIds(results) {
  const seen = /** @type {Map<string, number>} */ (new Map());
  return results.map((result) => {
    const key = JSON.stringify([result.case, result.target]);
    const rank = (seen.get(key) ?? 0) + 1;
    seen.set(key, rank);
    return rank > 1 ? { ...result, case: `${result.case} (${String(rank)})` } : result;
  });
}

/** @param {RunJson} run @param {ResultJson} result @returns {Cell} */
function asCell(run, result) {
  const { suite, target, tags, score, seconds, status } = result;
  const failed = result.assertions.filter((one) => one.status === "failed" || one.status === "error");
  return {
    suite,
    case: result.case,
    target,
    parent: result.parent ?? null,
    tags,
    score,
    seconds,
    state: stateOf(result),
    note: result.message,
    passes: result.passes ?? Number(status === "passed"),
    attempts: result.attempts?.length ?? 1,
    costUsd: result.cost_usd,
    madeAt: result.made_at ?? null,
    regraded: run.run.conditions.outputs === "stored",
    input: result.input === null ? null : lastSaid(result.turns?.[0]?.input ?? result.input).slice(0, PREVIEWED),
    preview: result.output?.slice(0, PREVIEWED) ?? null,
    failures: status === "passed" ? [] : [...result.errors, ...failed].map(asFailure),
  };
}

/** @param {ResultJson} result @returns {Cell["state"]} */
function stateOf({ status, waits, xfail }) {
  if (status === "skipped" && waits) return waits === "stale" ? "stale" : "waiting";
  return status === "failed" && xfail ? "xfailed" : status;
}

/** @param {unknown} input */
function lastSaid(input) {
  const last = Array.isArray(input) ? /** @type {unknown[]} */ (input).at(-1) : null;
  const said = last instanceof Object && "content" in last && typeof last.content === "string" ? last.content : input;
  return typeof said === "string" ? said : JSON.stringify(said);
}

/** @param {RunJson} run @param {ResultJson} result @returns {Detail} */
function asDetail(run, result) {
  return {
    ...asCell(run, result),
    location: asLocation(result),
    row: result.row ? asLocation(result.row) : null,
    history: (result.attempts ?? [result]).map(asAttempt),
  };
}

/** @param {AttemptJson} attempt @returns {Attempt} */
function asAttempt(attempt) {
  const { status, errors, output } = attempt;
  return {
    status,
    note: errors.length ? "" : attempt.message,
    errors: errors.map(asFailure),
    turns: (attempt.turns ?? (output === null ? [] : [{ ...attempt, output }])).map(asTurn),
    assertions: attempt.assertions.map((one) => ({
      label: null,
      turn: null,
      expected: null,
      actual: null,
      ...one,
      location: asLocation(one),
    })),
  };
}

/** @param {TurnJson} turn @returns {Turn} */
function asTurn({ input, output, tool_calls: toolCalls, usage, seconds, cost_usd: costUsd }) {
  const inputTokens = usage?.input_tokens ?? null;
  const outputTokens = usage?.output_tokens ?? null;
  return { input, output, toolCalls, inputTokens, outputTokens, seconds, costUsd };
}

/** @param {PlaceJson & { message: string }} fault */
function asFailure(fault) {
  return { message: fault.message, location: asLocation(fault) };
}

/** @param {PlaceJson} place @returns {Location} */
function asLocation({ file, line }) {
  const position = { line: line - 1, character: 0 };
  // The view decodes it, and `%` is the one character that would not survive that.
  return { uri: file.replaceAll("%", "%25"), range: { start: position, end: position } };
}
