// What the palette, the panel and the view can do. Each asks what it must, calls the daemon, and reports.

import * as path from "node:path";
import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import { offerImport } from "./importing";
import type { Project, Projects } from "./projects";
import type { Note, Target } from "./protocol";
import { inert, oneLine, provenance } from "./text";

/** A command that acts on a project, and on a note if it came from the view. */
export type Action = (project: Project, note?: Target) => Promise<unknown>;

export function memoryCommands(daemon: Daemon, projects: Projects): Record<string, Action> {
  return {
    async toggle(project) {
      const { cwd } = project;
      const isOn = await daemon.call("status", cwd).then(
        (status) => status.enabled,
        (error: unknown) => (daemon.isStarted ? false : Promise.reject(error as Error)),
      );
      const status = await daemon.call(isOn ? "off" : "on", cwd);
      await projects.refresh();
      vscode.window.setStatusBarMessage(`Project memory is ${status.enabled ? "on" : "off"}`, 4000);
      offerImport(daemon, project, status);
    },

    async import(project) {
      const status = (await daemon.call("status", project.cwd)).enabled && (await daemon.call("on", project.cwd));
      if (status && status.found?.length) {
        offerImport(daemon, project, status);
      } else {
        void vscode.window.showInformationMessage(status ? "Nothing new was found." : "Switch project memory on first.");
      }
    },

    async toggleAuto({ cwd }) {
      await daemon.call("auto", cwd, { state: !(await daemon.call("status", cwd)).auto });
      await projects.refresh();
    },

    async inspect({ cwd }) {
      await reveal((await daemon.call("inspect", cwd)).folder);
    },

    async remember(project) {
      const editor = vscode.window.activeTextEditor;
      const text =
        editor?.document.getText(editor.selection).trim() ||
        (await vscode.window.showInputBox({ title: `Remember in ${project.name}`, placeHolder: "Use pnpm, not npm" }));
      if (text) {
        const saved = await unlessSecret(daemon, project, text, () => daemon.call("remember", project.cwd, { text }));
        const rival = saved.conflicts[0];
        const outcome = rival ? `Saved, but it contradicts “${oneLine(rival.text, 80)}”` : "Saved";
        offerUndo(
          daemon,
          project,
          `${saved.status === "known" ? "Already known" : outcome}: ${saved.note.text}`,
          saved.change,
        );
      }
    },

    async search({ cwd, name }) {
      const list = vscode.window.createQuickPick<vscode.QuickPickItem & { note: Note }>();
      const fill = async (query: string) => {
        const { notes } = await daemon.call("recall", cwd, { query, mode: "typed", limit: 20 });
        if (query === list.value) {
          list.items = notes.map((note) => ({
            label: inert(oneLine(note.text)),
            detail: inert(provenance(note)),
            alwaysShow: true,
            note,
          }));
        }
      };
      await fill("");
      list.placeholder = `Search the memory of ${name}`;
      list.onDidChangeValue((query) => fill(query).catch(() => (list.items = [])));
      list.onDidHide(() => list.dispose());
      list.onDidAccept(async () => {
        const note = list.selectedItems[0]?.note;
        const place = note && (await daemon.call("edit", cwd, { key: note.key }));
        if (place) {
          const selection = new vscode.Range(place.line - 1, 0, place.line - 1, 0);
          await vscode.window.showTextDocument(vscode.Uri.file(place.path), { selection });
        }
      });
      list.show();
    },

    async rebuild({ cwd }) {
      const options = { location: vscode.ProgressLocation.Window, title: "Rebuilding memory" };
      const status = await vscode.window.withProgress(options, () => daemon.call("rebuild", cwd));
      void vscode.window.showInformationMessage(`Rebuilt the indexes of ${status.notes} notes.`);
    },

    async purge({ cwd, name }) {
      const { folder, notes } = await daemon.call("status", cwd);
      const detail = `This deletes ${notes} notes with their history, digests and trash, and cannot be undone.\n\n${folder}`;
      if (
        await vscode.window.showWarningMessage(
          inert(`Delete all memory of ${name}?`),
          { modal: true, detail },
          "Delete",
        )
      ) {
        await daemon.call("purge", cwd, { confirm: true });
      }
    },

    async correct(project, note) {
      const text =
        note && (await vscode.window.showInputBox({ title: "What is right?", value: oneLine(note.text, 1000) }));
      if (text) {
        const saved = await unlessSecret(daemon, project, text, () =>
          daemon.call("correct", project.cwd, { text, key: note.key, scope: note.scope }),
        );
        offerUndo(daemon, project, `Corrected: ${saved.note.text}`, saved.change);
      }
    },

    async forget(project, note) {
      const forget = (query?: string) => daemon.call("forget", project.cwd, { query, scope: note?.scope });
      // Hand edits can leave two notes under one key, and then the text tells them apart.
      const gone = await forget(note?.key).then((reply) => (reply.change ? reply : forget(note?.text)));
      offerUndo(
        daemon,
        project,
        gone.change ? `Forgot: ${note?.text}` : "Several notes match. Edit the file instead.",
        gone.change,
      );
    },

    async fix(project, note) {
      const { change } = await daemon.call("check", project.cwd, { action: "fix", key: note?.key, scope: note?.scope });
      offerUndo(daemon, project, `The note now names ${note?.renamed}`, change);
    },

    async keep({ cwd }, note) {
      await daemon.call("check", cwd, { action: "keep", key: note?.key, scope: note?.scope });
    },

    async restore({ cwd }, note) {
      await daemon.call("restore", cwd, { key: note?.key });
    },

    async undo({ cwd }) {
      const { added, removed } = await daemon.call("undo", cwd);
      const what = added[0] ? `Brought back: ${added[0].text}` : removed[0] ? `Removed: ${removed[0].text}` : "Undone.";
      void vscode.window.showInformationMessage(inert(oneLine(what)));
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

/** Saves a text. If it is refused as a secret, the person can say that it is none. */
export async function unlessSecret<T>(daemon: Daemon, project: Project, text: string, save: () => Promise<T>): Promise<T> {
  try {
    return await save();
  } catch (error) {
    const { message, data } = error as Error & { data?: { code?: string } };
    if (data?.code !== "secret") {
      throw error;
    }
    if (!(await vscode.window.showErrorMessage(inert(message), "This Is No Secret"))) {
      throw new vscode.CancellationError();
    }
    await daemon.call("allow", project.cwd, { text });
    return save();
  }
}

export function offerUndo(daemon: Daemon, project: Project, message: string, id: string | null | undefined): void {
  void vscode.window.showInformationMessage(inert(oneLine(message)), ...(id ? ["Undo"] : [])).then(async (choice) => {
    if (choice) {
      await daemon
        .call("undo", project.cwd, { id })
        .catch((error: Error) => vscode.window.showErrorMessage(inert(error.message)));
    }
  });
}

/** Opens the file manager, or where there is none (a browser, a remote window) lists the files. */
export async function reveal(folder: string): Promise<void> {
  if (!vscode.env.remoteName && (await vscode.commands.getCommands()).includes("revealFileInOS")) {
    return vscode.commands.executeCommand("revealFileInOS", vscode.Uri.file(path.join(folder, "project.md")));
  }
  const entries = (await vscode.workspace.fs.readDirectory(vscode.Uri.file(folder))).filter(
    ([name]) => !name.startsWith("."),
  );
  const items = entries.map(([name, type]) => ({
    label: inert(name),
    name,
    isFolder: Boolean(type & vscode.FileType.Directory),
  }));
  items.sort((a, b) => Number(b.name.endsWith(".md")) - Number(a.name.endsWith(".md")));
  const chosen = await vscode.window.showQuickPick(items, { title: folder, placeHolder: "Open a memory file" });
  if (chosen) {
    const target = path.join(folder, chosen.name);
    await (chosen.isFolder ? reveal(target) : vscode.window.showTextDocument(vscode.Uri.file(target)));
  }
}
