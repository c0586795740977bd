// Wires the parts together. Activation registers things and starts no process.

import { existsSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { registerChat } from "./chat";
import { type Parts, projectCommands } from "./commands";
import { Daemon } from "./daemon";
import { shareDefaults } from "./defaults";
import { Drafts } from "./drafts";
import { reveal } from "./files";
import { homeFolder, readText } from "./home";
import { hasModels, offerModel } from "./models";
import { News } from "./news";
import { Notices } from "./notices";
import { MemoryPage, PAGE } from "./page";
import { Panel } from "./panel";
import { Projects } from "./projects";
import type { Project } from "./protocol";
import { rememberSelection } from "./remembering";
import { Setup } from "./setup";
import { createStatusBar } from "./statusBar";
import { inert, messageOf } from "./text";
import { Tree } from "./tree";

/** What the panel and the page pass to a command. */
interface Target {
  project?: Project;
  to?: boolean;
}

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Notewell", { log: true });
  const access = context.languageModelAccessInformation;
  const setup = new Setup(context, log);
  const daemon = new Daemon(setup, log, access);
  const projects = new Projects(context, daemon, setup);
  const notices = new Notices(daemon, projects);
  const drafts = new Drafts(context.storageUri, log);
  const page = new MemoryPage(context.extensionUri, daemon, projects, notices, drafts);
  const parts: Parts = { daemon, projects, notices, page, drafts, log, access };

  /** A refusal is shown as it is. A failure to start also gets a way to try again. */
  const report = (error: unknown) => {
    if (error instanceof vscode.CancellationError) {
      return;
    }
    const buttons = daemon.isStarted || !projects.all.length ? [] : ["Try Again", "Show Log"];
    projects.failure = buttons.length ? messageOf(error) : undefined;
    void projects.refresh();
    void vscode.window
      .showErrorMessage(messageOf(error), ...buttons)
      .then(
        (choice) =>
          choice && vscode.commands.executeCommand(choice === "Try Again" ? "notewell.setUp" : "notewell.showLog"),
      );
  };
  const command = (name: string, run: (target?: Target) => Promise<unknown>) =>
    vscode.commands.registerCommand(`notewell.${name}`, (target?: Target) => run(target).catch(report));

  context.subscriptions.push(
    log,
    daemon,
    projects,
    page,
    daemon.onCrashed(report),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      const isRemedy = ["path", "python", "wheelhouse"].some((name) => event.affectsConfiguration(`notewell.${name}`));
      // An attempt that is under way has read the old value.
      if (isRemedy && ((await daemon.willFail()) || projects.failure) && !daemon.isStarted) {
        await vscode.commands.executeCommand("notewell.setUp");
      }
    }),
    ...Object.entries(projectCommands(parts)).map(([name, run]) =>
      command(name, async (target) => {
        const project = target?.project ?? (await projects.meant());
        await (project &&
          run(project, target?.to).catch((error: unknown) =>
            daemon.isStarted ? notices.fail(project, error) : report(error),
          ));
      }),
    ),
    command("rememberSelection", () => rememberSelection(parts)),
    command("chooseProject", () => projects.ask()),
    // A hook can open a file manager, but not in a window whose files are on another machine.
    daemon.onChanged(({ action, folder }) => {
      if (action === "inspect" && vscode.env.remoteName && folder === projects.current?.status?.folder) {
        reveal(folder).catch(report);
      }
    }),
    command("setUp", async () => {
      await daemon.dispose();
      await daemon.start(true);
      await projects.refresh();
      void vscode.window
        .showInformationMessage(
          "Notewell is set up.",
          ...(projects.current?.status?.enabled ? [] : ["Switch Memory On"]),
        )
        .then((choice) => choice && vscode.commands.executeCommand("notewell.on"));
    }),
    command("showLog", async () => {
      const lines = (await readText(path.join(homeFolder(), "daemon", "daemon.log"))).trim().split("\n");
      log.info(`The end of the daemon's own log:\n${lines.slice(-50).join("\n")}`);
      log.show();
    }),
    vscode.window.registerWebviewViewProvider("notewell.settings", new Panel(context.extensionUri, projects)),
    vscode.window.registerWebviewPanelSerializer(PAGE, page),
    new Tree(parts),
    ...createStatusBar(projects),
    new News(parts, context.storageUri),
    offerModel(parts),
    ...registerChat(parts, context.extensionUri),
    ...shareDefaults(parts, context.globalState),
  );
  void vscode.commands.executeCommand("setContext", "notewell.hasModels", hasModels);
  greet(context, setup, projects).catch(report);
}

/** The first start asks for consent. Later ones offer memory in a new repository, if the user wants that. */
async function greet(context: vscode.ExtensionContext, setup: Setup, projects: Projects): Promise<void> {
  await projects.refresh();
  await setup.leaveWordForUninstall();
  if (projects.failure) {
    throw new Error(projects.failure);
  }
  if (!(await setup.answer())) {
    return (await setup.consent(false)) ? vscode.commands.executeCommand("notewell.setUp") : undefined;
  }
  if (projects.isUnclear && projects.all.some(({ status }) => status?.enabled)) {
    const question = "Several projects in this window have memory. Chats get none until you choose whose.";
    return void ((await vscode.window.showInformationMessage(question, "Choose Project")) && (await projects.ask()));
  }
  const isWanted = vscode.workspace.getConfiguration("notewell").get("offerOnFirstOpen") && vscode.workspace.isTrusted;
  for (const project of isWanted ? projects.all : []) {
    const offered = `offered ${project.cwd}`;
    if (project.state === "off" && !context.globalState.get(offered) && existsSync(path.join(project.cwd, ".git"))) {
      await context.globalState.update(offered, true);
      if (
        await vscode.window.showInformationMessage(inert(`Switch project memory on for ${project.name}?`), "Switch On")
      ) {
        await vscode.commands.executeCommand("notewell.on", { project });
      }
    }
  }
}
