// What the user is told unasked: what auto-save did, and what a chat's hook hands over.

import { mkdirSync, watch } from "node:fs";
import { readdir, unlink } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import { act } from "./actions";
import type { Parts } from "./commands";
import { readText } from "./home";
import type { HookNotice, Project, Row } from "./protocol";
import { NOTICE_LENGTH, oneLine } from "./text";

const RESULT = vscode.Uri.from({ scheme: "notewell-result", path: "Result of the command" });
const MOST_HELD = 3;

export class News implements vscode.Disposable {
  private readonly told = new Set<string>();
  private readonly resultChanged = new vscode.EventEmitter<vscode.Uri>();
  private readonly subscriptions: vscode.Disposable[];
  private result = "";

  constructor(
    private readonly parts: Parts,
    storage: vscode.Uri | undefined,
  ) {
    this.subscriptions = [
      parts.daemon.onChanged(({ folder, action, change }) => {
        const project = parts.projects.of(folder);
        if (action === "purge" || action === "erase") {
          this.result = "";
          this.resultChanged.fire(RESULT);
        }
        void (project && change && action === "auto-save" && this.tellOfSave(project, change));
      }),
      vscode.workspace.registerTextDocumentContentProvider(RESULT.scheme, {
        onDidChange: this.resultChanged.event,
        provideTextDocumentContent: () => this.result,
      }),
    ];
    try {
      void (storage && this.listenToHooks(storage.fsPath));
    } catch (error) {
      parts.log.warn(`Hooks will show their notices in the chat: ${String(error)}`);
    }
  }

  dispose(): void {
    this.subscriptions.forEach((each) => void each.dispose());
  }

  /** A hook leaves a file, and waits for it to go. Whoever deletes it shows the notice. */
  private listenToHooks(folder: string): void {
    const isNotice = (name: string | null) => /^notice-\w+\.json$/.test(name ?? "");
    const take = async (file: string) => {
      const notice = JSON.parse(await readText(file)) as HookNotice;
      await unlink(file);
      await this.show(notice);
    };
    mkdirSync(folder, { recursive: true });
    const watcher = watch(folder, { persistent: false }, (_, name) => {
      void (isNotice(name) && take(path.join(folder, name ?? "")).catch(() => undefined));
    });
    this.subscriptions.push({ dispose: () => watcher.close() });
    // A hook may be waiting already, or have been killed as it did.
    void readdir(folder).then((names) =>
      Promise.allSettled(names.filter(isNotice).map((name) => take(path.join(folder, name)))),
    );
  }

  private async show({ cwd, result, news = [] }: HookNotice): Promise<void> {
    const { projects, notices } = this.parts;
    const project = projects.all.find((each) => each.cwd === cwd) ?? projects.current;
    if (result) {
      const showAll = () => {
        this.result = result;
        this.resultChanged.fire(RESULT);
        return vscode.window.showTextDocument(RESULT);
      };
      notices.say(undefined, result, result.length > NOTICE_LENGTH ? { "Show All": showAll } : {});
    }
    for (const { text, change } of news) {
      await (project && change ? this.tellOfSave(project, change, text) : notices.say(project, text));
    }
  }

  /** The daemon and a hook may both tell of one change. `words` are the hook's, for when the daemon does not answer. */
  private async tellOfSave(project: Project, change: string, words?: string): Promise<void> {
    const { daemon, projects, notices, page } = this.parts;
    if (this.told.has(change) || !vscode.workspace.getConfiguration("notewell").get("showAutoSaves")) {
      return;
    }
    this.told.add(change);
    const reply = daemon.isStarted
      ? await daemon.call("shown", project.cwd, { change }).catch(() => undefined)
      : undefined;
    if (!reply?.rows.length) {
      this.told.delete(change);
      return void (words && notices.say(project, words));
    }
    const saved = reply.rows.filter(({ note }) => note && !note.pending);
    const held = reply.rows.filter(({ note }) => note?.pending);
    const parts = [
      saved.length && `Saved ${saved.map(quoted).join(", ")}.`,
      saved.find(({ reason }) => reason)?.reason,
      ...reply.rows.map(({ note, other }) => !note && `Moved “${oneLine(other?.statement ?? "", 80)}” to the trash.`),
    ].filter(Boolean);
    if (parts.length) {
      notices.done(project, { message: parts.join(" "), change });
    }
    const review = () => projects.choose(project.cwd).then(() => page.show({ tab: "inbox" }));
    for (const row of held.slice(0, MOST_HELD)) {
      const message = `Not saved yet: ${quoted(row)}. ${row.reason ?? ""}`;
      const approve = async () => {
        const outcome = await act(daemon, project, { action: "approve", rows: [row] });
        void (outcome && notices.done(project, outcome));
      };
      // What is approved must have been read whole.
      const isWhole =
        message.includes(row.note?.text ?? "") && message.length < NOTICE_LENGTH - project.name.length - 2;
      notices.say(project, message, { ...(isWhole && { Approve: approve }), Review: review });
    }
    if (held.length > MOST_HELD) {
      notices.say(project, `${held.length - MOST_HELD} more await your review.`, { Review: review });
    }
  }
}

function quoted({ note, other }: Row): string {
  return `“${oneLine(note?.text ?? "", 160)}”${other ? ` in place of “${oneLine(other.statement, 80)}”` : ""}`;
}
