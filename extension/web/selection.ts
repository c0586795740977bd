// Which rows are selected, by the rules of VS Code's own lists. It knows rows only by their slots.

export class Selection {
  private chosen = new Set<string>();
  /** Where a range starts. */
  private anchor: string | undefined;

  has(slot: string): boolean {
    return this.chosen.has(slot);
  }

  set(slots: string[], anchor?: string): void {
    [this.chosen, this.anchor] = [new Set(slots), anchor];
  }

  toggle(slot: string): void {
    void (this.chosen.delete(slot) || this.chosen.add(slot));
    this.anchor = slot;
  }

  /** The range from the anchor to `to` takes the place of the one that ended at `from`. What else is selected stays. */
  extend(all: string[], from: string, to: string): void {
    const anchor = this.anchor !== undefined && all.includes(this.anchor) ? this.anchor : from;
    const range = (end: string) => {
      const ends = [all.indexOf(anchor), all.indexOf(end)];
      return all.slice(Math.min(...ends), Math.max(...ends) + 1);
    };
    range(from).forEach((slot) => this.chosen.delete(slot));
    this.set([...this.chosen, ...range(to)], anchor);
  }

  /** After a plain move, a range starts from the row that has the focus. */
  dropAnchor(): void {
    this.anchor = undefined;
  }

  keepOnly(isWanted: (slot: string) => boolean): void {
    this.set([...this.chosen].filter(isWanted), this.anchor);
  }
}
