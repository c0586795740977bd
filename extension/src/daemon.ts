// The connection to the daemon: made when first needed, and made again after a crash.

import { homedir } from "node:os";
import * as vscode from "vscode";
import type { LanguageClient, Middleware } from "vscode-languageclient/node";
import { type Access, complete, hasModels } from "./models";
import type { Change, Completion, Methods, Progress } from "./protocol";
import type { Command } from "./run";
import type { Setup } from "./setup";

const RESTARTS = 3;

/** If the user typed on, the daemon may have seen later text, and what follows the cursor is not ours to replace. */
const completeSafely: Middleware["provideCompletionItem"] = async (document, position, context, token, next) => {
  const version = document.version;
  const list = await next(document, position, context, token);
  if (list && document.version !== version) {
    for (const item of Array.isArray(list) ? list : list.items) {
      if (item.range instanceof vscode.Range) {
        item.range = item.range.with({ end: position });
      }
    }
  }
  return list;
};

export class Daemon implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<Change>();
  private readonly progressed = new vscode.EventEmitter<Progress>();
  private readonly crashed = new vscode.EventEmitter<Error>();
  private starting: Promise<{ client: LanguageClient; command: Command }> | undefined;
  private files: vscode.FileSystemWatcher | undefined;
  private crashes: number[] = [];
  readonly onChanged = this.changed.event;
  readonly onProgress = this.progressed.event;
  /** Fires when the connection keeps failing and has been given up on. */
  readonly onCrashed = this.crashed.event;

  constructor(
    private readonly setup: Setup,
    private readonly log: vscode.LogOutputChannel,
    private readonly access: Access,
  ) {}

  get isStarted(): boolean {
    return this.starting !== undefined;
  }

  /** Waits for a start that is under way. */
  async willFail(): Promise<boolean> {
    return (await Promise.allSettled([this.starting]))[0].status === "rejected";
  }

  /** Starts the daemon if need be, asking for consent first. Rejects with a `CancellationError` if that is refused. */
  async call<M extends keyof Methods>(
    method: M,
    cwd: string,
    params: object = {},
    source = "editor",
  ): Promise<Methods[M]> {
    const { client } = await this.start();
    return client.sendRequest(`memory/${method}`, { cwd, caller: { source }, ...params });
  }

  start(reinstall = false): Promise<{ client: LanguageClient; command: Command }> {
    return (this.starting ??= this.connect(reinstall).catch((error: unknown) => {
      this.starting = undefined;
      throw error;
    }));
  }

  async dispose(): Promise<void> {
    this.files?.dispose();
    this.files = undefined;
    const stopping = this.starting;
    this.starting = undefined;
    await stopping?.then(({ client }) => client.dispose()).catch(() => undefined);
  }

  private async connect(reinstall: boolean): Promise<{ client: LanguageClient; command: Command }> {
    if (!(await this.setup.consent(true))) {
      throw new vscode.CancellationError();
    }
    const command = await this.setup.prepare(reinstall);
    const { LanguageClient, CloseAction, ErrorAction, RevealOutputChannelOn } = await import("./client.js");
    const server = { command: command[0], args: [...command.slice(1), "lsp"], options: { cwd: homedir() } };
    const client = new LanguageClient("notewell", "Notewell", server, {
      // Of the files that may be memory, the daemon answers for those that are.
      documentSelector: ["memory/*", "memory/*/topics", "user", "user/topics", ".notewell"].map((folder) => ({
        scheme: "file",
        pattern: `**/${folder}/*.md`,
      })),
      // The daemon then looks whether what the notes name is still in the code.
      synchronize: { fileEvents: (this.files ??= vscode.workspace.createFileSystemWatcher("**/*")) },
      middleware: { provideCompletionItem: completeSafely },
      initializationOptions: { models: hasModels },
      outputChannel: this.log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => {
          this.recover();
          return { action: CloseAction.DoNotRestart, handled: true };
        },
      },
    });
    client.onNotification("memory/changed", (change: Change) => this.changed.fire(change));
    client.onNotification("memory/progress", (progress: Progress) => this.progressed.fire(progress));
    client.onRequest("memory/complete", (asked: Completion) => complete(this.access, asked));
    await client.start().catch(() => {
      throw new Error("Notewell did not start. Its log has the cause.");
    });
    this.changed.fire({ folder: "", action: "connected" });
    return { client, command };
  }

  private recover(): void {
    const lost = this.starting;
    void lost?.then(
      () => {
        if (this.starting !== lost) {
          return;
        }
        this.starting = undefined;
        this.crashes = [...this.crashes.filter((time) => Date.now() - time < 60_000), Date.now()];
        this.log.warn("The connection to Notewell was lost.");
        if (this.crashes.length > RESTARTS) {
          this.crashed.fire(new Error("Notewell keeps stopping. Your notes are safe; see its log for the cause."));
        } else {
          this.start().catch((error: Error) => this.crashed.fire(error));
        }
      },
      () => undefined,
    );
  }
}
