// The one consent, and what follows it: a program to run, and the hooks that bring memory into chats.

import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { homeFolder, readText } from "./home";
import { type Command, run } from "./run";
import { Runtime } from "./runtime";

const CONSENT =
  "Set up Notewell? It adds chat hooks to ~/.copilot and, unless you have notewell installed, downloads its Python " +
  "packages into a private environment. Memory stays off until you switch it on in a project, " +
  "which downloads a 23 MB search model.";

const hasChat = typeof (vscode as Partial<typeof vscode>).chat?.createChatParticipant === "function";

export class Setup {
  private readonly runtime: Runtime;
  private asking: Thenable<boolean> | undefined;

  constructor(
    private readonly context: vscode.ExtensionContext,
    log: vscode.LogOutputChannel,
  ) {
    this.runtime = new Runtime(context, log);
  }

  /** "yes", "later", or undefined if the user was never asked. It is a file, as each remote machine needs its own. */
  async answer(): Promise<string | undefined> {
    return (await readText(this.answerFile)) || undefined;
  }

  /** A user who is in the middle of something gets a dialog; otherwise it is a notification. */
  async consent(modal: boolean): Promise<boolean> {
    if ((await this.answer()) === "yes") {
      return true;
    }
    const ask = async () => {
      const choice = await vscode.window.showInformationMessage(
        CONSENT,
        { modal },
        "Set Up",
        ...(modal ? [] : ["Not Now"]),
      );
      if ((await this.answer()) !== "yes") {
        await vscode.workspace.fs.createDirectory(this.context.globalStorageUri);
        await writeFile(this.answerFile, choice === "Set Up" ? "yes" : "later");
      }
      return (await this.answer()) === "yes";
    };
    return modal ? (this.asking ??= ask().finally(() => (this.asking = undefined))) : ask();
  }

  /** The command that runs Notewell with our home folder. Hooks are installed the first time, or `again`. */
  async prepare(again: boolean): Promise<Command> {
    const command: Command = [...((await this.runtime.find()) ?? (await this.runtime.build())), "--home", homeFolder()];
    const line = JSON.stringify(command);
    if (again || (await readText(this.commandFile)) !== line) {
      await run([...command, "install", "vscode", "--yes", "--json"]).catch((error: Error) => {
        void vscode.window.showWarningMessage(`Notewell's chat hooks were not installed. ${error.message}`);
      });
      await writeFile(this.commandFile, line);
    }
    await this.leaveWordForUninstall();
    return command;
  }

  /** The uninstall script runs without VS Code, so it finds the command beside itself. */
  async leaveWordForUninstall(): Promise<void> {
    const word = JSON.stringify({
      command: await readText(this.commandFile),
      files: [this.answerFile, this.commandFile],
    });
    await writeFile(this.context.asAbsolutePath("uninstall.json"), word).catch(() => undefined);
  }

  private get answerFile(): string {
    return path.join(this.context.globalStorageUri.fsPath, "consent");
  }

  private get commandFile(): string {
    return path.join(this.context.globalStorageUri.fsPath, "command.json");
  }
}

/** Why chats do not get the index, if they do not. */
export function hookProblem(): string | undefined {
  const folder = process.env.COPILOT_HOME || path.join(homedir(), ".copilot");
  if (!hasChat) {
    return undefined;
  }
  const tools = "The two tools and @memory still work.";
  if (vscode.workspace.getConfiguration("chat").get("useHooks") === false || !vscode.workspace.isTrusted) {
    const cause = vscode.workspace.isTrusted ? "the setting chat.useHooks" : "Restricted Mode";
    return `Chat hooks are switched off by ${cause}, so chats get no index and /mem does nothing. ${tools}`;
  }
  if (!existsSync(path.join(folder, "hooks", "notewell.json"))) {
    return `Chat hooks are not installed: run “Notewell: Set Up”. ${tools}`;
  }
  return undefined;
}
