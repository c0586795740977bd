// How notes are put into words, here and in web/. A note is text wherever it is shown: never a link, an icon or markup.

import type { Note, Passage, Project, Row, Tab, Work } from "./protocol";

export const NOTICE_LENGTH = 400;

export const TABS: Record<Tab, string> = {
  notes: "Notes",
  inbox: "Inbox",
  check: "To check",
  sessions: "Sessions",
  next: "Next session",
  trash: "Trash",
};

export const STATES: Record<Project["state"], string> = {
  on: "Memory is on",
  off: "Memory is off",
  starting: "Notewell is starting",
  unset: "Memory may be on here, but Notewell is not set up in this editor",
  failed: "Notewell cannot tell whether memory is on",
};

export const KINDS: Record<string, string> = {
  correction: "Corrections",
  constraint: "Constraints",
  decision: "Decisions",
  command: "Commands",
  fact: "Facts",
  preference: "Preferences",
  question: "Open questions",
  path: "Paths",
  tooling: "Tooling",
};

/** The kinds that a note can be changed to. */
export const PLAIN_KINDS = Object.keys(KINDS).filter((kind) => kind !== "correction");

/** By their scopes, the notes that others keep. They are only read. */
export const LINKED: Record<string, string> = {
  rules: "this repository's rules files",
  "claude-code": "Claude Code's memory",
  codex: "Codex's memory",
};

/** Those that have hooks. */
export const AGENTS: Record<string, string> = {
  "claude-code": "Claude Code",
  codex: "Codex",
  gemini: "Gemini CLI",
  cursor: "Cursor",
  vscode: "VS Code",
  kilo: "Kilo",
  opencode: "OpenCode",
};

/** For notifications and pick lists, which act on `[label](command:…)` and `$(icon)`. */
export function inert(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

/** For a notification, which shows no code. */
export function plain(text: string, length = NOTICE_LENGTH): string {
  return inert(oneLine(text.replace(/`([^`\n]+)`/g, "$1"), length));
}

export function progressOf({ title, step, done = 0, total = 0 }: Work): string {
  return step ? `${step}${total > 2 ? `: ${done.toLocaleString()} of ${total.toLocaleString()}` : "…"}` : `${title}…`;
}

export function oneLine(text: string, length = 200): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

export function summaryOf(notes: Note[]): string {
  return notes.length === 1 ? `“${oneLine(notes[0]?.statement ?? "", 120)}”` : count(notes.length, "note");
}

export function when(stamp: string): string {
  return new Date(stamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function ago(stamp: string): string {
  const days = Math.round((new Date().setHours(0, 0, 0, 0) - new Date(stamp).setHours(0, 0, 0, 0)) / 86_400_000);
  const format = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
  return Number.isNaN(days)
    ? ""
    : days < 60
      ? format.format(-days, "day")
      : format.format(-Math.round(days / 30), "month");
}

/** The file that a note is read from, or was imported from. */
export function fileOf({ scope, file, imported_from }: Note): string {
  return LINKED[scope] ? file : (imported_from ?? "");
}

/** Who saved a note. Its source is a front end, with the agent's name last where there is one. */
export function originOf(note: Note): string {
  const [front = "", ...rest] = note.source.split(":");
  const [agent, file] = [agentOf(note.source), fileOf(note)];
  if (LINKED[note.scope]) {
    return note.scope === "rules" ? file : `${LINKED[note.scope]}, ${file}`;
  }
  const origins: Record<string, string> = {
    auto: agent ? `learnt in ${agent}` : "learnt from a chat",
    chat: agent ? `you, in ${agent}` : "you, in a chat",
    tool: `saved by ${agent ?? rest.at(-1) ?? "an agent"}`,
    terminal: "you, in a terminal",
    editor: "you, in the editor",
    file: note.scope === "team" ? `.notewell/${note.file}` : `written in ${note.file}`,
  };
  return file
    ? `imported from ${file}`
    : (origins[front] ?? (front === "import" ? "imported" : `saved by ${note.source}`));
}

export function agentOf(source: string): string | undefined {
  return AGENTS[source.split(":").at(-1) ?? ""];
}

/** How often a rule has paused a call. */
export function recordOf({ note, pauses }: Row): string {
  const { held = 0, overridden = 0 } = note ?? {};
  const passed = overridden ? `, passed over ${count(overridden, "time")}` : "";
  return held || overridden ? `held ${count(held, "time")}${passed}` : pauses ? "not needed yet" : "";
}

export function speakerOf({ who, agent }: Passage): string {
  const name = AGENTS[agent] ?? "The agent";
  const speakers = {
    user: "You",
    pasted: "Pasted or attached",
    command: `${name} ran or changed`,
    error: "A command failed",
    agent: name,
  };
  return speakers[who];
}

export function messageOf(error: unknown): string {
  return inert(error instanceof Error ? error.message : String(error));
}

/** The daemon's code for a refusal. */
export function codeOf(error: unknown): string | undefined {
  return (error as { data?: { code?: string } } | undefined)?.data?.code;
}
