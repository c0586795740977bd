// One quiet item: whether memory is on, and a warning sign only when something needs the user.

import * as vscode from "vscode";
import type { Projects } from "./projects";
import { hookProblem } from "./setup";
import { STATES, count, inert, when } from "./text";

export function createStatusBar(projects: Projects): vscode.Disposable[] {
  const item = vscode.window.createStatusBarItem("notewell.status", vscode.StatusBarAlignment.Right, 10);
  item.name = "Notewell";
  const draw = () => {
    const { current: project, isUnclear, all } = projects;
    const status = project?.status;
    const problem =
      projects.failure ?? project?.problem ?? status?.warnings[0] ?? (status?.enabled ? hookProblem() : undefined);
    const isOn = status?.enabled;
    const state = isOn ? `: ${count(status.notes, "note")}, auto-save ${status.auto ? "on" : "off"}` : "";
    const name = all.length > 1 ? `: ${inert(project?.name ?? "choose a project")}` : "";
    const hooks = Object.entries(status?.hooks ?? {}).map(
      ([agent, time]) => `The ${agent} hook last ran ${when(time)}`,
    );
    item.text = `$(${problem ? "warning" : "notebook"}) Memory${project?.state === "off" && !problem ? " off" : ""}${name}`;
    item.tooltip = isUnclear
      ? "Chats get no memory until you choose whose"
      : [problem ?? `${STATES[project?.state ?? "starting"]}${state}`, ...hooks].join("\n");
    item.command = isUnclear ? "notewell.chooseProject" : "notewell.settings.focus";
    if (all.length && vscode.workspace.getConfiguration("notewell").get("showStatusBar")) {
      item.show();
    } else {
      item.hide();
    }
  };
  return [item, projects.onChanged(draw)];
}
