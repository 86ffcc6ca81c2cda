/**
 * The results view: `mount(element, host)`, styled by view.css. types.d.ts says what a host provides.
 * The HTML report joins these files into one script, without their `import` lines, so top-level names must differ.
 */

/** @import { Filter, Host, Key, Summary, View } from "./types" */
import { DetailPane } from "./detail.js";
import { button, fill, h, icon, oneAtATime } from "./dom.js";
import { Grid } from "./grid.js";
import { gateVerdict, metricSections } from "./metrics.js";
import { GROUPS, number, plural } from "./words.js";

/** @type {Filter} */
const NO_FILTER = { text: "", group: null, tag: null };

/** @param {HTMLElement} root @param {Host} host @returns {View} */
export function mount(root, host) {
  return new ResultsView(root, host);
}

class ResultsView {
  #picker = h("select", { class: "suite", "aria-label": "Suite" });
  #search = h("input", { type: "search", placeholder: "Filter cases (/)", "aria-label": "Filter cases" });
  #tags = h("select", { "aria-label": "Tag" });
  #actions = h("div", "actions");
  #tabs = h("nav", "tabs");
  #chips = h("div", { class: "chips", role: "group", "aria-label": "Show only" });
  #alert = h("p", { class: "note error", role: "alert", hidden: "hidden" });
  #empty = h("p", "empty");
  #metrics = h("div", { class: "metrics", tabindex: "0", role: "region", "aria-label": "Metrics" });

  #host;
  #grid;
  #pane;
  #cases;
  #loadDetail;
  #suite = "";
  #tab = "Cases";
  #filter = NO_FILTER;
  /** @type {Summary | undefined} */
  #summary;
  /** @type {Key | null} */
  #selected = null;
  /** A case to select once the suite has loaded. @type {{ caseId: string, target?: string } | undefined} */
  #wanted;

