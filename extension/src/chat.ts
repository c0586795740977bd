// What chats see of the extension, where the editor has a chat: two tools, and @memory. `/mem` comes through hooks.

import * as vscode from "vscode";
import { approve } from "./approval";
import type { Parts } from "./commands";
import { reveal } from "./files";
import type { Project } from "./protocol";
import { when } from "./text";

type Input = Record<string, unknown>;

const NO_PROJECT = "Nothing was done, as no project was chosen.";

export function registerChat(parts: Parts, extension: vscode.Uri): vscode.Disposable[] {
  // An editor may lack these, or have them only as stubs that throw.
  const attempts = [() => registerTools(parts, extension), () => [registerParticipant(parts)]];
  return attempts.flatMap((register) => {
    try {
      return register();
    } catch (error) {
      parts.log.info(`This editor lacks a part of the chat API, which is left out: ${String(error)}`);
      return [];
    }
  });
}

function registerTools({ daemon, projects }: Parts, extension: vscode.Uri): vscode.Disposable[] {
  const call = ({ cwd }: Project, name: string, input: Input, approved?: string) =>
    daemon.call("tool", cwd, { name, arguments: input, approved }, "tool:vscode");
  const answer = async (run: (project: Project) => Promise<string>) => {
    const project = await projects.meant();
    const text = project ? projects.named(project, await run(project)) : NO_PROJECT;
    return new vscode.LanguageModelToolResult([new vscode.LanguageModelTextPart(text)]);
  };

  // No mark is that of an empty text, so this changes nothing, and tells what would be changed or why nothing would.
  const plan = (project: Project, input: Input) => call(project, "memory_save", input, "");
  const save: vscode.LanguageModelTool<Input> = {
    async prepareInvocation({ input }) {
      const said = projects.current && (await plan(projects.current, input));
      const verb = input.action === "forget" ? "forget" : "save";
      return {
        invocationMessage: said && !said.reply ? "Memory stays as it is" : `Asking you to ${verb} a note`,
      };
    },
    // The question is our own: VS Code's would offer "always allow", and is skipped under "Allow all".
    invoke: ({ input }, token) =>
      answer(async (project) => {
        const { reply, text } = await plan(project, input);
        if (reply && !(await approve(extension, project, reply, token))) {
          return "The user declined. Nothing was changed; do not try again.";
        }
        return reply ? (await call(project, "memory_save", input, reply.mark)).text : text;
      }),
  };

  const recall: vscode.LanguageModelTool<Input> = {
    prepareInvocation: ({ input }) => ({
      invocationMessage: "Searching project memory",
      confirmationMessages: {
        title: `Search the memory of ${projects.current?.name ?? "a project"}?`,
        message: literal(typeof input.query === "string" && input.query ? input.query : "List what is saved"),
      },
    }),
    invoke: ({ input }) => answer(async (project) => (await call(project, "memory_recall", input)).text),
  };

  return [vscode.lm.registerTool("memory_save", save), vscode.lm.registerTool("memory_recall", recall)];
}

function registerParticipant({ daemon, projects }: Parts): vscode.Disposable {
  // Retry sends a request again from the same place in the same chat. One that changed something is not run twice.
  const answered = new Map<string, string>();
  const participant = vscode.chat.createChatParticipant("notewell.memory", async (request, { history }, response) => {
    const text = `${request.command ?? ""} ${request.prompt}`;
    const place = JSON.stringify([request.toolInvocationToken, history.length, text]);
    const earlier = answered.get(place);
    if (earlier) {
      return response.markdown(
        `You ran this on ${when(earlier)}, so Retry does not run it again. To do that, send it as a new message.`,
      );
    }
    const project = await projects.meant();
    const params = {
      text,
      program: "@memory",
      project: projects.all.length > 1 ? project?.name : "",
      is_in_editor: true,
    };
    const said = project && (await daemon.call("chat", project.cwd, params, "chat:vscode"));
    if (said?.changes) {
      answered.set(place, new Date().toISOString());
    }
    response.markdown(said?.markdown ?? NO_PROJECT);
    if (project && said?.ok && said.command === "inspect" && !vscode.env.remoteName) {
      await reveal((await daemon.call("inspect", project.cwd)).folder);
    }
  });
  participant.iconPath = new vscode.ThemeIcon("notebook");
  return participant;
}

/** Markdown that shows a line as it is. `appendText` would keep it from wrapping. */
function literal(text: string): vscode.MarkdownString {
  return new vscode.MarkdownString(text.replace(/\s+/g, " ").replace(/[!-/:-@[-`{-~]/g, "\\$&"));
}
