/** The items of the Testing view: suites, their cases, and the cases' rows. Each level is loaded when it is needed. */

import * as vscode from "vscode";
import { log, messageOf } from "../log";
import { asLocation } from "./editors";
import { type Mirror, suiteId } from "./mirror";
import type { Test, TestNode } from "./protocol";

/** An item, or null for the root. */
type Parent = vscode.TestItem | null;

export class TestTree {
  private readonly tests = new WeakMap<vscode.TestItem, Test>();
  private readonly loads = new Map<Parent, Promise<void>>();
  private readonly timers = new Map<string | null, NodeJS.Timeout>();

  /** `onAdded` hears of each new item, which has no state yet. */
  constructor(
    private readonly controller: vscode.TestController,
    private readonly mirror: Mirror,
    private readonly onAdded: (test: Test) => void,
  ) {}

  testOf(item: vscode.TestItem): Test {
    return this.tests.get(item) ?? { suite: item.id };
  }

  /** Makes sure that the children are there. */
  load(parent: Parent): Promise<void> {
    if (!this.mirror.isConnected || parent?.canResolveChildren === false) return Promise.resolve();
    const load = this.loads.get(parent) ?? this.fetch(parent);
    this.loads.set(parent, load);
    return load;
  }

  /** The item of a suite, a case or a row. `parent` is a row's case, which stands in for rows too many to list. */
  async find(test: Test, parent?: string | null): Promise<vscode.TestItem | undefined> {
    const id = test.case;
    await this.load(null);
    const suite = this.controller.items.get(test.suite);
    if (!suite || !id) return suite;
    await this.load(suite);
    const found = suite.children.get(id);
    const owner = suite.children.get(parent ?? id.replace(/\[.*\]$/s, ""));
    if (found || !owner) return found;
    if (!owner.canResolveChildren) return owner;
    await this.load(owner);
    return owner.children.get(id);
  }

  /** Loads the suites that are on screen, which gives their cases gutter icons. */
  async loadVisible(): Promise<void> {
    for (const { document } of vscode.window.visibleTextEditors) {
      const suite = await this.find({ suite: document.uri.toString() });
      if (suite) await this.load(suite);
    }
  }

  /** Loads again all that had been loaded. */
  async reload(parent: Parent = null): Promise<void> {
    if (parent && !this.loads.has(parent)) return;
    this.loads.delete(parent);
    await this.load(parent);
    await Promise.all([...(parent?.children ?? this.controller.items)].map(([, child]) => this.reload(child)));
    if (!parent) await this.loadVisible();
  }

  /** Waits for a pause in the typing, and for a longer one where there is more to load. */
  reloadSoon(suite: string | null): void {
    const item = suite === null ? null : this.controller.items.get(suite);
    if (item === undefined) return;
    clearTimeout(this.timers.get(suite));
    const loaded = [...this.loads.keys()].filter((one) => item && (one === item || one?.parent === item));
    const delay = 200 + Math.min(3000, loaded.reduce((sum, one) => sum + (one?.children.size ?? 0), 0) / 2);
    this.timers.set(suite, setTimeout(() => void this.reload(item), delay));
  }

  private async fetch(parent: Parent): Promise<void> {
    let nodes: TestNode[];
    try {
      nodes = await this.mirror.request<TestNode[]>("evalens/tests", parent ? this.testOf(parent) : {});
    } catch (error) {
      log.warn(`The tests of ${parent?.label ?? "the workspace"} could not be listed: ${messageOf(error)}`);
      return;
    }
    const children = parent?.children ?? this.controller.items;
    const items = new Map(nodes.map((node, index) => this.item(children, node, index)).map((item) => [item.id, item]));
    for (const [id, item] of children) if (items.get(id) !== item) this.forget(item);
    children.replace([...items.values()]);
  }

  /** Keeps the item that is there, and with it the children that it has loaded. */
  private item(siblings: vscode.TestItemCollection, node: TestNode, index: number): vscode.TestItem {
    const { uri, range } = asLocation(node);
    const test = { suite: suiteId(node.suite), case: node.case ?? undefined };
    const id = test.case ?? test.suite;
    let item = siblings.get(id);
    if (item?.uri?.toString() !== uri.toString()) {
      item = this.controller.createTestItem(id, id, uri);
      this.tests.set(item, test);
      this.onAdded(test);
    }
    item.label = withoutIcons(test.case ?? vscode.workspace.asRelativePath(uri));
    item.range = range;
    item.sortText = String(index).padStart(9, "0");
    item.tags = node.tags.map((tag) => new vscode.TestTag(tag));
    item.canResolveChildren = node.hasChildren;
    if (!node.hasChildren && item.children.size) item.children.replace([]);
    return item;
  }

  private forget(item: vscode.TestItem): void {
    this.loads.delete(item);
    item.children.forEach((child) => this.forget(child));
  }
}

/** VS Code would draw `$(name)` in a label as an icon. */
function withoutIcons(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, "\\$&");
}
