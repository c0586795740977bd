// The Memory page in an editor tab. web/page.ts draws it, and asks here for what it shows.

import * as vscode from "vscode";
import { act, write } from "./actions";
import type { Daemon } from "./daemon";
import type { Drafts } from "./drafts";
import { openAt } from "./files";
import type { Notices } from "./notices";
import type { Projects } from "./projects";
import type { Asked, Change, Outcome, Project, Requests, Showing, ToPage } from "./protocol";
import { findQuote, readSession } from "./sessions";
import { hookProblem } from "./setup";
import { codeOf } from "./text";
import { load } from "./webview";

export const PAGE = "notewell.page";
const COMMANDS = ["on", "setUp", "import", "declineImport", "chooseProject", "connect"];

export class MemoryPage implements vscode.WebviewPanelSerializer, vscode.Disposable {
  private readonly subscription: vscode.Disposable;
  private panel: vscode.WebviewPanel | undefined;
  private isReady = false;
  private wanted: Showing | undefined;
  private wipes = 0;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly daemon: Daemon,
    private readonly projects: Projects,
    private readonly notices: Notices,
    private readonly drafts: Drafts,
  ) {
    this.subscription = daemon.onChanged((change) => this.followWipe(change));
  }

  dispose(): void {
    this.subscription.dispose();
  }

  /** With nothing to be `showing`, it stays where it is. */
  async show(showing?: Showing): Promise<void> {
    this.wanted = showing;
    if (!this.panel) {
      const options = { retainContextWhenHidden: true };
      this.adopt(vscode.window.createWebviewPanel(PAGE, "Memory", vscode.ViewColumn.Active, options));
    }
    this.panel?.reveal();
    await this.update();
  }

  async tell({ cwd }: Project, outcome: Outcome): Promise<void> {
    await (cwd === this.projects.current?.cwd && this.post({ outcome }));
  }

  deserializeWebviewPanel(panel: vscode.WebviewPanel): Promise<void> {
    return Promise.resolve(this.panel ? void panel.dispose() : this.adopt(panel));
  }

  /** A page that nobody sees fetches nothing. */
  async update(): Promise<void> {
    const drafts = await this.drafts.of(this.projects.current);
    const { current: project, all } = this.projects;
    if (this.panel?.visible && this.isReady) {
      this.panel.title = project && all.length > 1 ? `Memory: ${project.name}` : "Memory";
      const state = { project, hasSeveral: all.length > 1, drafts, wipes: this.wipes, hooks: hookProblem() };
      const showing = this.wanted;
      this.wanted = undefined;
      await this.post({ state, showing, work: this.work });
    }
  }

  private get work(): ToPage["work"] {
    return this.projects.work.get(this.projects.current?.cwd ?? "") ?? null;
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    const subscriptions = [
      this.projects.onChanged(() => this.update()),
      this.projects.onWork(() => this.post({ work: this.work })),
      panel.onDidChangeViewState(() => this.update()),
      panel.webview.onDidReceiveMessage((asked: Asked) => this.answer(asked)),
    ];
    panel.onDidDispose(() => {
      subscriptions.forEach((each) => void each.dispose());
      [this.panel, this.isReady] = [undefined, false];
    });
    load(panel.webview, this.extension, "page");
  }

  /** A window that has just connected may have missed one. */
  private async followWipe({ action, folder }: Change): Promise<void> {
    const isWipe = (action === "purge" || action === "erase") && Boolean(this.projects.of(folder));
    if (isWipe || action === "connected") {
      const checks = this.projects.all.map((project) =>
        this.drafts.dropErased(this.daemon, project).catch(() => false),
      );
      this.wipes += Number((await Promise.all(checks)).includes(true) || isWipe);
      await this.update();
    }
  }

  private async answer(asked: Asked): Promise<void> {
    try {
      // The page names the project that it shows, which may no longer be the current one.
      const project = this.projects.all.find(({ cwd }) => cwd === asked.cwd);
      await this.post({ id: asked.id, result: await this.serve(asked, project) });
    } catch (error) {
      await this.post({ id: asked.id, error: error instanceof Error ? error.message : "", code: codeOf(error) });
    }
  }

  private async serve(asked: Asked, project: Project | undefined): Promise<Requests[keyof Requests][1]> {
    switch (asked.name) {
      case "ready":
        this.isReady = true;
        return void (await this.update());
      case "keep":
        return void (await this.drafts.keep(asked.params.name, asked.params.draft));
      case "command":
        return void (
          COMMANDS.includes(asked.params) && vscode.commands.executeCommand(`notewell.${asked.params}`, { project })
        );
    }
    if (!project) {
      throw new Error("That project is no longer open in this window.");
    }
    const { daemon } = this;
    const named = ({ message, change }: Outcome) => ({ message: this.projects.named(project, message), change });
    switch (asked.name) {
      case "browse":
        return daemon.call("browse", project.cwd, asked.params);
      case "read":
        return readSession(daemon, project.cwd, asked.params);
      case "find":
        return findQuote(daemon, project.cwd, asked.params);
      case "index":
        return daemon.call("index", project.cwd, { agent: asked.params });
      case "why":
        return daemon.call("why", project.cwd, { session: asked.params });
      case "act":
        return act(daemon, project, asked.params).then((outcome) => outcome && named(outcome));
      case "write":
        return named(await this.drafts.guard(asked.params.name, write(daemon, project, asked.params)));
      case "undo":
        return named(await this.notices.undo(project, asked.params));
      case "allow":
        return void (await daemon.call("allow", project.cwd, { text: asked.params }));
      case "open":
        return void (await openAt(asked.params.path, asked.params.line));
    }
  }

  private async post(message: ToPage): Promise<void> {
    await this.panel?.webview.postMessage(message);
  }
}
