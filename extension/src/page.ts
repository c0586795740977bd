// The Memory page in an editor tab. web/page.ts draws it, and asks here for what it shows.

import * as vscode from "vscode";
import { act } from "./actions";
import type { Daemon } from "./daemon";
import { openAt } from "./files";
import type { Notices } from "./notices";
import type { Projects } from "./projects";
import type { Asked, Outcome, Project, Requests, Showing, ToPage } from "./protocol";
import { readSession } from "./sessions";
import { codeOf } from "./text";
import { load } from "./webview";

export const PAGE = "notewell.page";
const COMMANDS = ["on", "import", "chooseProject"];

export class MemoryPage implements vscode.WebviewPanelSerializer {
  private panel: vscode.WebviewPanel | undefined;
  private isReady = false;
  private wanted: Showing | undefined;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly daemon: Daemon,
    private readonly projects: Projects,
    private readonly notices: Notices,
  ) {}

  /** The page is hidden and not closed by another tab, so that a half-typed note is still there afterwards. */
  async show(showing: Showing, preserveFocus = false): Promise<void> {
    this.wanted = showing;
    const options = { retainContextWhenHidden: true };
    if (!this.panel) {
      this.adopt(
        vscode.window.createWebviewPanel(
          PAGE,
          "Memory",
          { viewColumn: vscode.ViewColumn.Active, preserveFocus },
          options,
        ),
      );
    }
    this.panel?.reveal(undefined, preserveFocus);
    await this.update();
  }

  deserializeWebviewPanel(panel: vscode.WebviewPanel): Promise<void> {
    return Promise.resolve(this.panel ? void panel.dispose() : this.adopt(panel));
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    const subscriptions = [
      this.projects.onChanged(() => this.update()),
      panel.onDidChangeViewState(() => this.update()),
      panel.webview.onDidReceiveMessage((asked: Asked) => this.answer(asked)),
    ];
    panel.onDidDispose(() => {
      subscriptions.forEach((each) => void each.dispose());
      [this.panel, this.isReady] = [undefined, false];
    });
    load(panel.webview, this.extension, "page");
  }

  /** A page that nobody sees fetches nothing. */
  private async update(): Promise<void> {
    const { current: project, all, found } = this.projects;
    if (this.panel?.visible && this.isReady) {
      this.panel.title = project && all.length > 1 ? `Memory: ${project.name}` : "Memory";
      const showing = this.wanted;
      this.wanted = undefined;
      await this.post({
        state: { project, hasSeveral: all.length > 1, found: found.get(project?.cwd ?? "") },
        showing,
      });
    }
  }

  private async answer(asked: Asked): Promise<void> {
    if (asked.name === "ready") {
      this.isReady = true;
      return this.update();
    }
    try {
      // The page names the project that it shows, which may no longer be the current one.
      const project = this.projects.all.find(({ cwd }) => cwd === asked.cwd);
      await this.post({ id: asked.id, result: await this.serve(asked, project) });
    } catch (error) {
      await this.post({ id: asked.id, error: error instanceof Error ? error.message : "", code: codeOf(error) });
    }
  }

  private async serve(asked: Asked, project: Project | undefined): Promise<Requests[keyof Requests][1]> {
    if (asked.name === "command") {
      return void (
        COMMANDS.includes(asked.params) && vscode.commands.executeCommand(`notewell.${asked.params}`, { project })
      );
    }
    if (!project) {
      throw new Error("That project is no longer open in this window.");
    }
    const named = ({ message, change }: Outcome) => ({ message: this.projects.named(project, message), change });
    switch (asked.name) {
      case "browse":
        return this.daemon.call("browse", project.cwd, asked.params);
      case "read":
        return readSession(this.daemon, project.cwd, asked.params);
      case "index":
        return this.daemon.call("index", project.cwd);
      case "act":
        return named(await act(this.daemon, project, asked.params));
      case "undo":
        return named(await this.notices.undo(project, asked.params));
      case "allow":
        return void (await this.daemon.call("allow", project.cwd, { text: asked.params }));
      case "open":
        return void (await openAt(asked.params.path, asked.params.line));
    }
  }

  private async post(message: ToPage): Promise<void> {
    await this.panel?.webview.postMessage(message);
  }
}
