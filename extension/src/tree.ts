// The Memory view: a row for each tab of the page, which a click opens.

import * as vscode from "vscode";
import type { Parts } from "./commands";
import type { Project, Showing, Tab } from "./protocol";
import { TABS, count } from "./text";

const ICONS: Record<Tab, string> = {
  notes: "note",
  inbox: "inbox",
  check: "warning",
  sessions: "history",
  next: "eye",
  trash: "trash",
};

export class Tree implements vscode.TreeDataProvider<Tab>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly view: vscode.TreeView<Tab>;
  private readonly subscriptions: vscode.Disposable[];
  private counts: Partial<Record<Tab, number>> | undefined;
  private round = 0;
  readonly onDidChangeTreeData = this.changed.event;

  constructor(private readonly parts: Parts) {
    this.view = vscode.window.createTreeView("notewell.notes", { treeDataProvider: this });
    const refresh = () => this.refresh().catch((error: Error) => parts.log.warn(error.message));
    this.subscriptions = [
      this.view,
      parts.projects.onChanged(refresh),
      this.view.onDidChangeVisibility(refresh),
      vscode.commands.registerCommand("notewell.showTab", (showing: Showing) => parts.page.show(showing)),
    ];
  }

  dispose(): void {
    this.subscriptions.forEach((each) => void each.dispose());
  }

  /** With none, the view's welcome text says how to start. */
  getChildren(): Tab[] {
    return this.counts ? (Object.keys(TABS) as Tab[]) : [];
  }

  getTreeItem(tab: Tab): vscode.TreeItem {
    const number = this.counts?.[tab];
    const needsUser = number && (tab === "inbox" || tab === "check");
    return {
      id: tab,
      label: TABS[tab],
      description: number ? number.toLocaleString() : "",
      iconPath: new vscode.ThemeIcon(
        ICONS[tab],
        needsUser ? new vscode.ThemeColor("list.warningForeground") : undefined,
      ),
      command: { command: "notewell.showTab", title: "Open", arguments: [{ tab }] },
    };
  }

  /** VS Code drops a click while it swaps the items, so that is done only when they differ. */
  private async refresh(): Promise<void> {
    const { current: project, all } = this.parts.projects;
    const pending = project?.status?.enabled ? project.status.pending : 0;
    this.view.badge = pending ? { value: pending, tooltip: `${count(pending, "note")} to review` } : undefined;
    this.view.description = all.length > 1 ? project?.name : "";
    const round = ++this.round;
    const counts = this.view.visible ? await this.countsOf(project) : this.counts;
    if (round === this.round && JSON.stringify(counts) !== JSON.stringify(this.counts)) {
      this.counts = counts;
      this.changed.fire();
    }
  }

  private async countsOf(project: Project | undefined): Promise<Tree["counts"]> {
    if (!project?.status || !(project.status.enabled || project.status.notes)) {
      return undefined;
    }
    const { notes, pending, digests } = project.status;
    const { total } = await this.parts.daemon.call("browse", project.cwd, { list: "check", limit: 1 });
    return { notes, inbox: pending, check: total, sessions: digests };
  }
}
