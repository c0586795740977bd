// The Memory view: what needs a decision, notes by kind, session digests, receipts and the trash.

import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import type { Project, Projects } from "./projects";
import type { Digest, Note, Target } from "./protocol";
import { oneLine, provenance, when, withQuote } from "./text";

const KINDS: Record<string, [title: string, icon: string]> = {
  correction: ["Corrections", "edit"],
  constraint: ["Constraints", "lock"],
  decision: ["Decisions", "law"],
  command: ["Commands", "terminal"],
  fact: ["Facts", "info"],
  preference: ["Preferences", "heart"],
  question: ["Open questions", "question"],
  path: ["Paths", "folder"],
  tooling: ["Tooling", "tools"],
};

/** What the view's commands act on. */
export class Item extends vscode.TreeItem {
  note?: Target;
  children?: () => Item[] | Promise<Item[]>;

  constructor(
    readonly project: Project,
    label: string,
    more: Partial<Item>,
  ) {
    super(label);
    Object.assign(this, more);
  }
}

export class Tree implements vscode.TreeDataProvider<Item>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly view: vscode.TreeView<Item>;
  private readonly listening: vscode.Disposable;
  private top: Promise<Item[]> | undefined;
  readonly onDidChangeTreeData = this.changed.event;

  constructor(
    private readonly daemon: Daemon,
    private readonly projects: Projects,
  ) {
    this.view = vscode.window.createTreeView("notewell.notes", { treeDataProvider: this });
    this.listening = projects.onChanged(() => void this.refresh());
  }

  dispose(): void {
    this.listening.dispose();
    this.view.dispose();
  }

  getTreeItem(item: Item): Item {
    return item;
  }

  async getChildren(parent?: Item): Promise<Item[]> {
    return parent ? ((await parent.children?.()) ?? []) : (this.top ??= this.load());
  }

  /** VS Code drops a click between the news of a change and the new items, so those are fetched first. */
  private async refresh(): Promise<void> {
    const top = this.view.visible ? this.load() : undefined;
    this.top = top;
    await top?.catch(() => undefined);
    if (this.top === top) {
      this.changed.fire();
    }
  }

  private async load(): Promise<Item[]> {
    const shown = this.projects.all.filter(({ status }) => status?.enabled || status?.notes);
    if (shown[0] && this.projects.all.length === 1) {
      return this.groups(shown[0]);
    }
    return shown.map((project) => group(project, project.name, "repo", () => this.groups(project)));
  }

  private async groups(project: Project): Promise<Item[]> {
    const [{ notes, digests }, trash, inbox, problems] = await Promise.all([
      this.daemon.call("show", project.cwd),
      this.daemon.call("trash", project.cwd),
      this.daemon.call("review", project.cwd),
      project.status?.enabled ? this.problems(project) : [],
    ]);
    const kinds = Object.entries(KINDS).flatMap(([kind, [title, icon]]) =>
      listOf(
        project,
        title,
        icon,
        notes.filter((note) => note.kind === kind).map((note) => noteItem(project, note, "note")),
      ),
    );
    const waiting = inbox.notes.map((note) => {
      const old = inbox.current.filter(({ key }) => key === note.key).map(({ text }) => `replaces “${oneLine(text)}”`);
      const item = noteItem(project, { ...note, labels: [...old, note.kind] }, "pending");
      return Object.assign(item, { tooltip: `${withQuote(note)}\n\n${inbox.reasons[note.key] ?? ""}`.trim() });
    });
    return [
      ...listOf(project, "Inbox", "inbox", waiting),
      ...listOf(project, "To check", "warning", problems),
      ...kinds,
      ...listOf(
        project,
        "Sessions",
        "history",
        digests.map((digest) => digestItem(project, digest, "digest")),
        false,
      ),
      group(project, "Receipts", "output", () => this.sessions(project), false),
      ...listOf(
        project,
        "Trash",
        "trash",
        [
          ...trash.notes.map((note) => noteItem(project, note, "trashed")),
          ...trash.digests.map((digest) => digestItem(project, digest, "trashed")),
        ],
        false,
      ),
    ];
  }

  private async problems(project: Project): Promise<Item[]> {
    const { stale, conflicts, broken } = await this.daemon.call("check", project.cwd, { quick: true });
    const item = (note: Note, contextValue: string, description: string) =>
      Object.assign(noteItem(project, note, contextValue), { description });
    return [
      ...stale.map((note) => item(note, note.renamed ? "stale moved" : "stale", note.stale ?? "")),
      ...conflicts.flatMap(({ note, other }) => [
        item(note, "conflict", `contradicts “${oneLine(other.text)}”`),
        item(other, "conflict", `contradicts “${oneLine(note.text)}”`),
      ]),
      ...broken.map(({ note, target }) => item(note, "note", `[[${target}]] leads to no note`)),
    ];
  }

  private async sessions(project: Project): Promise<Item[]> {
    const { sessions } = await this.daemon.call("why", project.cwd);
    const items = sessions.map(({ session, source, time, tokens }) =>
      branch(project, when(time), `${source} · about ${tokens} tokens`, () => this.receipts(project, session)),
    );
    return items.length ? items : [new Item(project, "No session has been told anything yet", {})];
  }

  private async receipts(project: Project, session: string): Promise<Item[]> {
    const { receipts } = await this.daemon.call("why", project.cwd, { session });
    return receipts.map(({ why, tokens, notes, omitted, left_out }) =>
      branch(project, why, `${notes.length} given, ${omitted} left out · about ${tokens} tokens`, () => [
        ...notes.map(({ key, score }) => new Item(project, key, { description: score?.toFixed(2) })),
        ...left_out.map((key) => new Item(project, key, { description: "left out" })),
      ]),
    );
  }
}

function branch(project: Project, label: string, description: string, children: Item["children"]): Item {
  return new Item(project, label, {
    description,
    children,
    collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
  });
}

function group(project: Project, title: string, icon: string, children: Item["children"], isOpen = true): Item {
  const { Expanded, Collapsed } = vscode.TreeItemCollapsibleState;
  const collapsibleState = isOpen ? Expanded : Collapsed;
  return new Item(project, title, {
    id: `${project.cwd} ${title}`,
    iconPath: new vscode.ThemeIcon(icon),
    collapsibleState,
    children,
  });
}

/** A group with its count, or nothing if it would be empty. */
export function listOf(project: Project, title: string, icon: string, items: Item[], isOpen = true): Item[] {
  const made = group(project, title, icon, () => items, isOpen && items.length <= 200);
  return items.length ? [Object.assign(made, { description: String(items.length) })] : [];
}

export function noteItem(project: Project, note: Note, contextValue: string): Item {
  return new Item(project, oneLine(note.text), {
    note,
    contextValue,
    description: provenance(note),
    tooltip: `${withQuote(note)}\n\n${note.key} · ${provenance(note)}`,
    command: opening(note.path, note.line),
  });
}

function digestItem(project: Project, digest: Digest, contextValue: string): Item {
  return new Item(project, digest.topic, {
    note: { key: digest.session, text: digest.topic },
    contextValue,
    description: when(digest.updated),
    tooltip: digest.summary,
    command: opening(digest.path),
  });
}

function opening(file: string | null, line?: number | null): vscode.Command | undefined {
  const start = new vscode.Position((line ?? 1) - 1, 0);
  const options = { selection: new vscode.Range(start, start) };
  return file ? { command: "vscode.open", title: "Open", arguments: [vscode.Uri.file(file), options] } : undefined;
}
