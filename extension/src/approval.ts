// Asks whether an agent may make a change. It is a tab that takes no focus, so no stray key can answer it.

import * as vscode from "vscode";
import type { Plan, Project, Question } from "./protocol";
import { load } from "./webview";

/** Closing the tab, or stopping the chat, is a no. */
export function approve(
  extension: vscode.Uri,
  project: Project,
  plan: Plan,
  token: vscode.CancellationToken,
): Promise<boolean> {
  const title = plan.added.length ? "Save to memory?" : "Forget in memory?";
  const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
  const panel = vscode.window.createWebviewPanel("notewell.approval", title, place);
  return new Promise((resolve) => {
    const subscriptions = [
      token.onCancellationRequested(() => void panel.dispose()),
      panel.webview.onDidReceiveMessage(({ isApproved }: { isApproved?: boolean }) => {
        if (isApproved === undefined) {
          void panel.webview.postMessage({ project: project.name, plan } satisfies Question);
        } else {
          resolve(isApproved);
          panel.dispose();
        }
      }),
    ];
    panel.onDidDispose(() => {
      subscriptions.forEach((each) => void each.dispose());
      resolve(false);
    });
    load(panel.webview, extension, "approval");
  });
}
