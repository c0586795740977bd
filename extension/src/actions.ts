// What the page can do to notes. Each action goes by ids, is one change, and says what it did.

import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import type { Act, Changed, Outcome, Project, Writing } from "./protocol";
import { PLAIN_KINDS, count, oneLine, summaryOf } from "./text";

export async function write(daemon: Daemon, { cwd }: Project, { text, id, pending, kind }: Writing): Promise<Outcome> {
  if (id) {
    const reply = await daemon.call("apply", cwd, { action: pending ? "approve" : "edit", ids: [id], text });
    return outcomeOf(reply, `${pending ? "Approved" : "Changed it to"} ${summaryOf(reply.added)}`);
  }
  const { status, note, conflicts, change } = await daemon.call("remember", cwd, { text, kind });
  const clash = conflicts[0] ? `. It contradicts ${summaryOf(conflicts)}` : "";
  return { message: `${status === "known" ? "Already known:" : "Saved"} ${summaryOf([note])}${clash}`, change };
}

/** There is no outcome if the user backs out of choosing a kind. */
export async function act(daemon: Daemon, { cwd }: Project, { action, rows }: Act): Promise<Outcome | undefined> {
  const notes = rows.flatMap(({ note }) => note ?? []);
  const digests = rows.flatMap(({ digest }) => digest ?? []);
  if (action === "fix" || action === "keep") {
    const only = rows[0]?.other?.id ?? "stale";
    const { change } = await daemon.call("check", cwd, { action, id: notes[0]?.id, quick: true, only });
    const kept = rows[0]?.other ? "Kept both notes" : `Kept ${summaryOf(notes)}`;
    return { message: action === "fix" ? `The note now names ${notes[0]?.renamed}` : kept, change };
  }
  const title = `Change the kind of ${count(notes.length, "note")} to`;
  const kind = action === "kind" ? await vscode.window.showQuickPick(PLAIN_KINDS, { title }) : undefined;
  if (action === "kind" && !kind) {
    return undefined;
  }
  const [ids, sessions] = [notes.map(({ id }) => id), digests.map(({ session }) => session)];
  const reply = await daemon.call("apply", cwd, { action, kind, ids, sessions });
  const session = digests.length === 1 ? `the session “${oneLine(digests[0]?.topic ?? "", 80)}”` : "";
  const what = [
    notes.length && summaryOf(action === "approve" ? reply.added : notes),
    digests.length && (session || count(digests.length, "session")),
  ]
    .filter(Boolean)
    .join(" and ");
  const messages = {
    forget: `Moved ${what} to the trash`,
    restore: `Restored ${what}`,
    approve: `Approved ${what}`,
    reject: `Rejected ${what}`,
    kind: `Changed the kind of ${what} to ${kind}`,
  };
  return outcomeOf(reply, messages[action]);
}

function outcomeOf({ change, warnings }: Changed, message: string): Outcome {
  return { message: change ? [message, ...warnings].join(". ") : "Nothing has changed", change };
}
