// Showing memory's files in the editor.

import * as path from "node:path";
import * as vscode from "vscode";
import { inert } from "./text";

export async function openAt(file: string, line?: number | null): Promise<void> {
  const start = new vscode.Position((line ?? 1) - 1, 0);
  await vscode.window.showTextDocument(vscode.Uri.file(file), { selection: new vscode.Range(start, start) });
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