  /** @param {HTMLElement} root @param {Host} host */
  constructor(root, host) {
    const onError = (/** @type {unknown} */ error) => {
      this.#alert.textContent = error instanceof Error ? error.message : String(error);
      this.#alert.hidden = false;
    };
    this.#host = host;
    const onLoadError = (/** @type {unknown} */ error) => {
      // Results that the host can no longer vouch for, as when its server has stopped, do not stay in sight.
      this.#summary = undefined;
      this.#empty.textContent = "";
      this.#draw();
      onError(error);
    };
    this.refresh = oneAtATime(() => this.#load(), onLoadError);
    this.#loadDetail = oneAtATime(async () => {
      this.#pane.show(this.#selected && (await host.detail(this.#selected)));
    }, onError);
    this.#pane = new DetailPane(host, () => this.#closeDetail());
    this.#grid = new Grid({
      rows: async (first, count) =>
        this.#suite ? host.rows(this.#suite, this.#filter, first, count) : { total: 0, rows: [] },
      onSelect: (cell) => {
        this.#selected = cell && { suite: cell.suite, case: cell.case, target: cell.target };
        this.#loadDetail();
      },
      onOpen: (cell) => void this.#open(cell).catch(onError),
      onError,
    });
    const filters = h("div", "filters", this.#search, this.#tags, this.#chips);
    this.#cases = h("div", "cases", filters, h("div", "split", this.#grid.element, this.#pane.element));
    const top = h("header", "top", this.#picker, this.#actions);
    fill(root, h("main", "results", top, this.#tabs, this.#alert, this.#empty, this.#cases, this.#metrics));

    this.#picker.addEventListener("change", () => this.show(this.#picker.value));
    this.#search.addEventListener("input", () => this.#setFilter({ text: this.#search.value }));
    this.#tags.addEventListener("change", () => this.#setFilter({ tag: this.#tags.value || null }));
    document.addEventListener("keydown", (event) => this.#onKey(event));
    this.#draw();
    this.refresh();
  }

  /** @param {string} suite @param {string} [caseId] @param {string} [target] */
  show(suite, caseId, target) {
    if (suite !== this.#suite || caseId !== undefined) {
      this.#suite = suite;
      this.#search.value = "";
      this.#wanted = caseId === undefined ? undefined : { caseId, target };
      if (caseId !== undefined) this.#tab = "Cases";
      this.#setFilter(NO_FILTER);
    }
    this.refresh();
  }

  async #load() {
    const suites = await this.#host.suites();
    if (!suites.some(({ id }) => id === this.#suite)) this.#suite = suites[0]?.id ?? "";
    const suite = this.#suite;
    setOptions(this.#picker, suites, suite);
    const summary = suite ? await this.#host.summary(suite) : undefined;
    if (suite !== this.#suite) return;
    this.#alert.hidden = true;
    if (JSON.stringify(summary) !== JSON.stringify(this.#summary) || !summary) {
      this.#summary = summary;
      fill(this.#metrics, ...(summary ? metricSections(summary) : []));
      if (summary) this.#grid.setHead(summary);
      this.#empty.textContent = summary ? "This suite has no results yet." : "There are no suites.";
      this.#draw();
    }
    this.#grid.load();
    this.#loadDetail();
    if (this.#wanted !== undefined) {
      const { caseId, target } = this.#wanted;
      this.#wanted = undefined;
      const index = await this.#host.indexOf(suite, caseId);
      const column = summary?.targets.findIndex(({ name }) => name === target);
      if (index >= 0) await this.#grid.goTo(index, column);
    }
  }

  #draw() {
    const summary = this.#summary;
    this.#empty.hidden = Boolean(summary?.cases);
    this.#tabs.hidden = !summary?.cases;
    this.#cases.hidden = !summary?.cases || this.#tab !== "Cases";
    this.#metrics.hidden = !summary?.cases || this.#tab !== "Metrics";
    if (!summary) {
      fill(this.#actions);
      return;
    }
    this.#drawTabs(summary);
    this.#drawFilters(summary);
    const { run } = this.#host;
    const { text, group, tag } = this.#filter;
    const filter = text.trim() || group || tag ? this.#filter : null;
    const title = filter ? "Run these" : "Run all";
    const start = () => run?.(this.#suite, filter);
    fill(this.#actions, run && button({ class: "primary", "data-key": "run" }, start, icon("run"), title));
  }

  /** @param {Summary} summary */
  #drawTabs({ cases, total, metrics }) {
    const tabs = ["Cases", "Metrics"].map((name) => {
      const choose = () => {
        this.#tab = name;
        this.#draw();
      };
      return button({ "data-key": name, "aria-pressed": String(name === this.#tab) }, choose, name);
    });
    const worst = ["missed", "undecided", "held"].flatMap((gate) => metrics.filter((one) => one.gate === gate))[0];
    const extent = cases < total ? `${number(cases)} of ${plural(total, "case")} run` : plural(cases, "case");
    fill(this.#tabs, ...tabs, h("span", "grow"), worst && gateVerdict(worst), h("span", "dim", extent));
  }

  /** @param {Summary} summary */
  #drawFilters({ groups, tags }) {
    /** @type {[NonNullable<Filter["group"]>, string][]} */
    const choices = [...GROUPS, ["regressed", "Regressions"], ["differing", "Targets differ"]];
    const chips = choices.map(([group, name]) => {
      const isOn = this.#filter.group === group;
      const attributes = { class: "chip", "data-key": group, "aria-pressed": String(isOn) };
      const toggle = () => this.#setFilter({ group: isOn ? null : group });
      const content = [group !== "differing" && icon(group), `${name} `, h("span", "dim", number(groups[group]))];
      return (isOn || groups[group] > 0) && button(attributes, toggle, ...content);
    });
    fill(this.#chips, ...chips);
    const { tag } = this.#filter;
    const offered = [...new Set(tag === null ? tags : [...tags, tag])].map((id) => ({ id, label: id }));
    setOptions(this.#tags, [{ id: "", label: "Any tag" }, ...offered], tag ?? "");
    this.#tags.hidden = !offered.length;
  }

  /** @param {Partial<Filter>} change */
  #setFilter(change) {
    this.#filter = { ...this.#filter, ...change };
    this.#draw();
    this.#grid.reset();
  }

  /** Goes to a row's own line, else to what failed, else to the case. @param {Key} key */
  async #open({ suite, case: id, target }) {
    const detail = await this.#host.detail({ suite, case: id, target });
    if (detail) this.#host.open?.(detail.row ?? detail.failures[0]?.location ?? detail.location);
  }

  #closeDetail() {
    this.#grid.deselect();
    this.#grid.element.focus();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const isInSearch = event.target === this.#search;
    if (event.ctrlKey || event.metaKey || event.altKey || this.#cases.hidden) return;
    if (event.key === "/" && !isInSearch) {
      this.#search.focus();
    } else if (event.key === "Escape" && !isInSearch) {
      this.#closeDetail();
    } else if (event.key === "ArrowDown" && (isInSearch || event.target === document.body)) {
      this.#grid.element.focus();
      void this.#grid.goTo(0);
    } else {
      return;
    }
    event.preventDefault();
  }
}

/**
 * Leaves unchanged options alone, since replacing them would close the list if it is open.
 * @param {HTMLSelectElement} select @param {{ id: string, label: string }[]} options @param {string} chosen
 */
function setOptions(select, options, chosen) {
  const present = [...select.options].map(({ value, label }) => ({ id: value, label }));
  if (JSON.stringify(present) !== JSON.stringify(options)) {
    select.replaceChildren(...options.map(({ id, label }) => new Option(label, id)));
  }
  if (select.value !== chosen) select.value = chosen;
}
