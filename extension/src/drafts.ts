// What was typed for a note and is not saved yet. As with an unsaved file, the workspace's storage keeps it.

import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import { readText } from "./home";
import type { Draft, Project } from "./protocol";

export class Drafts {
  private readonly file: string | undefined;
  private readonly loaded: Promise<Map<string, Draft>>;
  private writing = Promise.resolve();

  constructor(
    storage: vscode.Uri | undefined,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.file = storage && path.join(storage.fsPath, "drafts.json");
    this.loaded = readText(this.file ?? "")
      .then((text) => new Map((JSON.parse(text) as Draft[]).map((each) => [each.name, each])))
      .catch(() => new Map());
  }

  async of(project: Project | undefined): Promise<Draft[]> {
    return [...(await this.loaded).values()].filter(({ cwd }) => cwd === project?.cwd);
  }

  /** With no `draft`, the one of that name goes. */
  async keep(name: string, draft?: Draft): Promise<void> {
    const all = await this.loaded;
    void (draft ? all.set(name, draft) : all.delete(name));
    this.writing = this.writing
      .then(() => this.write([...all.values()]))
      .catch((error: Error) => this.log.warn(error.message));
  }

  /** An edit is a copy of its note, and must not outlast that note's erase or purge. */
  async dropErased(daemon: Daemon, project: Project): Promise<void> {
    const edits = (await this.of(project)).filter(({ id }) => id);
    const rows = async (list: string) =>
      edits.length ? (await daemon.call("browse", project.cwd, { list, limit: 1_000_000 })).rows : [];
    const known = (await Promise.all(["notes", "inbox", "trash"].map(rows))).flat().map(({ note }) => note?.id);
    for (const { name } of edits.filter(({ id }) => !known.includes(id))) {
      await this.keep(name);
    }
  }

  private async write(drafts: Draft[]): Promise<void> {
    if (this.file && drafts.length) {
      await mkdir(path.dirname(this.file), { recursive: true });
      await writeFile(`${this.file}.tmp`, JSON.stringify(drafts), { mode: 0o600 });
      await rename(`${this.file}.tmp`, this.file);
    } else if (this.file) {
      await rm(this.file, { force: true });
    }
  }
}
