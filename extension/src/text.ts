// A note is text wherever it is shown: never a link, an icon or markup.

import * as vscode from "vscode";
import type { Note } from "./protocol";

/** For notifications and pick lists, which act on `[label](command:…)` and `$(icon)`. */
export function inert(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

export function oneLine(text: string, length = 200): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

export function codeBlock(text: string): vscode.MarkdownString {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return new vscode.MarkdownString(`${fence}text\n${text}\n${fence}`);
}

export function when(stamp: string): string {
  return new Date(stamp).toLocaleString(vscode.env.language, { dateStyle: "medium", timeStyle: "short" });
}

export function provenance(note: Note): string {
  return [...note.labels, note.source, when(note.updated)].join(" · ");
}

/** A note's text, with the user's words that it was learnt from. */
export function withQuote({ text, quote }: Note): string {
  return text.slice(0, 2000) + (quote && !text.includes(quote) ? `\n\nQuoted: “${quote}”` : "");
}

export function messageOf(error: unknown): string {
  return inert(error instanceof Error ? error.message : String(error));
}
