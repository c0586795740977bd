// What the keyboard does on the Memory page. A key changes a note only if the user has put the focus on a row.

import type { Act, List, Tab } from "../src/protocol";
import { isSelectable } from "./cards";
import { isTextBox } from "./dom";
import type { Listing } from "./listing";
import { unfold } from "./marking";
import { undoByKey } from "./messages";
import type { Reader } from "./reader";

export interface Page {
  listing: Listing;
  reader: Reader;
  tabs: Map<Tab, HTMLElement>;
  current(): Tab;
  go(tab: Tab): Promise<void>;
}

type Run = (() => unknown) | undefined;

/** By list, what each key does to the selected rows, or else to the focused one. */
const ACTIONS: Record<List, Record<string, Act["action"]>> = {
  notes: { Delete: "forget" },
  inbox: { a: "approve", r: "reject", Delete: "reject" },
  check: { Delete: "forget" },
  sessions: { Delete: "forget" },
  trash: { r: "restore" },
};
const STEPS: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 8,
  PageUp: -8,
  End: Infinity,
  Home: -Infinity,
};

export function listenToKeys(page: Page): void {
  // It captures, as VS Code would otherwise take Ctrl+A for the page's text.
  const listener = (event: KeyboardEvent) => {
    const run = event.altKey || event.isComposing ? undefined : meaningOf(page, event, event.target as HTMLElement);
    if (run) {
      event.preventDefault();
      event.stopPropagation();
      // A key that is held down only moves.
      void ((!event.repeat || event.key in STEPS) && run());
    }
  };
  document.addEventListener("keydown", listener, true);
}

function meaningOf(page: Page, event: KeyboardEvent, target: HTMLElement): Run {
  const { listing, reader, tabs } = page;
  const { key } = event;
  const isInList =
    listing.rows.element.contains(target) && !target.closest(".editing") && listing.element.ariaBusy !== "true";
  if (event.ctrlKey || event.metaKey) {
    const meanings: Record<string, Run> = {
      a: () => listing.rows.selectAll(true),
      Backspace: onRows(listing, "Delete"),
    };
    return isInList && (key === "a" || event.metaKey) ? meanings[key] : undefined;
  }
  if (target.role === "tab" && /^Arrow(Left|Right)$/.test(key)) {
    const names = [...tabs.keys()];
    const next = names.at((names.indexOf(page.current()) + (key === "ArrowLeft" ? -1 : 1)) % names.length) ?? "notes";
    return () => (tabs.get(next)?.focus(), page.go(next));
  }
  if (isTextBox(target) || target.closest(".editing")) {
    return target === listing.query && key === "ArrowDown" ? () => listing.move(0) : undefined;
  }
  if (reader.isOpen) {
    const step = STEPS[key];
    return key === "Escape" ? () => reader.back() : step ? () => reader.move(step) : undefined;
  }
  if (key === "/" && target !== listing.drafts.element) {
    return () => {
      void (["notes", "sessions"].includes(page.current()) || page.go("notes"));
      listing.query.select();
      listing.query.focus();
    };
  }
  if (isInList) {
    return inList(listing, event, target);
  }
  return page.current() !== "next" && /^Arrow(Down|Up)$/.test(key) ? () => listing.move(0) : undefined;
}

function inList(listing: Listing, { key, shiftKey }: KeyboardEvent, target: HTMLElement): Run {
  const { rows, list, drafts } = listing;
  const [row, step, isOnRow] = [rows.focused, STEPS[key], target.role === "row"];
  const edit = row?.note && isSelectable(row) && list !== "trash" ? () => drafts.edit(row.note) : undefined;
  const fold = (isOpen: boolean) => () => target.querySelectorAll(".fold.long").forEach((each) => unfold(each, isOpen));
  const meanings: Record<string, Run> = {
    Escape: () => rows.selectAll(false),
    ArrowRight: fold(true),
    ArrowLeft: fold(false),
    " ": isOnRow ? () => rows.toggle() : undefined,
    Enter: isOnRow && row && (list === "sessions" || row.note?.session) ? () => listing.read(row) : undefined,
    e: edit,
    F2: edit,
  };
  const isInARow = Boolean(target.closest(".card"));
  const onRow = isInARow ? (onRows(listing, key) ?? meanings[key]) : undefined;
  return step ? () => listing.move(step, shiftKey) : key === "u" && (isInARow || !rows.size) ? undoByKey : onRow;
}

function onRows(listing: Listing, key: string): Run {
  const [action, rows] = [ACTIONS[listing.list][key], listing.rows.meant];
  return action && rows.length ? () => listing.act({ action, rows }) : undefined;
}
