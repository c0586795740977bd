// What the user sees of auto-save: the offer of a model, and a notice with Undo.

import * as vscode from "vscode";
import type { Parts } from "./commands";
import { availableModels } from "./models";

export function watchAutoSave({ daemon, projects, notices }: Parts): vscode.Disposable[] {
  const wasOn = new Map<string, boolean>();
  const offerModel = async () => {
    for (const project of projects.all.filter((each) => !each.problem)) {
      const { cwd, status } = project;
      const isNew = wasOn.get(cwd) === false && status?.enabled && status.auto && !status.capture.model;
      wasOn.set(cwd, Boolean(status?.enabled));
      // One question at a time: the offer to import comes first, and the panel offers the model too.
      if (isNew && !projects.found.get(cwd) && (await availableModels()).length) {
        notices.say(project, "Memory is on. Let one of your models write its digests and propose notes?", {
          "Choose Model": () => vscode.commands.executeCommand("notewell.chooseModel", { project }),
          "No Model": () => Promise.resolve(),
        });
      }
    }
  };
  return [
    projects.onChanged(offerModel),
    daemon.onChanged(({ folder, change, saved }) => {
      const project = projects.all.find(({ status }) => status?.folder === folder);
      if (project && saved?.length && vscode.workspace.getConfiguration("notewell").get("showAutoSaves")) {
        notices.done(project, { message: `Auto-saved: ${saved.join("; ")}`, change });
        // The change may be gone by now, and then there is nothing for an undo to mean.
        daemon.call("shown", project.cwd, { change }).catch(() => undefined);
      }
    }),
  ];
}
