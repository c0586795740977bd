// The list of the Memory page: which rows it shows, which are selected, and which has the focus.

import type { List, Row } from "../src/protocol";
import { type Handlers, card, idOf, isSelectable } from "./cards";
import { element } from "./dom";

export class Rows {
  readonly element = element("ul", { role: "list", ariaLabel: "Rows" });
  private rows: Row[] = [];
  private readonly chosen = new Set<string>();
  private readonly cards = new Map<string, HTMLElement>();
  private place = 0;

  constructor(private readonly onSelected: () => void) {
    this.element.addEventListener("focusin", ({ target }) => {
      this.place = Math.max(
        [...this.element.children].findIndex((each) => each.contains(target as Node)),
        0,
      );
      this.mark();
    });
  }

  get all(): Row[] {
    return this.rows;
  }

  get selected(): Row[] {
    return this.rows.filter((row) => this.chosen.has(idOf(row)));
  }

  get focused(): Row | undefined {
    return this.rows[this.place];
  }

  /** A row that is as it was keeps its element, so that no click is lost. If the focused one goes, the next follows. */
  show(list: List, rows: Row[], handlers: Handlers): void {
    const [hadFocus, focused] = [this.element.contains(document.activeElement), this.focused];
    const known = new Map(this.cards);
    this.cards.clear();
    const wanted = rows.map((row) => {
      const content = JSON.stringify([list, row], (name, value: unknown) => (name === "score" ? undefined : value));
      this.cards.set(content, known.get(content) ?? card(list, row, handlers));
      return this.cards.get(content) as HTMLElement;
    });
    [...this.element.children].filter((each) => !wanted.includes(each as HTMLElement)).forEach((each) => each.remove());
    wanted.forEach(
      (each, number) =>
        this.element.children[number] === each ||
        this.element.insertBefore(each, this.element.children[number] ?? null),
    );
    const stayed = rows.findIndex((row) => focused && idOf(row) === idOf(focused));
    this.rows = rows;
    this.place = Math.max(stayed >= 0 ? stayed : Math.min(this.place, rows.length - 1), 0);
    this.mark();
    if (hadFocus && !this.element.contains(document.activeElement)) {
      this.focus();
    }
  }

  reset(): void {
    this.chosen.clear();
    [this.place, this.rows] = [0, []];
  }

  focus(step = 0): void {
    this.place = Math.min(Math.max(this.place + step, 0), this.rows.length - 1);
    // Taking the focus from elsewhere would turn what is typed there into actions here.
    if (document.hasFocus()) {
      (this.element.children[this.place] as HTMLElement | undefined)?.focus();
    }
  }

  /** A range runs from the nearest selected row above. */
  select(row: Row, isSelected = !this.chosen.has(idOf(row)), isRange = false): void {
    const end = this.rows.findIndex((each) => idOf(each) === idOf(row));
    const above = this.rows.slice(0, end).map((each) => this.chosen.has(idOf(each)));
    this.set(this.rows.slice(isRange && above.includes(true) ? above.lastIndexOf(true) : end, end + 1), isSelected);
  }

  set(rows: Row[], isSelected: boolean): void {
    rows.filter(isSelectable).forEach((row) => this.chosen[isSelected ? "add" : "delete"](idOf(row)));
    this.mark();
  }

  /** Tab reaches only the focused row and its buttons. */
  private mark(): void {
    [...this.element.children].forEach((each, number) => {
      for (const stop of [each as HTMLElement, ...each.querySelectorAll<HTMLElement>("button, input")]) {
        stop.tabIndex = number === this.place ? 0 : -1;
      }
      const box = each.querySelector("input");
      each.classList.toggle("selected", this.chosen.has(each.id));
      Object.assign(box ?? {}, { checked: this.chosen.has(each.id) });
    });
    this.onSelected();
  }
}
