// What the view and the page can do to notes. Each action goes by ids, is one change, and says what it did.

import type { Daemon } from "./daemon";
import type { Act, Outcome, Project } from "./protocol";
import { count, oneLine, summaryOf } from "./text";

export async function act(daemon: Daemon, { cwd }: Project, { action, rows, kind, text }: Act): Promise<Outcome> {
  const notes = rows.flatMap(({ note }) => note ?? []);
  const digests = rows.flatMap(({ digest }) => digest ?? []);
  const id = notes[0]?.id;
  if (action === "save") {
    const { status, note, conflicts, change } = await daemon.call("remember", cwd, { text, kind });
    const clash = conflicts[0] ? `. It contradicts ${summaryOf(conflicts)}` : "";
    return { message: `${status === "known" ? "Already known:" : "Saved"} ${summaryOf([note])}${clash}`, change };
  }
  if (action === "fix" || action === "keep") {
    const { change } = await daemon.call("check", cwd, {
      action,
      id,
      quick: true,
      only: rows[0]?.other?.id ?? "stale",
    });
    const kept = rows[0]?.other ? "Kept both notes" : `Kept ${summaryOf(notes)}`;
    return { message: action === "fix" ? `The note now names ${notes[0]?.renamed}` : kept, change };
  }
  const params = {
    action,
    kind,
    text,
    ids: notes.map((note) => note.id),
    sessions: digests.map((each) => each.session),
  };
  const { change, added, warnings } = await daemon.call("apply", cwd, params);
  const sessions = digests.length === 1 ? `the session “${oneLine(digests[0]?.topic ?? "", 80)}”` : "";
  const what = [
    notes.length && summaryOf(text || action === "approve" ? added : notes),
    digests.length && (sessions || count(digests.length, "session")),
  ]
    .filter(Boolean)
    .join(" and ");
  const messages = {
    forget: `Moved ${what} to the trash`,
    restore: `Restored ${what}`,
    approve: `Approved ${what}`,
    reject: `Rejected ${what}`,
    edit: `Changed it to ${what}`,
    kind: `Changed the kind of ${what} to ${kind}`,
  };
  return { message: change ? [messages[action], ...warnings].join(". ") : "Nothing has changed", change };
}
