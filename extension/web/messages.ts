// What the page says of an action: an error above the list, and the last outcome with its Undo below it.

import type { Outcome } from "../src/protocol";
import { button, element, fill } from "./dom";
import { inline } from "./markdown";
import { ask } from "./requests";

export const problem = element("div", { className: "problem", role: "alert" });
export const status = element("div", { className: "status", role: "status" });

let byKey: HTMLElement | undefined;

export function say(message: string, undo?: () => unknown): void {
  const made: HTMLElement | undefined = undo && button("Undo", () => (made?.remove(), undo()), "secondary");
  byKey = made;
  fill(problem);
  fill(status, message && inline(message), made);
}

/** Undo takes back this very change in this very project, whatever has happened since. */
export function tell(cwd: string | undefined, { message, change }: Outcome): void {
  const undo = (id: string) => ask(cwd, "undo", id).then((undone) => say(undone.message), fail);
  say(message, change ? () => undo(change) : undefined);
}

/** Long work ends while the user does other things, so it leaves their Undo alone, and no key takes it back. */
export function tellAside(cwd: string | undefined, outcome: Outcome): void {
  if (!byKey?.isConnected) {
    tell(cwd, outcome);
    byKey = undefined;
  }
}

export function undoByKey(): void {
  void (byKey?.isConnected && byKey.click());
}

export function fail(error: unknown): void {
  fill(
    problem,
    inline((error as Error).message),
    button("Dismiss", () => fill(problem), "quiet"),
  );
}
