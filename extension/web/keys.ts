// What the keyboard does on the Memory page.

import type { Act, List, Row } from "../src/protocol";
import { isSelectable } from "./cards";
import type { Reader } from "./reader";
import type { Rows } from "./rows";

export type Tab = List | "next";

export interface Page {
  rows: Rows;
  reader: Reader;
  query: HTMLElement;
  tabs: Map<Tab, HTMLElement>;
  current(): Tab;
  go(tab: Tab): Promise<void>;
  act(what: Act | "undo"): void;
  edit(row: Row): void;
  read(row: Row): void;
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
  const { rows, reader, query, tabs } = page;
  const isTab = target.role === "tab";
  if (isTab && /^Arrow(Left|Right)$/.test(key)) {
    const names = [...tabs.keys()];
    const next = names.at((names.indexOf(page.current()) + (key === "ArrowLeft" ? -1 : 1)) % names.length) ?? "notes";
    return () => page.go(next).then(() => tabs.get(next)?.focus());
  }
  const reading = reader.isOpen ? inReader(reader, key) : undefined;
  if (reading) {
    return reading;
  }
  if (key === "ArrowDown" && (isTab || target === query)) {
    return () => rows.focus();
  }
  if (target.matches("textarea, select, [type=search]") || target.closest(".editing")) {
    return undefined;
  }
  const anywhere: Record<string, Run> = {
    u: () => page.act("undo"),
    "/": () => page.go(page.current() === "sessions" ? "sessions" : "notes").then(() => query.focus()),
  };
  return (rows.element.contains(target) ? inRow(page, key, target) : undefined) ?? anywhere[key];
}

function inReader(reader: Reader, key: string): Run {
  const meanings: Record<string, Run> = {
    ArrowDown: () => reader.move(1),
    ArrowUp: () => reader.move(-1),
    Home: () => reader.move(-Infinity),
    End: () => reader.move(Infinity),
    Escape: () => reader.back(),
  };
  return meanings[key];
}

function inRow(page: Page, key: string, target: HTMLElement): Run {
  const { rows } = page;
  const [row, list] = [rows.focused, page.current()];
  if (!row || list === "next") {
    return undefined;
  }
  const action = KEYS[list][key];
  if (action && (rows.selected.length || isSelectable(row))) {
    return () => page.act({ action, rows: rows.selected.length ? rows.selected : [row] });
  }
  const meanings: Record<string, Run> = {
    ArrowDown: () => rows.focus(1),
    ArrowUp: () => rows.focus(-1),
    Home: () => rows.focus(-Infinity),
    End: () => rows.focus(Infinity),
    Escape: () => rows.set(rows.all, false),
    " ": target.matches("li") ? () => rows.select(row) : undefined,
    Enter: list === "sessions" && target.matches("li") ? () => page.read(row) : undefined,
    e: row.note && isSelectable(row) && list !== "trash" ? () => page.edit(row) : undefined,
  };
  return meanings[key];
}
