// The list of the Memory page: which rows it shows and in which order, and which has the focus.

import type { List, Row } from "../src/protocol";
import { type Handlers, card, headingsOf, isSelectable } from "./cards";
import { arrange, element, isTextBox, offerFocus } from "./dom";
import { Selection } from "./selection";

/** The edit box. It stands in for the row in its `slot` while that has the note with its `id`, and else comes after it or first. */
export interface Box {
  element: HTMLElement;
  slot?: string;
  id?: string;
}

export class Rows {
  readonly element = element("div", { role: "grid", ariaLabel: "Rows", ariaMultiSelectable: "true", tabIndex: -1 });
  private readonly selection = new Selection();
  /** By their slots. A note keeps its slot when its text or its line changes. */
  private rows = new Map<string, Row>();
  private cards = new Map<string, { look: string; element: HTMLElement }>();
  /** The notes that have changed while they were shown. They stay where they were. */
  private readonly held = new Set<string>();
  private box: Box | undefined;
  private place = 0;

  constructor(
    private readonly handlers: Handlers,
    private readonly onSelected: () => void,
  ) {
    this.element.addEventListener("mousedown", (event) => this.press(event));
    // The focus comes back by itself, as between the palette and the box that it opens. It must not be on a row then.
    window.addEventListener("blur", () => {
      const { activeElement: active } = document;
      void (active instanceof HTMLElement && this.element.contains(active) && !isTextBox(active) && active.blur());
    });
    this.element.addEventListener("focusin", ({ target }) => {
      const place = this.placeOf(target);
      this.place = place < 0 ? this.place : place;
      this.mark();
    });
  }

  get size(): number {
    return this.rows.size;
  }

  get isAtEnd(): boolean {
    return this.place >= this.size - 1;
  }

  get selected(): Row[] {
    return [...this.rows].flatMap(([slot, row]) => (this.selection.has(slot) ? [row] : []));
  }

  get focused(): Row | undefined {
    return this.at(this.slots[this.place]);
  }

  /** As in VS Code, a key acts on the selection only if the focus is in that. */
  get meant(): Row[] {
    const { focused, selected } = this;
    return !focused || !isSelectable(focused) ? [] : selected.includes(focused) ? selected : [focused];
  }

  private get slots(): string[] {
    return [...this.rows.keys()];
  }

  at(slot: string | undefined): Row | undefined {
    return this.rows.get(slot ?? "");
  }

  /** Of the row that shows a note, which may be either side of a conflict. */
  slotOf(id: string | undefined): string | undefined {
    return this.slots.find((slot) => id && (this.at(slot)?.note?.id === id || this.at(slot)?.other?.id === id));
  }

  /** A row that looks as it did keeps its element, so that no click is lost. If the focused one goes, the next follows. */
  show(list: List, listed: Row[], pattern?: RegExp): void {
    const [hadFocus, focused] = [this.element.contains(document.activeElement), this.slots[this.place] ?? ""];
    this.rows = this.inOrder(slotted(list, listed));
    const headings = headingsOf([...this.rows.values()]);
    this.cards = new Map(
      [...this.rows].map(([slot, row], place) => {
        const setting = { list, pattern, ...headings[place] };
        const look = JSON.stringify([row, setting, pattern?.source], (name, value: unknown) =>
          name === "score" || name === "line" ? undefined : value,
        );
        const known = this.cards.get(slot);
        return [slot, known?.look === look ? known : { look, element: card(row, setting, this.handlers) }];
      }),
    );
    this.place = Math.max(
      this.rows.has(focused) ? this.slots.indexOf(focused) : Math.min(this.place, this.size - 1),
      0,
    );
    this.select((selection) => selection.keepOnly((slot) => this.rows.has(slot)));
    this.lay();
    if (hadFocus && (!this.element.contains(document.activeElement) || document.activeElement === this.element)) {
      offerFocus(this.current, { preventScroll: true });
    }
  }

  /** For another list, or another search. */
  reset(): void {
    this.held.clear();
    [this.place, this.rows] = [0, new Map<string, Row>()];
    this.selectAll(false);
  }

  put(box: Box | undefined): void {
    this.box = box;
    this.lay();
  }

  /** With `extends`, the selection follows. */
  move(step: number, isExtending = false): void {
    const { slots, place } = this;
    this.place = Math.max(Math.min(place + step, this.size - 1), 0);
    this.select((selection) =>
      isExtending && this.size
        ? selection.extend(slots, slots[place] ?? "", slots[this.place] ?? "")
        : selection.dropAnchor(),
    );
    this.current.focus();
  }

