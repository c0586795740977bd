// One list of the Memory page: its filters, its loading, and the actions on its rows.

import type { Act, List, PageState, Row } from "../src/protocol";
import { KINDS, LINKED, count } from "../src/text";
import { button, element, fill, redraw, select } from "./dom";
import { Drafts } from "./drafts";
import { patternOf } from "./marking";
import { fail, problem, tell } from "./messages";
import { ask } from "./requests";
import { Rows } from "./rows";

const SIZE = 50;
const LISTS: Record<List, { empty: string; keys: string; actions: Partial<Record<Act["action"], string>> }> = {
  notes: {
    empty: "Nothing is saved yet. Notes come from your chats, or from New Note.",
    keys: "E edit · Delete forget · / search",
    actions: { forget: "Forget", kind: "Change Kind…" },
  },
  inbox: {
    empty: "Nothing awaits review.",
    keys: "A approve · R reject · E edit",
    actions: { approve: "Approve", reject: "Reject" },
  },
  check: { empty: "No note is stale or in conflict.", keys: "E edit · Delete forget", actions: { forget: "Forget" } },
  sessions: {
    empty: "No session is kept yet.",
    keys: "Enter read · Delete forget · / search",
    actions: { forget: "Forget" },
  },
  trash: { empty: "The trash is empty.", keys: "R restore", actions: { restore: "Restore" } },
};

interface Host {
  go(list: List): Promise<void>;
  read(row: Row, pattern?: RegExp): void;
  showList(): void;
}

export class Listing {
  readonly query = element("input", { type: "search", ariaLabel: "Search", oninput: () => this.start(this.list) });
  readonly selection = element("div", { className: "bar selection" });
  readonly rows: Rows;
  readonly drafts: Drafts;
  readonly head: HTMLElement;
  readonly element: HTMLElement;
  list: List = "notes";
  private readonly kind = select("Kind", { "": "All kinds", ...KINDS }, () => this.start("notes"));
  private readonly origin = select(
    "Origin",
    { "": "Any origin", saved: "Saved on request", auto: "Learnt", import: "Imported" },
    () => this.start("notes"),
  );
  private readonly scope = select("Scope", {}, () => this.start("notes"));
  private readonly forNotes = element(
    "div",
    { className: "inline" },
    this.kind,
    this.origin,
    this.scope,
    button("New Note", () => this.drafts.edit(null, this.kind.value || undefined), "secondary"),
  );
  private readonly filters = element("div", { className: "bar" }, this.query, this.forNotes);
  private readonly lead = element("div", { className: "lead" });
  private readonly rest = element("div");
  private readonly underWay = new Set<string>();
  private state: PageState | undefined;
  private pattern: RegExp | undefined;
  private queue = Promise.resolve();
  private limit = SIZE;
  private total: number | undefined;
  private round = 0;

  constructor(private readonly host: Host) {
    const handlers = {
      act: (action: Act["action"], rows: Row[]) => this.act({ action, rows }),
      edit: (row: Row) => this.drafts.edit(row.note),
      open: (row: Row) => this.open(row),
      read: (row: Row) => this.read(row),
    };
    this.rows = new Rows(handlers, () => this.drawSelection());
    this.drafts = new Drafts(this.rows, { onOpen: () => host.showList(), onSaved: () => this.load() });
    this.head = element("div", {}, this.filters);
    this.element = element("div", { className: "listing" }, this.lead, this.rows.element, this.rest);
  }

  private get cwd(): string | undefined {
    return this.state?.project?.cwd;
  }

  receive(state: PageState): void {
    this.state = state;
    const scopes = Object.keys(state.project?.status?.scopes ?? {});
    const label = (scope: string) =>
      (LINKED[scope] ?? `${scope} notes`)
        .replace("this repository's ", "")
        .replace(/^./, (first) => first.toUpperCase());
    redraw(this.scope, scopes, () =>
      ["", ...scopes].map((value) => element("option", { value }, value ? label(value) : "All scopes")),
    );
    this.scope.hidden = scopes.length < 2;
    this.drafts.receive(state);
  }

  clearFilters(): void {
    [this.query, this.kind, this.origin, this.scope].forEach((each) => (each.value = ""));
  }

  /** The rows of another list go at once. Those of another search are out of reach, and go if the answer is slow. */
  start(list: List, isAnother = list !== this.list): Promise<void> {
    [this.list, this.limit, this.total] = [list, SIZE, undefined];
    this.rows.reset();
    void (isAnother && this.rows.show(list, []));
    this.filters.hidden = list !== "notes" && list !== "sessions";
    this.forNotes.hidden = list !== "notes";
    this.query.placeholder = list === "sessions" ? "Search all that was said" : "Search notes";
    this.element.ariaBusy = "true";
    this.element.parentElement?.scrollTo(0, 0);
    void (isAnother && redraw(this.lead, 0, () => []));
    redraw(this.rest, "loading", () => [element("p", { className: "empty loading" }, "Loading…")]);
    return this.load();
  }

