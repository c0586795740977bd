// The settings panel: the project's switches, live. web/panel.ts draws it.

import * as vscode from "vscode";
import { hasModels } from "./models";
import type { Projects } from "./projects";
import type { PanelState } from "./protocol";
import { hookProblem } from "./setup";
import { load } from "./webview";

const COMMANDS = ["toggle", "toggleAuto", "inspect", "chooseModel", "setUp"];

export class Panel implements vscode.WebviewViewProvider {
  constructor(
    private readonly extension: vscode.Uri,
    private readonly projects: Projects,
  ) {}

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = view;
    const send = () => {
      const { all, current, failure } = this.projects;
      const state: PanelState = {
        all,
        current,
        failure,
        hooks: current?.status?.enabled ? hookProblem() : undefined,
        autoByDefault: vscode.workspace.getConfiguration("notewell").get("defaults.auto", true),
        hasModels,
      };
      void webview.postMessage(state);
    };
    const receive = async ({ command = "", cwd }: { command?: string; cwd?: string }) => {
      const project = this.projects.all.find((each) => each.cwd === cwd);
      if (command === "choose" && project) {
        await this.projects.choose(project.cwd);
      } else if (COMMANDS.includes(command)) {
        await vscode.commands.executeCommand(`notewell.${command}`, { project });
      }
      send();
    };
    const subscriptions = [this.projects.onChanged(send), webview.onDidReceiveMessage(receive)];
    view.onDidDispose(() => subscriptions.forEach((each) => void each.dispose()));
    load(webview, this.extension, "panel");
  }
}
