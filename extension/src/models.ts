// The user's own language model, lent to auto-save. None is called that the user did not choose.

import * as vscode from "vscode";
import type { Parts } from "./commands";
import type { Completion } from "./protocol";
import { inert, messageOf } from "./text";

export type Access = vscode.LanguageModelAccessInformation | undefined;

const REASON = "Notewell writes session digests and proposes notes from your chats.";

export const hasModels = typeof (vscode as Partial<typeof vscode>).lm?.selectChatModels === "function";

async function availableModels(): Promise<vscode.LanguageModelChat[]> {
  try {
    return await vscode.lm.selectChatModels();
  } catch {
    return [];
  }
}

/** Answers the daemon's `memory/complete`. No user is waiting, so it never raises a consent dialog. */
export async function complete(
  access: Access,
  { model: name, instructions, input }: Completion,
): Promise<{ text?: string; error?: string }> {
  const model = (await availableModels()).find((each) => nameOf(each) === name);
  if (!model || access?.canSendRequest(model) !== true) {
    return {};
  }
  return ask(model, `${instructions}\n\n${input}`).then(
    (text) => ({ text }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
}

/** Offers a model when memory has just been switched on. */
export function offerModel({ projects, notices }: Parts): vscode.Disposable {
  const wasOff = new Set<string>();
  return projects.onChanged(async () => {
    for (const project of projects.all) {
      const { cwd, state, status } = project;
      const isNew = state === "on" && wasOff.delete(cwd) && status?.auto && !status.capture.model;
      void (state === "off" && wasOff.add(cwd));
      // One question at a time: the offer to import comes first, and the panel offers the model too.
      if (isNew && !status.offer.length && (await availableModels()).length) {
        notices.say(project, "Memory is on. Let one of your models write its digests and propose notes?", {
          "Choose Model": () => vscode.commands.executeCommand("notewell.chooseModel", { project }),
          "No Model": () => Promise.resolve(),
        });
      }
    }
  });
}

/** The chosen model's name, "" for none, or undefined if the user backed out. */
export async function chooseModel(access: Access): Promise<string | undefined> {
  const items = [
    ...(await availableModels()).map((model) => ({
      label: inert(model.name),
      description: inert(model.vendor),
      model,
    })),
    { label: "No model", description: "Plain digests and marked lines; nothing is sent", model: undefined },
  ];
  const placeHolder = "It gets your redacted chat turns, at most once in five minutes, and uses your quota";
  const chosen = await vscode.window.showQuickPick(items, { title: "Model for auto-save", placeHolder });
  // VS Code asks for consent at the first request, which has to follow an action of the user's.
  if (chosen?.model && access?.canSendRequest(chosen.model) !== true) {
    await ask(chosen.model, "Answer with OK.");
  }
  return chosen && (chosen.model ? nameOf(chosen.model) : "");
}

function nameOf(model: vscode.LanguageModelChat): string {
  return `${model.vendor}/${model.id}`;
}

async function ask(model: vscode.LanguageModelChat, prompt: string): Promise<string> {
  const response = await model.sendRequest([vscode.LanguageModelChatMessage.User(prompt)], { justification: REASON });
  let text = "";
  for await (const piece of response.text) {
    text += piece;
  }
  return text;
}