  offerFocus(): void {
    offerFocus(this.box?.element.querySelector("textarea") ?? this.current);
  }

  toggle(): void {
    this.select((selection) => selection.toggle(this.slots[this.place] ?? ""));
  }

  selectAll(isSelected: boolean): void {
    this.select((selection) => selection.set(isSelected ? this.slots : []));
  }

  /** An empty list takes the focus itself, so that its last action can still be undone by a key. */
  private get current(): HTMLElement {
    const shown = this.cards.get(this.slots[this.place] ?? "")?.element;
    return (shown?.hidden ? this.box?.element.querySelector("textarea") : shown) ?? this.element;
  }

  private press(event: MouseEvent): void {
    const [{ slots }, place] = [this, this.placeOf(event.target)];
    const [slot, from] = [slots[place], slots[this.place] ?? ""];
    if (slot === undefined || event.button || (event.target as Element).closest("button")) {
      return;
    }
    if (event.shiftKey) {
      // It would select the text in between.
      event.preventDefault();
      this.select((selection) => selection.extend(slots, from, slot));
      this.cards.get(slot)?.element.focus({ preventScroll: true });
    } else {
      this.select((selection) =>
        event.ctrlKey || event.metaKey ? selection.toggle(slot) : selection.set([slot], slot),
      );
    }
  }

  private placeOf(target: EventTarget | null): number {
    return this.slots.findIndex((slot) => this.cards.get(slot)?.element.contains(target as Node));
  }

  private inOrder(listed: Map<string, Row>): Map<string, Row> {
    const before = this.slots;
    for (const slot of before.filter((each) => listed.has(each))) {
      const [old, now] = [this.at(slot)?.note, listed.get(slot)?.note];
      void ((old?.id !== now?.id || old?.updated !== now?.updated) && this.held.add(slot));
    }
    const isHeld = (slot: string) => this.held.has(slot) && listed.has(slot) && this.rows.has(slot);
    const order = [...listed.keys()].filter((slot) => !isHeld(slot));
    for (const slot of before.filter(isHeld)) {
      const above = before.slice(0, before.indexOf(slot)).filter((each) => order.includes(each));
      const first = order.findIndex((each) => this.rows.has(each));
      order.splice(above.length ? order.indexOf(above.at(-1) ?? "") + 1 : Math.max(first, 0), 0, slot);
    }
    return new Map(order.map((slot) => [slot, listed.get(slot) as Row]));
  }

  private lay(): void {
    const { box } = this;
    const shown = [...this.cards].flatMap(([slot, { element }]) => {
      const row = this.at(slot);
      element.hidden = slot === box?.slot && row?.note?.id === box.id && row?.problem !== "conflict";
      return slot === box?.slot ? [element, box.element] : [element];
    });
    arrange(this.element, box && !shown.includes(box.element) ? [box.element, ...shown] : shown);
    this.mark();
  }

  private select(change: (selection: Selection) => void): void {
    change(this.selection);
    this.selection.keepOnly((slot) => isSelectable(this.at(slot) ?? {}));
    this.mark();
    this.onSelected();
  }

  /** Tab reaches only the focused row and its buttons. */
  private mark(): void {
    const focused = this.slots[this.place];
    for (const [slot, { element }] of this.cards) {
      const tabIndex = slot === focused ? 0 : -1;
      if (element.tabIndex !== tabIndex || !element.ariaSelected) {
        [element, ...element.querySelectorAll("button")].forEach((stop) => (stop.tabIndex = tabIndex));
      }
      element.ariaSelected = String(this.selection.has(slot));
    }
  }
}

/** The inbox and the trash can hold several notes under one key, so there a slot goes by the very note. */
function slotted(list: List, rows: Row[]): Map<string, Row> {
  const slots = new Map<string, Row>();
  for (const row of rows) {
    const { note, digest, passage, other, problem } = row;
    const name = note && (list === "inbox" || list === "trash" ? note.id : `${note.scope} ${note.key}`);
    const slot = [name ?? passage?.session ?? digest?.path, passage?.offset, problem, problem && other?.key].join(" ");
    slots.set(slots.has(slot) ? `${slot} ${note?.id} ${slots.size}` : slot, row);
  }
  return slots;
}
