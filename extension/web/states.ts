// What the page and the panel both say of a project: why it shows nothing, what could be taken in, and work under way.

import type { Project, Work } from "../src/protocol";
import { STATES, progressOf } from "../src/text";
import { type Child, element } from "./dom";
import { inline } from "./markdown";

/** Makes the button for one of the extension's commands. */
export type Command = (label: string, name: string, style?: string) => HTMLElement;

export function banner(text: string, ...buttons: Child[]): HTMLElement {
  return element("div", { className: "notice bar" }, inline(text), ...buttons);
}

/** For a project of which it is not known whether memory is on. */
export function obstacle({ state, problem }: Project, command: Command): Child {
  return (
    (state === "starting" && element("p", { className: "detail" }, `${STATES.starting}…`)) ||
    (state === "unset" && banner(`${STATES.unset}.`, command("Set Up", "setUp"))) ||
    (state === "failed" && banner(problem ?? STATES.failed, command("Try Again", "setUp")))
  );
}

export function offer({ state, status }: Project, command: Command): Child {
  const found = state === "on" && status?.offer.join(", ");
  return (
    found &&
    banner(
      `Notewell found ${found}.`,
      command("Take It In", "import"),
      command("Not Now", "declineImport", "secondary"),
    )
  );
}

export function progress(work: Work): HTMLElement {
  const { done, total = 0 } = work;
  const bar = element("progress", { ariaLabel: work.title, ...(total > 2 && { max: total, value: done }) });
  return element("div", { className: "bar work" }, element("span", {}, progressOf(work)), bar);
}
