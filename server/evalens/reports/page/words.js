/** How states and figures are worded, in the view and around it. */

/** @import { Counts, Group, State } from "./types" */

/** @type {Record<State, { group: Group, word: string }>} */
export const STATES = {
  passed: { group: "passed", word: "passed" },
  failed: { group: "failed", word: "failed" },
  error: { group: "error", word: "error" },
  skipped: { group: "skipped", word: "skipped" },
  xfailed: { group: "skipped", word: "failed as expected" },
  stale: { group: "outdated", word: "stale" },
  waiting: { group: "outdated", word: "needs a run" },
  changed: { group: "outdated", word: "changed" },
};

/** @type {[Group, string][]} */
export const GROUPS = [
  ["passed", "Passed"],
  ["failed", "Failed"],
  ["error", "Errored"],
  ["outdated", "Out of date"],
  ["skipped", "Skipped"],
];

/** @returns {Counts} */
export function noCounts() {
  return { passed: 0, failed: 0, error: 0, outdated: 0, skipped: 0 };
}

/** @param {number} count */
export function number(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Never rounds to 100% or 0% from anything else. @param {number} share */
export function percent(share) {
  const tenths = Math.round(share * 1000);
  return `${String((share > 0 && share < 1 ? Math.min(999, Math.max(1, tenths)) : tenths) / 10)}%`;
}

/** @param {number} usd */
export function money(usd) {
  const digits = usd > 0 && usd < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return usd.toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}

/** @param {number} seconds */
export function duration(seconds) {
  return seconds < 1 ? `${String(Math.max(1, Math.round(seconds * 1000)))} ms` : `${seconds.toFixed(1)} s`;
}

/** Joins the facts that are known. @param {(string | false | null | undefined)[]} parts */
export function facts(...parts) {
  return parts.filter(Boolean).join(" · ");
}
