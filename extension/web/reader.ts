// One past session on the Memory page, turn by turn. It stands in for the list until the user goes back.

import type { Digest, Passage } from "../src/protocol";
import { when } from "../src/text";
import { digestBody } from "./cards";
import { type Child, button, element, fill, offerFocus } from "./dom";
import { inline } from "./markdown";
import { marked } from "./marking";
import { speaker, words } from "./passages";
import { ask } from "./requests";

const SIZE = 40;
/** This many passages come before the one that was found. */
const LEAD = 10;

/** Where to open a session: at a passage's `offset`, or where a `quote` was said. The `pattern` is marked. */
interface Place {
  offset?: number;
  quote?: string;
  pattern?: RegExp;
}

/** The passages that are loaded follow one another, and `later` more follow them. */
interface Reading extends Place {
  cwd: string | undefined;
  session: string;
  digest?: Digest;
  passages: Passage[];
  later: number;
  isLoading?: boolean;
  problem?: string;
}

export class Reader {
  readonly element = element("section", { className: "reader", ariaLabel: "Session", tabIndex: -1, hidden: true });
  private reading: Reading | undefined;

  constructor(
    private readonly onToggled: () => void,
    private readonly onBack: () => void,
  ) {}

  get isOpen(): boolean {
    return Boolean(this.reading);
  }

  /** With no place, at its start. */
  async open(cwd: string | undefined, session: string, place: Place = {}): Promise<void> {
    const reading: Reading = (this.reading = { cwd, session, ...place, passages: [], later: 0 });
    this.element.hidden = false;
    fill(this.element, this.bar(), element("p", { className: "empty loading" }, "Loading…"));
    focus(this.element);
    this.onToggled();
    if (place.quote) {
      reading.offset = await ask(cwd, "find", { session, quote: place.quote }).catch(() => undefined);
    }
    if (reading === this.reading && (await this.load(Math.max((reading.offset ?? 0) - LEAD, 0), SIZE))) {
      const passage = this.element.querySelector<HTMLElement>(".found");
      passage?.scrollIntoView({ block: "center" });
      focus(passage ?? this.element);
    }
  }

  close(): void {
    [this.reading, this.element.hidden] = [undefined, true];
    fill(this.element);
    this.onToggled();
  }

  back(): void {
    this.close();
    this.onBack();
  }

  /** By one passage, which loads more past either end, or as far as is loaded. */
  async move(step: number): Promise<void> {
    const all = this.items();
    const place = all.findIndex((each) => each === document.activeElement);
    if (place >= 0 && Math.abs(step) === 1 && !all[place + step]) {
      return this.more(step);
    }
    const next = all[Math.min(Math.max(place + step, 0), all.length - 1)];
    next?.scrollIntoView({ block: "nearest" });
    focus(next);
  }

  /** Later ones, or with a `step` below zero earlier ones. The focus goes to the nearest of them. */
  private async more(step: number): Promise<void> {
    const { passages = [], later = 0 } = this.reading ?? {};
    const first = passages[0]?.offset ?? 0;
    const limit = Math.min(step < 0 ? first : later, SIZE);
    if (limit && (await this.load(step < 0 ? first - limit : first + passages.length, limit))) {
      const next = this.items()[step < 0 ? limit - 1 : passages.length];
      next?.scrollIntoView({ block: "center" });
      focus(next ?? this.element);
    }
  }

  /** Returns whether it was drawn. An answer that comes after the user has left is not. */
  private async load(offset: number, limit: number): Promise<boolean> {
    const { reading } = this;
    if (!reading || reading.isLoading) {
      return false;
    }
    [reading.isLoading, reading.problem] = [true, undefined];
    try {
      const { turns, more_turns, digests } = await ask(reading.cwd, "read", {
        session: reading.session,
        offset,
        limit,
      });
      const isEarlier = offset < (reading.passages[0]?.offset ?? 0);
      reading.passages = isEarlier ? [...turns, ...reading.passages] : [...reading.passages, ...turns];
      reading.later = isEarlier ? reading.later : more_turns;
      reading.digest ??= digests[0];
    } catch (error) {
      reading.problem = (error as Error).message;
    }
    reading.isLoading = false;
    if (reading === this.reading) {
      this.draw(reading);
    }
    return reading === this.reading;
  }

  private items(): HTMLElement[] {
    return [...this.element.querySelectorAll<HTMLElement>(".turns > li")];
  }

  private bar(title?: string): HTMLElement {
    return element(
      "div",
      { className: "bar back" },
      button("Back", () => this.back(), "secondary"),
      inline(title ?? "", "title line"),
      element("span", { className: "detail" }, "↑ ↓ move · Escape back"),
    );
  }

  private draw({ cwd, session, offset, quote, pattern, digest, passages, later, problem }: Reading): void {
    const more = (label: string, step: number) =>
      element(
        "div",
        { className: "bar" },
        button(label, () => this.more(step), "secondary"),
      );
    const items = passages.map((each, number) => item(each, passages[number - 1], each.offset === offset, pattern));
    const isLost = quote && offset === undefined && passages.length > 0;
    fill(
      this.element,
      this.bar(digest?.topic ?? `Session ${session}`),
      isLost &&
        element(
          "p",
          { className: "notice" },
          "The words that the note quotes were not found in what is kept of this session.",
        ),
      Boolean(passages[0]?.offset) && more("Show Earlier", -1),
      element("ul", { className: "turns", role: "list", ariaLabel: "Passages" }, ...items),
      later > 0 && more("Show Later", 1),
      problem && element("p", { className: "notice", role: "alert" }, problem),
      ...(passages.length || problem ? [] : withoutTurns(cwd, digest)),
    );
  }
}

/** The turn and the speaker are named where they change. */
function item(passage: Passage, before: Passage | undefined, isFound: boolean, pattern?: RegExp): HTMLElement {
  const isNewTurn = passage.turn !== before?.turn;
  return element(
    "li",
    { role: "listitem", tabIndex: -1, className: isFound ? "found" : "" },
    isNewTurn &&
      element("h2", {}, `Turn ${passage.turn}`, element("time", { className: "detail" }, when(passage.time))),
    (isNewTurn || passage.who !== before.who) && element("div", { className: "detail" }, speaker(passage)),
    marked(words(passage), pattern),
  );
}

function withoutTurns(cwd: string | undefined, digest: Digest | undefined): Child[] {
  if (!digest) {
    return [element("p", { className: "empty" }, "This session is not kept on this machine.")];
  }
  const text =
    "Only a digest of this session is kept. Importing again fills it in, " +
    "if the agent still has the session and it is not older than the setting retention.said.";
  return [
    element(
      "p",
      { className: "notice bar" },
      element("span", {}, text),
      button("Import Past Sessions and Rules", () => ask(cwd, "command", "import"), "secondary"),
    ),
    ...digestBody(digest),
  ];
}

function focus(target: HTMLElement | undefined): void {
  offerFocus(target, { preventScroll: true });
}
