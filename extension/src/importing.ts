// Offering what a project could start with: past sessions, Claude Code's memory, and rules that are kept in files.

import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import type { Project } from "./projects";
import type { Imported, Status } from "./protocol";
import { inert, messageOf } from "./text";

/** `status` is the reply to `on`. It returns at once, as the user may never answer. */
export function offerImport(daemon: Daemon, project: Project, status: Status): void {
  const found = status.found?.map((source) => source.label).join(", ");
  if (found) {
    void vscode.window
      .showInformationMessage(inert(`Notewell found ${found} for ${project.name}.`), "Take It In")
      .then((choice) => choice && takeIn(daemon, project))
      .then(undefined, (error: unknown) => vscode.window.showErrorMessage(inert(messageOf(error))));
  }
}

async function takeIn(daemon: Daemon, { cwd }: Project): Promise<void> {
  const options = { location: vscode.ProgressLocation.Window, title: "Importing into memory" };
  const reply = await vscode.window.withProgress(options, () => daemon.call("import", cwd, { all: true }));
  if (await vscode.window.showInformationMessage(summary(reply), ...(reply.change ? ["Undo"] : []))) {
    await daemon.call("undo", cwd, { id: reply.change });
  }
}

function summary({ notes, digests, linked, sentences, skipped }: Imported): string {
  const waiting = notes.filter((note) => note.pending).length;
  return [
    `Learnt ${count(notes.length - waiting, "note")} and ${count(digests, "session")}.`,
    linked && "Claude Code's memory is now served to other agents.",
    skipped.length && `Left out ${skipped.length}, which "notewell import --all" lists.`,
    waiting && `${waiting} more to review in the Inbox.`,
    sentences && "Next, type /mem learn in a chat to find more rules.",
  ]
    .filter(Boolean)
    .join(" ");
}

function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
