// What the user sees of auto-save: the offer of a model, the inbox's commands, and a notice with Undo.

import * as vscode from "vscode";
import { type Action, offerUndo, unlessSecret } from "./commands";
import type { Daemon } from "./daemon";
import { chooseModel } from "./models";
import type { Projects } from "./projects";
import { oneLine } from "./text";

export function autoSaveCommands(
  daemon: Daemon,
  access: vscode.LanguageModelAccessInformation,
): Record<string, Action> {
  return {
    async chooseModel({ cwd }) {
      const name = await chooseModel(access);
      if (name !== undefined) {
        await daemon.call("config", cwd, { key: "model.api", value: "editor" });
        await daemon.call("config", cwd, { key: "model.name", value: name });
      }
    },

    async clearAuto(project) {
      const { removed, change } = await daemon.call("clear-auto", project.cwd);
      offerUndo(daemon, project, `Automatic notes moved to the trash: ${removed.length}`, change);
    },

    approve: ({ cwd }, note) => daemon.call("review", cwd, { action: "approve", key: note?.key }),

    reject: ({ cwd }, note) => daemon.call("review", cwd, { action: "reject", key: note?.key }),

    async editPending(project, note) {
      const text = await vscode.window.showInputBox({ title: "Approve as", value: oneLine(note?.text ?? "", 1000) });
      if (text) {
        const params = { action: "edit", key: note?.key, text };
        await unlessSecret(daemon, project, text, () => daemon.call("review", project.cwd, params));
      }
    },
  };
}

export function watchAutoSave(daemon: Daemon, projects: Projects): vscode.Disposable[] {
  const wasOn = new Map<string, boolean>();
  const offerModel = async () => {
    for (const project of projects.all.filter((each) => !each.problem)) {
      const { cwd, status } = project;
      const isNew = wasOn.get(cwd) === false && status?.enabled && status.auto && !status.capture.model;
      wasOn.set(cwd, Boolean(status?.enabled));
      if (isNew && (await vscode.lm.selectChatModels()).length) {
        const question = "Memory is on. Let one of your models write its digests and propose notes?";
        if ((await vscode.window.showInformationMessage(question, "Choose Model", "No Model")) === "Choose Model") {
          await vscode.commands.executeCommand("notewell.chooseModel", { project });
        }
      }
    }
  };
  return [
    projects.onChanged(offerModel),
    daemon.onChanged(({ folder, change, saved }) => {
      const project = projects.all.find(({ status }) => status?.folder === folder);
      if (project && saved?.length && vscode.workspace.getConfiguration("notewell").get("showAutoSaves")) {
        offerUndo(daemon, project, `Auto-saved: ${saved.join("; ")}`, change);
      }
    }),
  ];
}
