/** Metrics by targets, and their confusion matrices. */

/** @import { Group, Metric, Summary } from "./types" */
import { bar, h, icon } from "./dom.js";
import { number, percent } from "./words.js";

/** @type {Record<NonNullable<Metric["gate"]>, Group>} */
const GATES = { held: "passed", missed: "failed", undecided: "error", "not judged": "skipped" };
// A model that answers freely makes a class of each answer, and the matrix grows with the square of that.
const MOST_CLASSES = 40;

/** @param {Summary} summary */
export function metricSections({ metrics, targets }) {
  if (!metrics.length) return [h("p", "empty", "There are no metrics yet.")];
  const rows = [...new Set(metrics.map(({ name }) => name))].map((name) => {
    const found = targets.map((target) => metrics.find((one) => one.name === name && one.target === target.name));
    return h("tr", "", h("th", { scope: "row" }, name), ...found.map((one) => h("td", "", ...measure(one))));
  });
  const head = h("tr", "", ...["Metric", ...targets.map(({ name }) => name)].map(columnHead));
  return [h("table", "measures", h("thead", "", head), h("tbody", "", ...rows)), ...metrics.map(confusionMatrix)];
}

/** @param {Metric} metric */
export function gateVerdict({ name, gate, min }) {
  if (gate === null || min === null) return null;
  return h("span", `verdict ${GATES[gate]}`, icon(GATES[gate]), `gate of ${figure(name, min)} ${gate}`);
}

/** @param {string} name @param {number} value */
function figure(name, value) {
  return name === "score" ? value.toFixed(3) : percent(value);
}

/** @param {string} name */
function columnHead(name) {
  return h("th", { scope: "col", title: name }, name);
}

/** @param {Metric | undefined} metric */
function measure(metric) {
  if (!metric) return [];
  const { name, value, count, gate } = metric;
  const size = h("span", "dim", ` of ${number(count)}`);
  return [
    h("div", "", h("strong", "", value === null ? "none" : figure(name, value)), size),
    bar([
      [gate ? GATES[gate] : "plain", value ?? 0],
      ["rest", 1 - (value ?? 0)],
    ]),
    gateVerdict(metric),
  ];
}

/** @param {Metric} metric */
function confusionMatrix({ name, target, confusion, classes }) {
  if (!confusion) return null;
  // In a Map, a class may be called `constructor`.
  const counts = new Map(Object.entries(confusion).map(([actual, row]) => [actual, new Map(Object.entries(row))]));
  const scores = new Map(Object.entries(classes ?? {}));
  const all = [...new Set([...counts.keys(), ...[...counts.values()].flatMap((row) => [...row.keys()])])];
  const shown = all.slice(0, MOST_CLASSES);
  const rows = [...counts].slice(0, MOST_CLASSES).map(([expected, row]) => {
    const total = [...row.values()].reduce((sum, count) => sum + count, 0);
    const cells = shown.map((predicted) => {
      const count = row.get(predicted) ?? 0;
      const cell = h("td", `heat ${!count ? "dim" : predicted === expected ? "passed" : "failed"}`, number(count));
      cell.style.setProperty("--share", String(count && 0.25 + (0.75 * count) / total));
      return cell;
    });
    const { precision, recall, f1 } = scores.get(expected) ?? {};
    const figures = [precision, recall, f1].map((value) => h("td", "", value?.toFixed(2) ?? "–"));
    return h("tr", "", h("th", { scope: "row", title: expected }, expected), ...cells, ...figures);
  });
  const head = h(
    "thead",
    "",
    h("tr", "", h("td", ""), h("td", { class: "dim", colspan: String(shown.length) }, "Predicted")),
    h("tr", "", h("td", "dim", "Expected"), ...[...shown, "Precision", "Recall", "F1"].map(columnHead)),
  );
  return h(
    "section",
    "",
    h("h3", "", name, h("span", "dim", ` · ${target}`)),
    h("table", { class: "confusion", "aria-label": `Confusion matrix of ${name}` }, head, h("tbody", "", ...rows)),
    all.length > shown.length && h("p", "dim", `The first ${number(shown.length)} of ${number(all.length)} classes.`),
  );
}
