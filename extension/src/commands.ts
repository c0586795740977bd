// What the palette and the panel can do to a project. Each asks what it must, calls the daemon, and reports.

import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import type { Drafts } from "./drafts";
import { reveal } from "./files";
import { offerImport, takeIn } from "./importing";
import { type Access, chooseModel } from "./models";
import type { Notices } from "./notices";
import type { MemoryPage } from "./page";
import type { Projects } from "./projects";
import type { Project } from "./protocol";
import { remember } from "./remembering";
import { chooseRemote, syncNow } from "./syncing";
import { LINKED, count, inert } from "./text";

export interface Parts {
  daemon: Daemon;
  projects: Projects;
  notices: Notices;
  page: MemoryPage;
  drafts: Drafts;
  log: vscode.LogOutputChannel;
  access: Access;
}

/** A switch says where it goes `to`, so that a click does what the user saw. The palette's toggles do not. */
export function projectCommands(parts: Parts): Record<string, (project: Project, to?: boolean) => Promise<unknown>> {
  const { daemon, projects, notices, page } = parts;

  async function switchTo(project: Project, isOn: boolean): Promise<void> {
    const state = isOn ? "on" : "off";
    const status = await projects.doing(project, `Switching memory ${state}`, () => daemon.call(state, project.cwd));
    void (isOn && offerImport(parts, project, status));
    vscode.window.setStatusBarMessage(inert(projects.named(project, `Project memory is ${state}`)), 4000);
  }

  return {
    on: (project) => switchTo(project, true),
    toggle: async (project, to) => switchTo(project, to ?? !(await daemon.call("status", project.cwd)).enabled),
    open: () => page.show({ tab: "notes" }),
    openInbox: () => page.show({ tab: "inbox" }),
    search: () => page.show({ tab: "notes", search: true }),
    remember: (project) => remember(parts, project),
    import: (project) => takeIn(parts, project),
    declineImport: ({ cwd }) => daemon.call("decline", cwd),
    chooseRemote: (project) => chooseRemote(parts, project),
    sync: (project) => syncNow(parts, project),
    inspect: async ({ cwd }) => reveal((await daemon.call("inspect", cwd)).folder),
    undo: async (project) => notices.done(project, await notices.undo(project)),

    async toggleAuto({ cwd }, to) {
      await daemon.call("auto", cwd, { state: to ?? !(await daemon.call("status", cwd)).auto });
      await projects.refresh();
    },

    async refresh({ cwd, status }) {
      await (status?.enabled && daemon.call("check", cwd));
      await projects.refresh();
    },

    async rebuild(project) {
      const status = await projects.doing(project, "Rebuilding the indexes", () => daemon.call("rebuild", project.cwd));
      notices.say(project, `Rebuilt the indexes of ${count(status.notes, "note")}.`);
    },

    async purge(project) {
      const { folder, notes } = await daemon.call("status", project.cwd);
      const title = `Delete all memory of ${project.name} for good?`;
      const prompt = `Type “delete” to remove ${count(notes, "note")} with their history, digests and trash: ${folder}`;
      const validateInput = (text: string) =>
        text && text !== "delete" ? "Type “delete”, or press Escape" : undefined;
      if ((await vscode.window.showInputBox({ title, prompt: inert(prompt), validateInput })) === "delete") {
        await daemon.call("purge", project.cwd, { confirm: true });
        notices.say(project, "All of its memory was deleted, and memory is off.");
      }
    },

    async chooseModel({ cwd }) {
      const name = await chooseModel(parts.access);
      if (name !== undefined) {
        await daemon.call("config", cwd, { key: "model.api", value: "editor" });
        await daemon.call("config", cwd, { key: "model.name", value: name });
      }
    },

    async useTeamNotes(project) {
      await daemon.call("config", project.cwd, { key: "scopes.team", value: true });
      notices.say(project, "The team's notes in this repository are now served.");
    },

    async link(project) {
      const moved = (await daemon.call("projects", project.cwd)).projects.filter(
        (each) => each.project && !each.exists,
      );
      const items = [
        ...moved.map((each) => ({ label: inert(each.project), description: "moved or deleted", target: each.project })),
        { label: "Kilo's memory", target: "kilo" },
        ...Object.entries(LINKED).map(([target, label]) => ({ label, target })),
      ];
      const picked = await vscode.window.showQuickPick(items, {
        title: `Which memory should ${project.name} use too?`,
      });
      if (picked) {
        await daemon.call("link", project.cwd, { target: picked.target });
        notices.say(project, `Linked to ${picked.label}.`);
      }
    },

    async clearAuto(project) {
      const { removed, change } = await daemon.call("clear-auto", project.cwd);
      notices.done(project, { message: `Moved ${count(removed.length, "automatic note")} to the trash`, change });
    },

    async connect({ cwd }) {
      const [shellPath, ...words] = (await daemon.start()).command;
      // `install` shows each change and asks, which is best done in a terminal.
      vscode.window
        .createTerminal({ name: "Connect agents", shellPath, shellArgs: [...words, "install", "--pause"], cwd })
        .show();
    },
  };
}
