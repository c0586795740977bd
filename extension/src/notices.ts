// What the user is told after an action: what it did, in which project, and a way to take it back.

import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import type { Projects } from "./projects";
import type { Outcome, Project } from "./protocol";
import { codeOf, inert, messageOf, plain, summaryOf } from "./text";

export class Notices {
  constructor(
    private readonly daemon: Daemon,
    private readonly projects: Projects,
  ) {}

  /** It returns at once, as the user may never answer. Each button has what it does. */
  say(project: Project | undefined, message: string, buttons: Record<string, () => Thenable<unknown>> = {}): void {
    void vscode.window
      .showInformationMessage(plain(this.projects.named(project, message)), ...Object.keys(buttons))
      .then((choice) => choice && buttons[choice]?.())
      .then(undefined, (error: unknown) => this.fail(project, error));
  }

  fail(project: Project | undefined, error: unknown): void {
    if (!(error instanceof vscode.CancellationError)) {
      void vscode.window.showErrorMessage(plain(this.projects.named(project, messageOf(error)), 1000));
    }
  }

  /** Undo takes back this very change, whatever has happened since. */
  done(project: Project, { message, change }: Outcome, more: Record<string, () => Thenable<unknown>> = {}): void {
    const Undo = async () => this.done(project, { message: (await this.undo(project, change)).message });
    this.say(project, message, change ? { ...more, Undo } : more);
  }

  /** Without an id, it is the last change that the user made. */
  async undo({ cwd }: Project, id?: string | null): Promise<Outcome> {
    const { added, removed, change } = await this.daemon.call("undo", cwd, { id });
    const back = added.filter((note) => !removed.some((each) => each.id === note.id));
    const gone = added.length ? [] : removed;
    const what = back.length ? ` Brought back ${summaryOf(back)}` : gone.length ? ` Removed ${summaryOf(gone)}` : "";
    return { message: `Undone.${what}`, change };
  }

  /** Saves a text. If it is refused as a secret, the person can say that it is none. */
  async unlessSecret<T>(project: Project, text: string, save: () => Promise<T>): Promise<T> {
    try {
      return await save();
    } catch (error) {
      if (codeOf(error) !== "secret") {
        throw error;
      }
      const message = inert(this.projects.named(project, messageOf(error)));
      if (!(await vscode.window.showErrorMessage(message, "This Is No Secret"))) {
        throw new vscode.CancellationError();
      }
      await this.daemon.call("allow", project.cwd, { text });
      return save();
    }
  }
}
