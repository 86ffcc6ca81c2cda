/** The charts of one suite. Each figure in them is also text, for a screen reader and for copying. */

/** @import { Charts, Figures, RunPoint } from "./types" */
import { h } from "../page/dom.js";
import { number, percent } from "../page/words.js";

const SERIES_COLOURS = 6;
// More than this would not fit on a screen.
const MOST_TAGS = 30;
const PLOT = { width: 460, height: 170, left: 38, right: 12, top: 10, bottom: 24 };

/** @param {Charts} charts */
export function chartSections({ targets, tags, runs }) {
  const earlier = runs.flatMap(({ figures }) => figures.map(({ target }) => target));
  const names = [...new Set([...targets.map(({ target }) => target), ...earlier])];
  const series = (/** @type {string} */ target) => `series-${String(names.indexOf(target) % SERIES_COLOURS)}`;
  // The tags that did worst are the ones to see.
  const all = [...new Set(tags.toSorted((a, b) => (a.rate.value ?? 1) - (b.rate.value ?? 1)).map(({ tag }) => tag))];
  const byTag = all.slice(0, MOST_TAGS).flatMap((tag) => {
    const found = tags.filter((one) => one.tag === tag);
    return found.map((one, index) => figureRow(index ? "" : tag, one, series(one.target), targets.length > 1));
  });
  const cut = `These are the lowest ${number(MOST_TAGS)} of ${number(all.length)} tags.`;
  const byTarget = targets.map((one) => figureRow(one.target, one, series(one.target), false));
  const plots = [plot("Pass rate", "pass_rate", runs, names, series), plot("Score", "score", runs, names, series)];
  const legend = names.map((name) => h("span", `key ${series(name)}`, name));
  return [
    chart("By target", figureTable("Target", byTarget)),
    byTag.length > 0 && chart("By tag", figureTable("Tag", byTag), all.length > MOST_TAGS && h("p", "dim", cut)),
    chart(
      "By run",
      h("div", "plots", ...plots),
      h("div", "legend", ...legend),
      runs.length < 2 && h("p", "dim", "No earlier run of the whole suite is stored where this report was made."),
    ),
  ];
}

/** @param {string} title @param {(Node | false)[]} content */
function chart(title, ...content) {
  return h("section", { class: "chart", "aria-label": title }, h("h3", "", title), ...content);
}

/** @param {string} name @param {HTMLElement[]} rows */
function figureTable(name, rows) {
  const titles = [name, "Pass rate, with its 95% interval", "", "Score", ""];
  const heads = titles.map((text) => h(text ? "th" : "td", "", text));
  return h("table", "figures-table", h("thead", "", h("tr", "", ...heads)), h("tbody", "", ...rows));
}

/** @param {string} name @param {Figures} figures @param {string} series @param {boolean} namesTarget */
function figureRow(name, { target, rate, score }, series, namesTarget) {
  const { value, interval, total } = rate;
  const range = interval && h("span", "dim", ` (${interval.map(percent).join(" to ")})`);
  return h(
    "tr",
    series,
    h("th", { scope: "row", title: name }, name, namesTarget && h("span", "dim target", target)),
    h("td", "", track(value, interval)),
    h("td", "", h("strong", "", value === null ? "none" : percent(value)), ` of ${number(total)}`, range),
    h("td", "", track(score, null)),
    h("td", "", score === null ? "none" : score.toFixed(3)),
  );
}

/** @param {number | null} value @param {number[] | null} interval */
function track(value, interval) {
  const [filled, whisker] = [h("span", "filled"), h("span", "whisker")];
  const [low = 0, high = 0] = interval ?? [];
  const share = (/** @type {number} */ part) => `${String(clamped(part) * 100)}%`;
  filled.style.width = share(value ?? 0);
  Object.assign(whisker.style, { left: share(low), width: share(high - low) });
  return h("div", { class: "track", "aria-hidden": "true" }, filled, interval && whisker);
}

/**
 * @param {string} title @param {string} metric @param {RunPoint[]} runs @param {string[]} targets
 * @param {(target: string) => string} series
 */
function plot(title, metric, runs, targets, series) {
  const { width, height, left, right, top, bottom } = PLOT;
  const isAlone = runs.length === 1;
  const x = (/** @type {number} */ at) => left + (width - left - right) * (isAlone ? 0.5 : at / (runs.length - 1));
  const y = (/** @type {number} */ value) => top + (height - top - bottom) * (1 - clamped(value));
  const shown = metric === "score" ? (/** @type {number} */ value) => String(Number(value.toFixed(3))) : percent;
  const grid = [0, 0.25, 0.5, 0.75, 1].flatMap((value) => [
    shape("line", { x1: left, x2: width - right, y1: y(value), y2: y(value) }),
    shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, shown(value)),
  ]);
  const lines = targets.map((target) => {
    const points = runs.flatMap(({ about, figures }, index) => {
      const found = figures.find((one) => one.target === target && one.name === metric);
      return found ? [{ cx: x(index), cy: y(found.value), label: `${target}: ${shown(found.value)} in ${about}` }] : [];
    });
    const path = shape("polyline", { points: points.map(({ cx, cy }) => `${String(cx)},${String(cy)}`).join(" ") });
    const dots = points.map(({ label, cx, cy }) =>
      shape("circle", { cx, cy, r: 3.5, role: "img" }, shape("title", {}, label)),
    );
    return shape("g", { class: series(target) }, path, ...dots);
  });
  const last = { x: x(runs.length - 1), y: height - 6, "text-anchor": isAlone ? "middle" : "end" };
  const ends = [shape("text", last, "this run")];
  if (!isAlone) ends.push(shape("text", { x: left, y: height - 6 }, runs[0]?.time ?? ""));
  const drawing = shape("svg", { viewBox: `0 0 ${String(width)} ${String(height)}` }, ...grid, ...ends, ...lines);
  return h("figure", "plot", h("figcaption", "dim", title), drawing);
}

/** @param {number} share */
function clamped(share) {
  return Math.min(1, Math.max(0, share));
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}
