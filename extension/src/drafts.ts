// What was typed for a note and is not saved yet. As with an unsaved file, the workspace's storage keeps it.

import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import { readText } from "./home";
import type { Draft, Project } from "./protocol";
import { codeOf } from "./text";

export class Drafts {
  private readonly file: string | undefined;
  private readonly loaded: Promise<Map<string, Draft>>;
  private readonly secret = new Set<string>();
  private readonly erased = new Set<string>();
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
    void (draft && !this.erased.has(name) ? all.set(name, draft) : all.delete(name));
    this.writing = this.writing
      .then(() => this.write([...all.values()].filter((each) => !this.secret.has(each.name))))
      .catch((error: Error) => this.log.warn(error.message));
  }

  /** If `saving` a draft is refused for a secret, the draft leaves the disk. */
  async guard<T>(name: string, saving: Promise<T>): Promise<T> {
    try {
      return await saving;
    } catch (error) {
      if (codeOf(error) === "secret") {
        await this.keep(name, this.secret.add(name) && (await this.loaded).get(name));
      }
      throw error;
    }
  }

  /** An edit is a copy of its note, and must not outlast that note's erase or purge. Returns whether any changed. */
  async dropErased(daemon: Daemon, project: Project): Promise<boolean> {
    const scrubbed = (copy: { text: string; id?: string; scope?: string }) =>
      daemon.call("scrubbed", project.cwd, copy);
    let hasChanged = false;
    for (const { name, id, scope, original, text } of await this.of(project)) {
      const note = original === undefined ? undefined : await scrubbed({ text: original, id, scope });
      const isGone = note !== undefined && (note.is_gone || note.text !== original);
      const left = (await scrubbed({ text })).text;
      const latest = (await this.loaded).get(name);
      if (isGone || left !== text) {
        void (isGone && this.erased.add(name));
        await this.keep(name, latest && { ...latest, text: left });
        hasChanged = true;
      }
    }
    return hasChanged;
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
