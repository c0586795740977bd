// Saving a note from the palette or from a selection. Its text is a draft until it is saved.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { write } from "./actions";
import type { Parts } from "./commands";
import type { Draft, Project } from "./protocol";

/** It opens with what was typed the last time, if that was not saved. */
export async function remember(parts: Parts, project: Project): Promise<void> {
  const earlier = (await parts.drafts.of(project)).find(({ openIn }) => openIn === "palette");
  const draft = earlier ?? { ...newDraft(project, ""), openIn: "palette" };
  const text = await vscode.window.showInputBox({
    title: `Remember in ${project.name}`,
    placeHolder: "Use pnpm, not npm",
    value: draft.text,
    valueSelection: [draft.text.length, draft.text.length],
    ignoreFocusOut: true,
    // It is the only callback for each keystroke.
    validateInput: (text) => void parts.drafts.keep(draft.name, text.trim() ? { ...draft, text } : undefined),
  });
  await (text?.trim() ? save(parts, project, { ...draft, text }) : parts.page.update());
}

/** It goes to the project that the file is in, whichever one the window uses. */
export async function rememberSelection(parts: Parts): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const text = editor?.document.getText(editor.selection);
  if (editor && text?.trim()) {
    const folder = vscode.workspace.getWorkspaceFolder(editor.document.uri)?.uri.fsPath;
    const project = parts.projects.all.find(({ cwd }) => cwd === folder) ?? (await parts.projects.meant());
    await (project && save(parts, project, newDraft(project, text)));
  }
}

function newDraft({ cwd }: Project, text: string): Draft {
  return { name: randomUUID(), cwd, text, when: "", isTouched: true };
}

async function save({ daemon, notices, drafts, page }: Parts, project: Project, draft: Draft): Promise<void> {
  const saveNow = async () => {
    const outcome = await notices.unlessSecret(project, draft.text, () =>
      drafts.guard(draft.name, write(daemon, project, draft)),
    );
    await drafts.keep(draft.name);
    notices.done(project, outcome);
    await page.update();
  };
  if ((await daemon.call("status", project.cwd)).enabled) {
    return saveNow();
  }
  notices.say(project, `Memory is off, so this is not saved yet: “${draft.text}”`, {
    "Switch On and Save": () => vscode.commands.executeCommand("notewell.on", { project }).then(saveNow),
  });
}
