/** One result in full: its assertions, and the transcript of each attempt. */

/** @import { Assertion, Attempt, Detail, Host, Location, Turn } from "./types" */
import { button, fill, h, icon, verdict } from "./dom.js";
import { duration, facts, money, number, STATES } from "./words.js";

// Laying out more than this at once would hold up the keyboard.
const SHOWN_CHARACTERS = 20_000;

export class DetailPane {
  element = h("aside", { class: "detail", "aria-label": "Selected result", tabindex: "0", hidden: "hidden" });
  #host;
  #close;
  /** @type {Detail | null} */
  #detail = null;
  #attempt = 0;

  /** @param {Host} host @param {() => void} close */
  constructor(host, close) {
    this.#host = host;
    this.#close = close;
  }

  /** @param {Detail | null} detail */
  show(detail) {
    const before = this.#detail;
    // Redrawing would lose the user's text selection and what they have unfolded.
    if (JSON.stringify(detail) === JSON.stringify(before)) return;
    this.#detail = detail;
    this.element.hidden = !detail;
    if (!detail) return;
    if (before?.case !== detail.case || before.target !== detail.target || !detail.history[this.#attempt]) {
      this.#attempt = Math.max(0, detail.history.findIndex(({ status }) => status === detail.state));
      this.element.scrollTop = 0;
    }
    this.#draw(detail);
  }

  /** @param {Detail} detail */
  #draw(detail) {
    const attempt = detail.history[this.#attempt];
    const note = detail.note || attempt?.note;
    const { group } = STATES[detail.state];
    this.element.classList.toggle("is-outdated", group === "outdated");
    fill(
      this.element,
      this.#header(detail),
      note && !attempt?.errors.some(({ message }) => note.includes(message)) && h("p", `note ${group}`, note),
      detail.regression && h("p", "note regressed", `It did better in the baseline "${detail.regression}".`),
      detail.history.length > 1 && this.#attempts(detail),
      ...(attempt ? this.#sections(detail, attempt) : []),
    );
  }

  /** @param {Detail} detail */
  #header(detail) {
    const { run } = this.#host;
    const key = { suite: detail.suite, case: detail.case, target: detail.target };
    const made = detail.madeAt === null ? null : new Date(detail.madeAt * 1000);
    const figures = facts(
      detail.target,
      detail.score !== null && !Number.isInteger(detail.score) && `score ${detail.score.toFixed(2)}`,
      made && duration(detail.seconds),
      detail.costUsd !== null && money(detail.costUsd),
      made && `${detail.regraded ? "re-graded, output from " : ""}${when(made)}`,
    );
    const tool = (/** @type {string} */ name) => ({ class: "tool", "data-key": name, "aria-label": name, title: name });
    return h(
      "header",
      "",
      h(
        "div",
        "title",
        h("h2", "", detail.case),
        verdict(detail.state),
        run && button(tool("Run this case"), () => run(detail.suite, key), icon("run")),
        button(tool("Close"), this.#close, icon("close")),
      ),
      h("div", "about", h("span", "dim", figures), this.#link(detail.location), detail.row && this.#link(detail.row)),
    );
  }

  /** @param {Detail} detail */
  #attempts(detail) {
    const buttons = detail.history.map(({ status }, index) => {
      const name = `Attempt ${String(index + 1)}`;
      const state = { "aria-pressed": String(index === this.#attempt), "aria-label": `${name}, ${status}` };
      const choose = () => {
        this.#attempt = index;
        this.#draw(detail);
      };
      return button({ class: "chip", "data-key": name, ...state }, choose, icon(STATES[status].group), name);
    });
    return h("div", "chips", ...buttons);
  }

  /** @param {Detail} detail @param {Attempt} attempt */
  #sections(detail, { errors, turns, assertions }) {
    const list = (/** @type {Assertion[]} */ some) =>
      some.length > 0 && h("ul", "assertions", ...some.map((one, at) => this.#assertion(detail, one, some[at - 1])));
    // An assertion of a turn that never ran has no place in the transcript.
    const overall = list(assertions.filter(({ turn }) => turn === null || turn > turns.length));
    const transcript = turns.flatMap((turn, index) => [
      turns.length > 1 && h("h4", "", `Turn ${String(index + 1)}`),
      ...turnMessages(turn),
      list(assertions.filter((one) => one.turn === index + 1)),
    ]);
    const sections = [
      overall && h("section", "", h("h3", "", "Assertions"), overall),
      turns.length > 0 && h("section", "transcript", h("h3", "", "Transcript"), ...transcript),
    ];
    const hasFailedTurn = assertions.some(({ turn, status }) => turn !== null && status === "failed");
    return [
      ...errors.map(({ message, location }) => h("div", "note error", longText(message), this.#link(location))),
      ...(hasFailedTurn ? sections.reverse() : sections),
    ];
  }

  /** @param {Detail} detail @param {Assertion} assertion @param {Assertion} [before] */
  #assertion(detail, { type, label, status, score, message, expected, actual, location }, before) {
    const { diff } = this.#host;
    const { group, word } = STATES[status];
    const texts = status === "failed" && expected !== null && actual !== null && { expected, actual };
    return h(
      "li",
      group,
      h(
        "div",
        "title",
        h("span", { role: "img", "aria-label": word, title: word }, icon(group)),
        h("code", "", type),
        h("span", "dim grow", facts(label, !Number.isInteger(score) && `score ${score.toFixed(2)}`)),
        texts && diff && button({ class: "link" }, () => diff({ title: detail.case, ...texts }), "Diff"),
        this.#link(location),
      ),
      // One reason often skips many.
      message && (status !== "skipped" || message !== before?.message) && longText(message),
    );
  }

  /** @param {Location} location */
  #link(location) {
    const { open } = this.#host;
    const name = decodeURIComponent(location.uri.slice(location.uri.lastIndexOf("/") + 1));
    const text = `${name}:${String(location.range.start.line + 1)}`;
    return open ? button({ class: "link", "data-key": text }, () => open(location), text) : h("span", "dim", text);
  }
}

/** @param {Turn} turn */
function turnMessages({ input, output, toolCalls, inputTokens, outputTokens, seconds, costUsd }) {
  const figures = facts(
    inputTokens !== null && `${number(inputTokens)} tokens in`,
    outputTokens !== null && `${number(outputTokens)} out`,
    costUsd !== null && money(costUsd),
    seconds !== null && duration(seconds),
  );
  const sent = isChat(input) ? input : [{ role: "input", content: input }];
  const calls = (toolCalls ?? []).map(({ name, args, result }) =>
    h(
      "details",
      "call",
      h("summary", "line", h("code", "", name), h("span", "dim", ` ${JSON.stringify(args ?? {}).slice(0, 200)}`)),
      longText(result === undefined || result === null ? { args } : { args, result }),
    ),
  );
  const reply = output ? longText(output) : h("div", "dim", "(empty)");
  return [
    ...sent.map(({ role, content }) => h("div", "message", h("div", "role", role), longText(content))),
    h("div", "message reply", h("div", "role", "output", h("span", "figures", figures)), ...calls, reply),
  ];
}

/** @param {unknown} input @returns {input is { role: string, content: unknown }[]} */
function isChat(input) {
  const isMessage = (/** @type {unknown} */ one) =>
    one instanceof Object && "content" in one && "role" in one && typeof one.role === "string";
  return Array.isArray(input) && input.length > 0 && input.every(isMessage);
}

/** Text as it is, and anything else as JSON. @param {unknown} value */
function longText(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const element = h("div", typeof value === "string" ? "text" : "text json", text.slice(0, SHOWN_CHARACTERS));
  if (text.length > SHOWN_CHARACTERS) {
    const title = `Show all ${number(text.length)} characters`;
    element.append("… ", button({ class: "link" }, () => fill(element, text), title));
  }
  return element;
}

/** @param {Date} date */
function when(date) {
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, { timeStyle: "short", dateStyle: isToday ? undefined : "medium" });
}
