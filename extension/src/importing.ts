// Offering what a project could start with: past sessions, and agents' own memories.

import * as vscode from "vscode";
import type { Parts } from "./commands";
import type { Imported, Project, Status } from "./protocol";
import { LINKED, count } from "./text";

/** The page and the panel make the same offer, until it is answered. */
export function offerImport(parts: Parts, project: Project, { offer }: Status): void {
  if (offer.length) {
    parts.notices.say(project, `Notewell found ${offer.join(", ")}.`, {
      "Take It In": () => takeIn(parts, project),
      "Not Now": () => parts.daemon.call("decline", project.cwd),
    });
  }
}

export async function takeIn({ daemon, projects, notices, page, log }: Parts, project: Project): Promise<void> {
  const { cwd } = project;
  if (!(await daemon.call("status", cwd)).enabled) {
    const buttons = { "Switch Memory On": () => vscode.commands.executeCommand("notewell.on", { project }) };
    return notices.say(project, "Memory is off.", buttons);
  }
  if (projects.work.has(cwd)) {
    return notices.say(project, `Wait for this to end first: ${projects.work.get(cwd)?.title}.`);
  }
  // It opens now, as by the end the user may be typing elsewhere.
  await (cwd === projects.current?.cwd && page.show());
  const reply = await projects.doing(project, "Importing", () => daemon.call("import", cwd, { all: true }));
  for (const { path, line, reason } of reply.skipped) {
    log.info(`Left out ${path}${line ? `, line ${line}` : ""}: ${reason}`);
  }
  const details = reply.skipped.length ? { "Show Log": () => Promise.resolve(log.show()) } : undefined;
  const outcome = {
    message: reply.change || reply.sessions ? summary(reply) : "Nothing new was found.",
    change: reply.change,
  };
  notices.done(project, outcome, details);
  reply.warnings.forEach((warning) => notices.say(project, warning));
  await page.tell(project, outcome);
}

function summary({ notes, digests, sessions, links, sentences, skipped }: Imported): string {
  const waiting = notes.filter((note) => note.pending).length;
  const numbers = { note: notes.length - waiting, session: Math.max(digests, sessions) };
  const taken = Object.entries(numbers).flatMap(([noun, number]) => (number ? [count(number, noun)] : []));
  return [
    taken.length && `Took in ${taken.join(" and ")}.`,
    ...links.map((scope) => `Agents now get ${LINKED[scope]}.`),
    skipped.length && `Left out ${count(skipped.length, "part")}.`,
    waiting && `${waiting} more to review in the Inbox.`,
    sentences && "Next, type /mem learn in a chat to find more rules.",
  ]
    .filter(Boolean)
    .join(" ");
}
