// The state of memory in each workspace folder, and the one rule for which of them is meant.

import { unwatchFile, watchFile } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import { homeFolder, mayBeOn } from "./home";
import type { Project, Work } from "./protocol";
import type { Setup } from "./setup";
import { STATES, inert, progressOf } from "./text";

const CHOSEN = "chosen project";
const SETTLING = ["downloading", "loading", "indexing"];

export class Projects implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly worked = new vscode.EventEmitter<void>();
  private readonly subscriptions: vscode.Disposable[];
  // The daemon touches this file whenever a switch is thrown, which is how an idle window hears of it.
  private readonly signal = path.join(homeFolder(), "switched");
  private timer: NodeJS.Timeout | undefined;
  private settling: NodeJS.Timeout | undefined;
  private round = 0;
  private shared = "";
  all: Project[] = [];
  /** By workspace folder. */
  readonly work = new Map<string, Work>();
  /** Why Notewell could not be started. No further attempt is made unasked. */
  failure: string | undefined;
  readonly onChanged = this.changed.event;
  readonly onWork = this.worked.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly daemon: Daemon,
    private readonly setup: Setup,
  ) {
    const soon = () => {
      this.timer ??= setTimeout(() => void this.refresh(), 100);
    };
    watchFile(this.signal, { interval: 1000, persistent: false }, soon);
    this.subscriptions = [
      daemon.onChanged(soon),
      vscode.workspace.onDidChangeWorkspaceFolders(soon),
      vscode.workspace.onDidGrantWorkspaceTrust(soon),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration("chat.useHooks") || event.affectsConfiguration("notewell")) {
          soon();
        }
      }),
    ];
  }

  /** The window's only folder, or the one that was chosen. The open file has no say, or a glance would move a chat. */
  get current(): Project | undefined {
    const chosen = this.context.workspaceState.get(CHOSEN);
    return this.all.length === 1 ? this.all[0] : this.all.find(({ cwd }) => cwd === chosen);
  }

  get isUnclear(): boolean {
    return this.all.length > 1 && !this.current;
  }

  /** The one whose memory is in this folder. Worktrees share it, so the current one comes first. */
  of(folder: string): Project | undefined {
    return [this.current, ...this.all].find((project) => project?.status?.folder === folder);
  }

  /** The project that is meant. It asks where that is unclear. */
  async meant(): Promise<Project | undefined> {
    if (!this.all.length) {
      throw new Error("Open a project's folder first: memory belongs to a project.");
    }
    return this.current ?? this.ask();
  }

  async ask(): Promise<Project | undefined> {
    const items = this.all.map(({ name, cwd, state }) => ({
      label: inert(name),
      description: STATES[state],
      detail: inert(cwd),
      cwd,
    }));
    const title = "Which project's memory should this window use?";
    const picked = await vscode.window.showQuickPick(items, { title });
    return picked && this.choose(picked.cwd);
  }

  async choose(cwd: string): Promise<Project | undefined> {
    await this.context.workspaceState.update(CHOSEN, cwd);
    await this.publish();
    return this.current;
  }

  /** With several folders, every reply names the project. */
  named(project: Project | undefined, message: string): string {
    return project && this.all.length > 1 ? `${project.name}: ${message}` : message;
  }

  /** Shows how far long work has come: in the status bar, the panel and the page. */
  async doing<T>({ cwd }: Project, title: string, job: () => Promise<T>): Promise<T> {
    return vscode.window.withProgress({ location: vscode.ProgressLocation.Window }, async (progress) => {
      const show = (work: Work) => {
        this.work.set(cwd, work);
        progress.report({ message: progressOf(work) });
        this.worked.fire();
      };
      const folder = () => this.all.find((each) => each.cwd === cwd)?.status?.folder;
      const listener = this.daemon.onProgress((step) => step.folder === folder() && show({ ...step, title }));
      show({ title });
      try {
        return await job();
      } finally {
        listener.dispose();
        await this.refresh();
        this.work.delete(cwd);
        this.worked.fire();
      }
    });
  }

  async refresh(): Promise<void> {
    clearTimeout(this.timer);
    clearTimeout(this.settling);
    this.timer = undefined;
    const round = ++this.round;
    const folders = (vscode.workspace.workspaceFolders ?? []).filter((folder) => folder.uri.scheme === "file");
    const listed = folders.map(({ name, uri }): Project => ({ name, cwd: uri.fsPath, state: "starting" }));
    this.all = listed.map((project) => this.all.find((known) => known.cwd === project.cwd) ?? project);
    if (!this.daemon.isStarted && !this.failure && (await this.setup.answer()) === "yes") {
      if ((await Promise.all(listed.map((project) => mayBeOn(project.cwd)))).includes(true)) {
        await this.daemon.start().catch((error: Error) => (this.failure = error.message));
      }
    }
    const all = await Promise.all(listed.map((project) => this.look(project)));
    if (round === this.round) {
      this.all = all;
      const on = all.filter(({ status }) => status?.enabled);
      // Where only one project has memory there is nothing to ask, and it stays chosen if a second one gets some.
      const isAlone = this.isUnclear && on[0] && on.every(({ status }) => status?.folder === on[0]?.status?.folder);
      await (isAlone && on[0] ? this.choose(on[0].cwd) : this.publish());
      if (on.some(({ status }) => SETTLING.includes(status?.search_state ?? ""))) {
        // The daemon does not announce that it has indexed the last note.
        this.settling = setTimeout(() => void this.refresh(), 2000);
      }
    }
  }

  dispose(): void {
    unwatchFile(this.signal);
    clearTimeout(this.timer);
    clearTimeout(this.settling);
    this.subscriptions.forEach((each) => void each.dispose());
  }

  private async look(project: Project): Promise<Project> {
    try {
      if (this.daemon.isStarted) {
        const status = await this.daemon.call("status", project.cwd);
        this.failure = undefined;
        return { ...project, status, state: status.enabled ? "on" : "off" };
      }
    } catch (error) {
      if (this.daemon.isStarted) {
        return { ...project, problem: (error as Error).message, state: "failed" };
      }
    }
    const state = !(await mayBeOn(project.cwd)) ? "off" : this.failure ? "failed" : "unset";
    return { ...project, state, problem: state === "failed" ? this.failure : undefined };
  }

  private async publish(): Promise<void> {
    await this.tellHooks().catch(() => undefined);
    const { current, isUnclear } = this;
    const keys = {
      enabled: isUnclear ? this.all.some(({ status }) => status?.enabled) : current?.status?.enabled,
      isOff: current?.state === "off",
      hasNotes: current?.status?.notes,
      hasSeveral: this.all.length > 1,
      isUnclear,
    };
    for (const [name, value] of Object.entries(keys)) {
      await vscode.commands.executeCommand("setContext", `notewell.${name}`, Boolean(value));
    }
    this.changed.fire();
  }

  /** A chat's hooks are told only the first folder. They find this file beside the chat's transcript. */
  private async tellHooks(): Promise<void> {
    const folder = this.context.storageUri?.fsPath;
    const several = this.all.length > 1 && { cwd: this.current?.cwd, name: this.current?.name };
    const text = JSON.stringify({ is_unclear: this.isUnclear, ...several });
    if (folder && text !== this.shared) {
      await mkdir(folder, { recursive: true });
      await writeFile(path.join(folder, "project.tmp"), text);
      await rename(path.join(folder, "project.tmp"), path.join(folder, "project.json"));
      this.shared = text;
    }
  }
}