  /** Only the answer to the latest call is drawn. */
  async load(): Promise<void> {
    const [mine, { list, limit, cwd }] = [++this.round, this];
    const value = (box: { value: string }) => (list === "notes" && box.value) || undefined;
    const query = this.filters.hidden ? "" : this.query.value;
    const only = { query, kind: value(this.kind), origin: value(this.origin), scope: value(this.scope) };
    if (!this.state?.project?.status) {
      return this.draw([], "");
    }
    try {
      const { rows, total, words } = await ask(cwd, "browse", { list, limit, ...only });
      const added = total - (this.total ?? total);
      if (mine !== this.round) {
        return;
      }
      this.total = total;
      // New notes must not push the last rows, and their selection, off the list.
      if (added > 0 && added <= SIZE && total > limit) {
        this.limit += added;
        return await this.load();
      }
      this.pattern = patternOf(query, words);
      const unmatched =
        list === "sessions"
          ? "No session matches. Try other words."
          : "No note matches. Try other words, or fewer filters.";
      this.draw(rows, Object.values(only).some(Boolean) ? unmatched : LISTS[list].empty);
      const elsewhere =
        list === "notes" && query.trim() ? await ask(cwd, "browse", { list: "sessions", limit: 1, query }) : undefined;
      void (mine === this.round && this.drawLead(elsewhere?.total ?? 0));
    } catch (error) {
      if (mine === this.round) {
        this.total = undefined;
        this.draw([], "This list could not be loaded.");
        fail(error);
      }
    }
  }

  /** Past the last row, it loads more. */
  async move(step: number, isExtending = false): Promise<void> {
    if (step === 1 && this.rows.isAtEnd && this.rows.size < (this.total ?? 0)) {
      await this.more();
    }
    this.rows.move(step, isExtending);
  }

  read(row: Row): void {
    this.host.read(row, this.pattern);
  }

  /** Actions run in turn. One that is asked for again before its rows have gone counts once. */
  act(what: Act): void {
    const [name, { cwd }] = [JSON.stringify(what), this];
    const run = async () => {
      fill(problem);
      const outcome = await ask(cwd, "act", what);
      if (outcome) {
        tell(cwd, outcome);
        this.rows.selectAll(false);
        await this.load();
        void (document.activeElement === document.body && this.rows.offerFocus());
      }
    };
    if (!this.underWay.has(name)) {
      this.underWay.add(name);
      this.queue = this.queue
        .then(run)
        .catch(fail)
        .finally(() => this.underWay.delete(name));
    }
  }

  private more(): Promise<void> {
    this.limit = this.rows.size + SIZE;
    return this.load();
  }

  /** A row is not drawn anew when only its line has moved. */
  private open({ note, digest }: Row): void {
    const line = this.rows.at(this.rows.slotOf(note?.id))?.note?.line ?? null;
    ask(this.cwd, "open", { path: (note ?? digest)?.path ?? "", line }).catch(fail);
  }

  private draw(rows: Row[], empty: string): void {
    const { list, total = 0 } = this;
    this.element.ariaBusy = "false";
    this.rows.show(list, rows, this.pattern);
    const keys = rows.every(({ passage }) => passage) ? "Enter read · / search" : `${LISTS[list].keys} · U undo`;
    const range = `${rows.length.toLocaleString()} of ${total.toLocaleString()}`;
    redraw(this.rest, [range, keys, empty], () => [
      !rows.length && element("p", { className: "empty" }, empty),
      total > rows.length &&
        element(
          "div",
          { className: "bar" },
          button("Load More", () => this.more(), "secondary"),
          element("span", { className: "detail" }, range),
        ),
      rows.length > 0 && element("p", { className: "detail" }, `↑ ↓ move · with Shift select · ${keys}`),
    ]);
  }

  /** From a search of the notes to what the same words find in past sessions. */
  private drawLead(total: number): void {
    const show = () => this.host.go("sessions").then(() => this.rows.offerFocus());
    redraw(this.lead, total, () => [
      total > 0 && button(`Show ${count(total, "result")} from past sessions`, show, "quiet"),
    ]);
  }

  /** A single row has buttons of its own. */
  private drawSelection(): void {
    const number = this.rows.selected.length;
    this.selection.hidden = number < 2;
    redraw(this.selection, [this.list, number], () => [
      element("span", { role: "status" }, `${number} selected`),
      ...Object.entries(LISTS[this.list].actions).map(([action, label]) =>
        button(label, () => this.act({ action: action as Act["action"], rows: this.rows.selected }), "secondary"),
      ),
      button("Clear", () => this.rows.selectAll(false), "quiet"),
    ]);
  }
}
