// Typed text that is not saved yet: the open box, and those that were put aside. The extension keeps each keystroke.

import type { Draft, Note, PageState, Writing } from "../src/protocol";
import { oneLine } from "../src/text";
import { button, element, offerFocus, redraw } from "./dom";
import { editor } from "./editing";
import { fail, say, tell } from "./messages";
import { ask } from "./requests";
import type { Rows } from "./rows";

export class Drafts {
  /** It has the focus once a box has closed, so that letters which are typed on reach no note. */
  readonly element = element("div", { className: "drafts", tabIndex: -1 });
  private state: PageState | undefined;
  /** What this page has done to them, which is newer than the state's. */
  private readonly own = new Map<string, Draft | undefined>();
  private open: { draft: Draft; box: HTMLElement } | undefined;

  constructor(
    private readonly rows: Rows,
    private readonly host: { onOpen(): void; onSaved(): unknown },
  ) {}

  /** A box that was open when the tab closed opens again. */
  receive(state: PageState): void {
    const before = this.state;
    this.state = state;
    if (before && before.wipes !== state.wipes) {
      this.dropErased(state.drafts);
    }
    const left = state.drafts.find(({ name, openIn }) => openIn === "page" && !this.own.has(name));
    void (left && !this.open ? this.begin(left, offerFocus) : this.draw());
  }

  /** With no note, it is for a new one. What was typed for this note before comes back. */
  edit(note?: Note | null, kind?: string): void {
    const cwd = this.state?.project?.cwd ?? "";
    const known = note && this.all.find(({ id }) => id === note.id);
    const text = note ? note.statement + (note.folder && ` [in: ${note.folder.replace(/^[^/]*$/, "$&/")}]`) : "";
    const about = {
      id: note?.id,
      scope: note?.scope,
      original: note?.statement,
      pending: note?.pending,
      kind: note?.kind ?? kind,
    };
    this.begin(known ?? { name: String(Math.random()), cwd, text, when: note?.when ?? "", ...about });
  }

  putAside(): void {
    const { open } = this;
    const isEmpty = !open?.draft.id && !(open?.draft.text.trim() || open?.draft.when.trim());
    void (open && this.close(open.draft.isTouched && !isEmpty ? { ...open.draft, openIn: undefined } : undefined));
  }

  private get all(): Draft[] {
    const kept = new Map([...(this.state?.drafts ?? []).map((each) => [each.name, each] as const), ...this.own]);
    return [...kept.values()].flatMap((each) => (each && each.cwd === this.state?.project?.cwd ? [each] : []));
  }

  private begin(start: Draft, focus = (box: HTMLElement | null) => box?.focus()): void {
    if (this.open?.draft.name !== start.name) {
      this.putAside();
      const draft: Draft = { ...start, openIn: "page", slot: this.rows.slotOf(start.id) ?? start.slot };
      const verb = draft.pending ? "Approve" : "Save";
      const box = editor(draft, {
        // The project may be changed while the box is open.
        label: this.state?.hasSeveral ? `${verb} in ${this.state.project?.name}` : verb,
        newer: () => (draft.cwd === this.state?.project?.cwd ? this.rows.at(draft.slot)?.note?.id : undefined),
        typed: (typed) => this.keep(draft.name, Object.assign(open, { draft: typed }).draft),
        save: (writing) => this.save(open.draft, writing),
        putAside: () => this.putAside(),
        discard: () => this.discard(open.draft),
      });
      const open = (this.open = { draft, box });
      this.keep(draft.name, draft);
      this.rows.put({ element: box, slot: draft.slot, id: draft.id });
    }
    this.host.onOpen();
    const area = this.open?.box.querySelector("textarea") ?? null;
    area?.setSelectionRange(area.value.length, area.value.length);
    focus(area);
  }

  /** What was typed while it was being saved is not in the note, and stays as a draft. */
  private async save(saved: Draft, writing: Writing): Promise<void> {
    tell(saved.cwd, await ask(saved.cwd, "write", writing));
    const latest = this.own.get(saved.name) ?? saved;
    const rest =
      latest.text === saved.text && latest.when === saved.when ? undefined : { ...latest, openIn: undefined };
    void (this.open?.draft.name === saved.name ? this.close(rest) : this.keep(saved.name, rest));
    this.host.onSaved();
  }

  private discard(draft: Draft): void {
    void (this.open?.draft.name === draft.name ? this.close(undefined) : this.keep(draft.name, undefined));
    void (draft.isTouched && say("Discarded what you typed", () => (say(""), this.begin(draft))));
  }

  private close(rest: Draft | undefined): void {
    const { draft, box } = this.open ?? {};
    this.open = undefined;
    this.keep(draft?.name ?? "", rest);
    if (box?.contains(document.activeElement)) {
      this.element.focus({ preventScroll: true });
    }
    this.rows.put(undefined);
  }

  /** The extension has dropped or scrubbed what was erased. */
  private dropErased(kept: Draft[]): void {
    const { name, cwd } = this.open?.draft ?? {};
    void (
      name &&
      cwd === this.state?.project?.cwd &&
      !kept.some((each) => each.name === name) &&
      this.close(undefined)
    );
    kept.filter((each) => each.name !== name).forEach((each) => this.own.delete(each.name));
    [...this.own.keys()].filter((each) => each !== name).forEach((each) => this.own.set(each, undefined));
  }

  private keep(name: string, draft: Draft | undefined): void {
    this.own.set(name, draft);
    ask(undefined, "keep", { name, draft }).catch(fail);
    this.draw();
  }

  private draw(): void {
    const aside = this.all.filter(({ name }) => name !== this.open?.draft.name);
    redraw(this.element, aside, () =>
      aside.map((draft) =>
        element(
          "div",
          { className: "notice bar", role: "group", ariaLabel: "Not saved" },
          element("span", { className: "line" }, element("b", {}, "Not saved: "), oneLine(draft.text || draft.when)),
          button("Continue", () => this.begin(draft), "secondary"),
          button("Discard", () => this.discard(draft), "quiet"),
        ),
      ),
    );
  }
}
