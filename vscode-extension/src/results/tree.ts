/** The items of the Testing view: suites, their cases, and the cases' rows. Each level is loaded when it is needed. */

import * as vscode from "vscode";
import { log, messageOf } from "../log";
import { asRange } from "./editors";
import { type Mirror, suiteId } from "./mirror";
import { pauseMs } from "./pacing";
import type { Test, TestNode } from "./protocol";

/** An item, or null for the root. */
type Parent = vscode.TestItem | null;

export class TestTree {
  private readonly nodes = new WeakMap<vscode.TestItem, TestNode>();
  private readonly shared = new WeakSet<vscode.TestItem>();
  private readonly loads = new Map<Parent, Promise<void>>();
  private readonly timers = new Map<string | null, NodeJS.Timeout>();

  /** `onLoaded` hears of each suite whose items have changed, and gives them their states and ranges. */
  constructor(
    private readonly controller: vscode.TestController,
    private readonly mirror: Mirror,
    private readonly onLoaded: (suite: string) => void,
  ) {}

  nodeOf(item: vscode.TestItem): TestNode {
    const node = this.nodes.get(item);
    if (!node) throw new Error(`${item.id} is not one of evalens's tests.`);
    return node;
  }

  testOf(item: vscode.TestItem): Test {
    const node = this.nodeOf(item);
    return { suite: node.suite, case: node.case ?? undefined };
  }

  /** Whether the item stands for several cases or rows that have one id. */
  isShared(item: vscode.TestItem): boolean {
    return this.shared.has(item);
  }

  labelOf(item: vscode.TestItem): string {
    const node = this.nodeOf(item);
    return withoutIcons(node.case ?? vscode.workspace.asRelativePath(vscode.Uri.parse(node.uri)));
  }

  rangeOf(item: vscode.TestItem): vscode.Range {
    return asRange(this.nodeOf(item).range);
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
    // Without a server, what had been loaded is remembered for the next one.
    if (!this.mirror.isConnected || (parent && !this.loads.has(parent))) return;
    this.loads.delete(parent);
    await this.load(parent);
    await Promise.all([...(parent?.children ?? this.controller.items)].map(([, child]) => this.reload(child)));
    if (!parent) await this.loadVisible();
  }

  reloadSoon(suite: string | null): void {
    const item = suite === null ? null : this.controller.items.get(suite);
    if (item === undefined) return;
    clearTimeout(this.timers.get(suite));
    const loaded = [...this.loads.keys()].filter((one) => item && (one === item || one?.parent === item));
    const count = loaded.reduce((sum, one) => sum + (one?.children.size ?? 0), 0);
    this.timers.set(suite, setTimeout(() => void this.reload(item), pauseMs(count)));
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
    const items = new Map<string, vscode.TestItem>();
    for (const [index, node] of nodes.entries()) {
      const first = node.case ? items.get(node.case) : undefined;
      const item = first ?? this.item(children, node, index);
      items.set(item.id, item);
      if (first) this.shared.add(item);
      else this.shared.delete(item);
    }
    for (const [id, item] of children) if (items.get(id) !== item) this.forget(item);
    children.replace([...items.values()]);
    for (const suite of parent ? [this.nodeOf(parent).suite] : items.keys()) this.onLoaded(suite);
  }

  /** Keeps the item that is there, and with it the children that it has loaded. */
  private item(siblings: vscode.TestItemCollection, node: TestNode, index: number): vscode.TestItem {
    const suite = suiteId(node.suite);
    const id = node.case ?? suite;
    const uri = vscode.Uri.parse(node.uri);
    const old = siblings.get(id);
    const item = old?.uri?.toString() === uri.toString() ? old : this.controller.createTestItem(id, id, uri);
    this.nodes.set(item, { ...node, suite });
    if (item !== old || !node.hasChildren) item.label = this.labelOf(item);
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
