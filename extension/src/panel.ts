// The settings panel: the project's switches, live. web/panel.ts draws it.

import * as vscode from "vscode";
import { hasModels } from "./models";
import type { Projects } from "./projects";
import type { PanelState } from "./protocol";
import { hookProblem } from "./setup";
import { load } from "./webview";

const COMMANDS = [
  "toggle",
  "toggleAuto",
  "inspect",
  "chooseModel",
  "chooseProject",
  "chooseRemote",
  "sync",
  "setUp",
  "import",
  "declineImport",
];

export class Panel implements vscode.WebviewViewProvider {
  constructor(
    private readonly extension: vscode.Uri,
    private readonly projects: Projects,
  ) {}

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = view;
    const send = () => {
      const { all, current, failure, work } = this.projects;
      const hooks = current?.state === "on" ? hookProblem() : undefined;
      void webview.postMessage({
        all,
        current,
        failure,
        work: work.get(current?.cwd ?? ""),
        hooks,
        hasModels,
      } satisfies PanelState);
    };
    const receive = async ({ command = "", cwd, to }: { command?: string; cwd?: string; to?: boolean }) => {
      const project = this.projects.all.find((each) => each.cwd === cwd);
      if (COMMANDS.includes(command)) {
        await vscode.commands.executeCommand(`notewell.${command}`, { project, to });
      }
      send();
    };
    const subscriptions = [
      this.projects.onChanged(send),
      this.projects.onWork(send),
      webview.onDidReceiveMessage(receive),
    ];
    view.onDidDispose(() => subscriptions.forEach((each) => void each.dispose()));
    load(webview, this.extension, "panel");
  }
}
