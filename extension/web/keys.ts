// What the keyboard does on the Memory page.

import type { Act, List, Row } from "../src/protocol";
import type { Rows } from "./rows";

export type Tab = List | "next";

export interface Page {
  rows: Rows;
  query: HTMLElement;
  tabs: Map<Tab, HTMLElement>;
  current(): Tab;
  go(tab: Tab): Promise<void>;
  act(what: Act | "undo"): void;
  edit(row: Row): void;
}

type Run = (() => unknown) | undefined;

/** By list, what each key does to the selected rows, or else to the focused one. */
export const KEYS: Record<List, Record<string, Act["action"]>> = {
  notes: { Delete: "forget" },
  inbox: { a: "approve", r: "reject", Delete: "reject" },
  check: { Delete: "forget" },
  sessions: { Delete: "forget" },
  trash: { r: "restore" },
};

export function listenToKeys(page: Page): void {
  document.addEventListener("keydown", (event) => {
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
    const run = isPlain ? meaningOf(page, event.key, event.target as HTMLElement) : undefined;
    // A key that is held down only moves.
    if (run && (!event.repeat || event.key.startsWith("Arrow"))) {
      event.preventDefault();
      void run();
    }
  });
}

/** A letter that is typed in a text box is only a letter. */
function meaningOf(page: Page, key: string, target: HTMLElement): Run {
  const { rows, query, tabs } = page;
  const isTab = target.role === "tab";
  if (isTab && /^Arrow(Left|Right)$/.test(key)) {
    const names = [...tabs.keys()];
    const next = names.at((names.indexOf(page.current()) + (key === "ArrowLeft" ? -1 : 1)) % names.length) ?? "notes";
    return () => page.go(next).then(() => tabs.get(next)?.focus());
  }
  if (key === "ArrowDown" && (isTab || target === query)) {
    return () => rows.focus();
  }
  if (target.matches("textarea, select, [type=search]") || target.closest(".editing")) {
    return undefined;
  }
  const anywhere: Record<string, Run> = {
    u: () => page.act("undo"),
    "/": () => page.go("notes").then(() => query.focus()),
  };
  return (rows.element.contains(target) ? inRow(page, key, target) : undefined) ?? anywhere[key];
}

function inRow(page: Page, key: string, target: HTMLElement): Run {
  const { rows } = page;
  const [row, list] = [rows.focused, page.current()];
  if (!row || list === "next") {
    return undefined;
  }
  // Of a conflict's two notes, a key could not say which is meant.
  const isPair = row.problem === "conflict";
  const action = KEYS[list][key];
  if (action && (rows.selected.length || !isPair)) {
    return () => page.act({ action, rows: rows.selected.length ? rows.selected : [row] });
  }
  const meanings: Record<string, Run> = {
    ArrowDown: () => rows.focus(1),
    ArrowUp: () => rows.focus(-1),
    Home: () => rows.focus(-Infinity),
    End: () => rows.focus(Infinity),
    Escape: () => rows.set(rows.all, false),
    " ": target.matches("li") ? () => rows.select(row) : undefined,
    e: row.note && !isPair && list !== "trash" ? () => page.edit(row) : undefined,
  };
  return meanings[key];
}
