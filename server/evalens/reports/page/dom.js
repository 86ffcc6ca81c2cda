/** Building elements. Strings become text nodes, never markup, so a model's text stays text. */

/** @import { State } from "./types" */
import { STATES } from "./words.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes A string is the class.
 * @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  const entries = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(entries)) if (value) element.setAttribute(name, value);
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children. If one had the focus, the new one with its `data-key` gets it.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  element.replaceChildren(...children.filter((child) => child !== false && child !== null && child !== undefined));
  const heir = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/** @param {Record<string, string>} attributes @param {() => void} action @param {Child[]} children */
export function button(attributes, action, ...children) {
  const element = h("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", action);
  return element;
}

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
// Each group has a shape of its own, so that none is told apart by colour alone.
const SHAPES = {
  passed: `${RING}M5.25 8.25l2 2l3.5-4.25`,
  failed: `${RING}M5.75 5.75l4.5 4.5m0-4.5l-4.5 4.5`,
  error: "M8 2l6.5 11.5h-13zM8 6.5v3m0 2v.01",
  outdated: `${RING}M8 4.75V8l2.25 1.5`,
  skipped: `${RING}M5.5 8h5`,
  regressed: "M8 2.75v10.5M3.75 9L8 13.25L12.25 9",
  run: "M4.5 2.75v10.5L13 8z",
  close: "M4 4l8 8m0-8l-8 8",
};

/** @param {keyof typeof SHAPES} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", `icon ${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", SHAPES[name]);
  return svg;
}

/** A state's icon and word. @param {State} state */
export function verdict(state) {
  const { group, word } = STATES[state];
  return h("span", `verdict ${group}`, icon(group), word);
}

/** A bar of coloured shares. @param {[string, number][]} shares A class and a weight for each. */
export function bar(shares) {
  const parts = shares.map(([name, weight]) => {
    const part = h("span", name);
    part.style.flexGrow = String(weight * 1000);
    return weight > 0 && part;
  });
  return h("div", { class: "bar", "aria-hidden": "true" }, ...parts);
}

/**
 * Wraps a loader so that only one call is under way, and the last one asked for is never dropped.
 * @param {() => Promise<void>} load
 * @param {(error: unknown) => void} onError
 */
export function oneAtATime(load, onError) {
  let isBusy = false;
  let isWanted = false;
  async function work() {
    isBusy = true;
    while (isWanted) {
      isWanted = false;
      await load().catch(onError);
    }
    isBusy = false;
  }
  return () => {
    isWanted = true;
    if (!isBusy) void work();
  };
}
