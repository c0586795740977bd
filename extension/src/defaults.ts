// Keeps the Settings page and Notewell's own global settings in step, whichever of the two the user changes.

import { homedir } from "node:os";
import * as vscode from "vscode";
import type { Parts } from "./commands";
import { messageOf } from "./text";

// By its name in Notewell, each is `notewell.<name>` here.
const SHARED: Record<string, string> = {
  "defaults.auto": "defaults.auto",
  "capture.review": "capture.review",
  "capture.strategy": "capture.strategy",
  "capture.daily_cap": "capture.dailyCap",
};

export function shareDefaults({ daemon, projects }: Parts, state: vscode.Memento): vscode.Disposable[] {
  // `state` has what both sides last agreed on, which tells which of them has changed.
  const align = async () => {
    const { settings } = await daemon.call("config", homedir(), { global: true });
    for (const [key, name] of Object.entries(SHARED)) {
      const ours = vscode.workspace.getConfiguration("notewell");
      const value = ours.inspect(name)?.globalValue;
      // Notewell has the value that was set under an earlier name, and that is taken over below.
      if (value !== state.get(name)) {
        await daemon.call("config", homedir(), { key, value, global: true, unset: value === undefined });
        await state.update(name, value);
      } else if (settings[key] !== ours.get(name)) {
        await ours.update(name, settings[key], vscode.ConfigurationTarget.Global);
        await state.update(name, settings[key]);
      }
    }
  };
  let queue = Promise.resolve();
  let warned = "";
  const alignInTurn = () =>
    (queue = queue.then(align).catch((error: unknown) => {
      if (!(error instanceof vscode.CancellationError) && warned !== messageOf(error)) {
        void vscode.window.showWarningMessage((warned = messageOf(error)));
      }
    }));
  const isShared = (event: vscode.ConfigurationChangeEvent) =>
    Object.values(SHARED).some((name) => event.affectsConfiguration(`notewell.${name}`));
  return [
    projects.onChanged(() => daemon.isStarted && alignInTurn()),
    vscode.workspace.onDidChangeConfiguration((event) => isShared(event) && alignInTurn()),
  ];
}
