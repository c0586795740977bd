// Draws the settings panel from the state that the extension sends. What needs the user comes first.

import type { PanelState, Project, Status } from "../src/protocol";
import { count, when } from "../src/text";
import { type Child, button, element, fill, host, listen } from "./dom";
import { inline } from "./markdown";
import { type Command, banner, obstacle, offer, progress } from "./states";

let drawn = "";

listen(({ all, current, work, failure, hooks, hasModels }: PanelState) => {
  const command: Command = (label, name, style) =>
    Object.assign(
      button(label, () => host.postMessage({ command: name, cwd: current?.cwd }), style),
      { id: name },
    );
  const status = current?.status;
  const problems = [
    hooks,
    status?.enabled && status.sync?.error,
    status?.capture.waiting,
    status?.capture.error,
    ...(status?.warnings ?? []),
  ];
  const isSlow = status?.enabled && status.search_detail && status.search_state !== "none";
  const next = element(
    "div",
    {},
    failure && current?.state !== "failed" && banner(failure, command("Try Again", "setUp")),
    current && obstacle(current, command),
    ...problems.map((text) => text && banner(text)),
    all.length > 1 &&
      row(
        "Project",
        current?.name ?? "None is chosen",
        command(current ? "Change" : "Choose", "chooseProject", "secondary"),
      ),
    ...(current ? switches(current, hasModels, command) : []),
    work ? progress(work) : current && offer(current, command),
    isSlow && hint(`Search goes by keywords: ${status.search_detail}.`),
    ...(status?.hints ?? []).map(hint),
    !all.length && hint("Open a folder to give it memory."),
  );
  // Drawing it anew between the press and the release of a button would lose that click.
  if (next.innerHTML + current?.cwd !== drawn) {
    drawn = next.innerHTML + current?.cwd;
    const focused = document.hasFocus() ? document.activeElement?.id : undefined;
    fill(document.body, next);
    document.getElementById(focused ?? "")?.focus();
  }
});
host.postMessage({});

/** A switch is drawn only if it is known how it stands. */
function switches({ cwd, state, status }: Project, hasModels: boolean, command: Command): Child[] {
  const isOn = state === "on";
  const notes = isOn
    ? `${count(status?.notes ?? 0, "note")}, for every agent and worktree`
    : "Nothing is saved or recalled";
  const auto = isOn ? "Keep digests and notes from your chats" : "Takes effect once memory is on";
  const memory = (isOn || state === "off") && toggle("Project memory", notes, "toggle", cwd, isOn);
  if (!status) {
    return [memory];
  }
  const secondary = (label: string, name: string) => command(label, name, "secondary");
  return [
    memory,
    toggle("Auto-save project memory", auto, "toggleAuto", cwd, status.auto),
    isOn &&
      status.auto &&
      hasModels &&
      row("Auto-save model", usage(status.capture), secondary("Choose", "chooseModel")),
    isOn &&
      row("Sync", syncing(status.sync, command), secondary(status.sync ? "Change" : "Set Remote", "chooseRemote")),
    row("Storage location", path(status.folder), secondary("Inspect", "inspect")),
  ];
}

function row(title: string, detail: Child, control: Child): HTMLElement {
  const words = [element("div", { className: "title" }, title), element("div", { className: "detail" }, detail)];
  return element("div", { className: "row" }, element("div", {}, ...words), control);
}

function toggle(title: string, detail: string, name: string, cwd: string, isOn: boolean): HTMLElement {
  const control = { className: "switch", role: "switch", ariaLabel: title, ariaChecked: String(isOn) };
  const onclick = () => host.postMessage({ command: name, cwd, to: !isOn });
  return row(title, detail, element("button", { ...control, id: name, onclick }));
}

function hint(text: string): HTMLElement {
  return element("p", { className: "detail" }, inline(text));
}

function path(text: string): HTMLElement {
  return element("div", { className: "path", title: text }, element("bdi", {}, text));
}

function syncing(sync: Status["sync"], command: Command): Child {
  const last = sync?.succeeded ? `Last succeeded ${when(sync.succeeded)}. ` : "Not synced yet. ";
  return sync
    ? element("div", {}, path(sync.remote), last, command("Sync Now", "sync", "link"))
    : "Off: it stays on this machine";
}

function usage({ model, calls, cap }: Status["capture"]): string {
  return model ? `${model}: ${calls} of ${cap} calls today` : "None, so nothing is sent";
}
