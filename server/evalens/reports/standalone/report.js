/** The page of one run: its verdict, a summary with charts, and the results view. */

/** @import { Group, Host } from "../page/types" */
/** @import { ChangeJson, ComparisonJson, PageData, RateJson } from "./types" */
import { button, fill, h, icon } from "../page/dom.js";
import { metricSections } from "../page/metrics.js";
import { mount } from "../page/view.js";
import { facts, number, percent } from "../page/words.js";
import { chartSections } from "./charts.js";
import { reportHost } from "./host.js";

/** By exit code. @type {[[Group, string], [Group, string], [Group, string]]} */
const OUTCOMES = [
  ["passed", "Passed"],
  ["failed", "Failed"],
  ["error", "Could not tell"],
];
/** @type {Record<string, Group>} */
const CHANGE_TONES = { regression: "failed", fix: "passed", added: "outdated", "not assessed": "skipped" };
const FIRST_CHANGES = 6;
// A broken dataset can have a note for each row, which would push the charts out of sight.
const MOST_NOTES = 50;

export function showReport() {
  /** @type {unknown} */
  const parsed = JSON.parse(document.getElementById("data")?.textContent ?? "");
  const data = /** @type {PageData} */ (parsed);
  const host = reportHost(data.report);
  const panes = { Summary: h("div", { class: "summary", tabindex: "0" }), Results: h("div", "pane") };
  const tabs = h("nav", { class: "tabs", "aria-label": "Report" });
  /** @type {ReturnType<typeof mount> | undefined} */
  let view;

  function choose(/** @type {string} */ chosen) {
    for (const [name, pane] of Object.entries(panes)) pane.hidden = name !== chosen;
    const tab = (/** @type {string} */ name) =>
      button({ "data-key": name, "aria-pressed": String(name === chosen) }, () => choose(name), name);
    fill(tabs, ...Object.keys(panes).map(tab));
    // Its grid measures itself, so it must be in sight when it is made.
    if (chosen === "Results") view ??= mount(panes.Results, host);
  }

  /** @param {ChangeJson} change */
  function open(change) {
    choose("Results");
    view?.show(change.suite, change.case, change.target);
  }

  const [group, outcome] = OUTCOMES[data.exitCode];
  const heading = h("span", `verdict ${group}`, icon(group), outcome);
  const title = h("h1", "", heading, h("span", "counts", data.words.counts));
  const header = h("header", "banner", title, h("p", "dim", facts(data.words.about, data.report.run.commit?.branch)));
  fill(document.body, h("div", "report", header, tabs, ...Object.values(panes)));
  choose("Summary");
  void summarySections(data, host, open).then((sections) => fill(panes.Summary, ...sections));
}

/** @param {PageData} data @param {Host} host @param {(change: ChangeJson) => void} open */
async function summarySections({ report, words, charts }, host, open) {
  const { errors, warnings } = report.summary;
  const notes = [...errors, ...warnings].slice(0, MOST_NOTES).map((fault) => {
    const tone = errors.includes(fault) ? "failed" : "error";
    return h("p", `note text ${tone}`, `${fault.file}:${String(fault.line)}: ${fault.message}`);
  });
  const unshown = errors.length + warnings.length - notes.length;
  const suites = report.suites.map(async ({ file, name }, index) => {
    const summary = await host.summary(file);
    // The charts have these two, unless they are gates.
    const metrics = summary.metrics.filter((one) => one.gate ?? !["pass_rate", "score"].includes(one.name));
    const measures = metrics.length > 0 && h("div", "metrics", ...metricSections({ ...summary, metrics }));
    return h("article", "", h("h2", "", name), ...(charts[index] ? chartSections(charts[index]) : []), measures);
  });
  return [
    words.stopped && h("p", "note text error", words.stopped),
    ...notes,
    unshown > 0 && h("p", "dim", `And ${number(unshown)} more errors and warnings.`),
    report.comparison && comparisonSection(report.comparison, words, open),
    ...(await Promise.all(suites)),
  ];
}

/** @param {ComparisonJson} comparison @param {PageData["words"]} words @param {(change: ChangeJson) => void} open */
function comparisonSection({ reason, differences, target_changes, targets, changes }, words, open) {
  const rate = (/** @type {RateJson} */ { value, total, interval }) =>
    value === null || !interval
      ? "none"
      : `${percent(value)} of ${number(total)} (${interval.map(percent).join(" to ")})`;
  const shifts = targets.map(({ target, before, after, reading }) =>
    h("p", "", h("span", "name", target), `: ${rate(before)}, then ${rate(after)}. `, h("span", "dim", reading)),
  );
  const list = h("ul", "changes");
  const more = button({ class: "link" }, () => extend(list.childElementCount * 9));
  function extend(/** @type {number} */ count) {
    const next = changes.slice(list.childElementCount, list.childElementCount + count);
    list.append(...next.map((one) => changeItem(one, targets.length > 1, open)));
    more.hidden = list.childElementCount === changes.length;
    more.textContent = `Show more (${number(changes.length - list.childElementCount)} left)`;
  }
  extend(FIRST_CHANGES);
  const mismatch = ["The conditions differ, so the two runs do not match:", ...differences].join("\n");
  return h(
    "article",
    { "aria-label": "Comparison" },
    h("h2", "", words.against),
    h("p", "", h("strong", "", `${words.tally ?? ""}. `), reason),
    differences.length > 0 && h("p", "note text error", mismatch),
    ...target_changes.map((one) => h("p", "dim", ...withCode(one))),
    ...shifts,
    list,
    more,
  );
}

/** @param {ChangeJson} change @param {boolean} namesTarget @param {(change: ChangeJson) => void} open */
function changeItem(change, namesTarget, open) {
  const { kind, before, after, regressed, notes } = change;
  const name = after ? button({ class: "link" }, () => open(change), change.case) : h("span", "", change.case);
  const [was, is] = [before ?? "absent", after ?? "absent"];
  const movement = was === is ? `${is} both times` : `${was}, then ${is}`;
  const about = h("span", "dim", ` ${facts(namesTarget && `on ${change.target}`, movement, change.suite)}`);
  const failures = regressed.map(({ type, message }) => h("div", "text", h("code", "", type), ` ${message}`));
  const remarks = notes.map((note) => h("div", "text", ...withCode(note)));
  const details = h("div", "", name, about, ...failures, ...remarks);
  return h("li", CHANGE_TONES[kind] ?? "error", h("span", "kind verdict", kind), details);
}

/** Names are between backticks. @param {string} text */
function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", "", part) : part));
}
