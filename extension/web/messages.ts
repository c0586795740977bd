// What the page says of an action: an error above the list, and the last outcome with its Undo below it.

import type { Outcome } from "../src/protocol";
import { button, element, fill } from "./dom";
import { inline } from "./markdown";
import { ask } from "./requests";

export const problem = element("div", { className: "problem", role: "alert" });
export const status = element("div", { className: "status", role: "status" });

let takeBack: (() => unknown) | undefined;

export function say(message: string, undo?: () => unknown): void {
  takeBack = undo;
  fill(problem);
  fill(status, message && inline(message), undo && button("Undo", undoLast, "secondary"));
}

/** Undo takes back this very change in this very project, whatever has happened since. */
export function tell(cwd: string | undefined, { message, change }: Outcome): void {
  const undo = (id: string) => ask(cwd, "undo", id).then((undone) => say(undone.message), fail);
  say(message, change ? () => undo(change) : undefined);
}

export function undoLast(): void {
  const undo = takeBack;
  takeBack = undefined;
  status.querySelector("button")?.remove();
  undo?.();
}

export function fail(error: unknown): void {
  fill(
    problem,
    inline((error as Error).message),
    button("Dismiss", () => fill(problem), "quiet"),
  );
}
