// Choosing the sync remote, and syncing now.

import * as vscode from "vscode";
import type { Parts } from "./commands";
import type { Project } from "./protocol";
import { inert, messageOf } from "./text";

const KEY = { key: "sync.remote", global: true };

/** Nothing is sent before the user has read what would be. A remote that is refused comes back in the box. */
export async function chooseRemote(parts: Parts, project: Project, typed?: string, problem?: string): Promise<void> {
  const { daemon, notices } = parts;
  const { settings, notice } = await daemon.call("config", project.cwd, KEY);
  const current = settings[KEY.key] as string;
  const value = await vscode.window.showInputBox({
    title: "Sync with your other machines",
    prompt: problem ?? `A private git repository of your own.${current && " Clear the box to stop syncing."}`,
    placeHolder: "git@example.com:you/memory.git",
    value: typed ?? current,
    ignoreFocusOut: true,
  });
  const remote = value?.trim();
  if (remote === undefined || remote === current) {
    return;
  }
  if (!remote) {
    await daemon.call("config", project.cwd, { ...KEY, unset: true });
    return notices.say(project, "Sync is off on this machine. The remote keeps what it has.");
  }
  const question = inert(`Sync through ${remote}?`);
  if (await vscode.window.showWarningMessage(question, { modal: true, detail: notice ?? "" }, "Sync")) {
    await parts.projects
      .doing(project, "Reaching the remote", () => daemon.call("config", project.cwd, { ...KEY, value: remote }))
      .catch((error: unknown) => chooseRemote(parts, project, remote, messageOf(error)));
  }
}

export async function syncNow({ daemon, projects }: Parts, project: Project): Promise<void> {
  await projects.doing(project, "Syncing", () => daemon.call("sync", project.cwd));
}
