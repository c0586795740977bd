// One past session on the Memory page, turn by turn. It stands in for the list until the user goes back.

import type { Digest, Passage } from "../src/protocol";
import { when } from "../src/text";
import { digestBody } from "./cards";
import { type Child, button, element, fill } from "./dom";
import { speaker, words } from "./passages";
import { ask } from "./requests";

const SIZE = 40;
/** This many passages come before the one that was found. */
const LEAD = 10;

/** The passages that are loaded follow one another, and `later` more follow them. */
interface Reading {
  cwd: string | undefined;
  session: string;
  found: number | undefined;
  digest?: Digest;
  passages: Passage[];
  later: number;
  isLoading?: boolean;
  problem?: string;
}

export class Reader {
  readonly element = element("section", { className: "reader", ariaLabel: "Session", tabIndex: -1, hidden: true });
  private reading: Reading | undefined;
  private scrolled = 0;

  constructor(
    private readonly list: HTMLElement,
    private readonly onBack: () => void,
  ) {}

  get isOpen(): boolean {
    return Boolean(this.reading);
  }

  /** At the passage with the offset `found`, or else at the start. */
  async open(cwd: string | undefined, session: string, found?: number): Promise<void> {
    this.reading = { cwd, session, found, passages: [], later: 0 };
    this.scrolled = window.scrollY;
    [this.list.hidden, this.element.hidden] = [true, false];
    fill(this.element, this.bar());
    focus(this.element);
    if (await this.load(Math.max((found ?? 0) - LEAD, 0), SIZE)) {
      const passage = this.element.querySelector<HTMLElement>(".found");
      passage?.scrollIntoView({ block: "center" });
      focus(passage ?? this.element);
    }
  }

  close(): void {
    this.reading = undefined;
    [this.list.hidden, this.element.hidden] = [false, true];
    fill(this.element);
  }

  back(): void {
    this.close();
    window.scrollTo(0, this.scrolled);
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
    return [...this.element.querySelectorAll("li")];
  }

  private bar(title?: string): HTMLElement {
    return element(
      "div",
      { className: "bar top" },
      button("Back", () => this.back(), "secondary"),
      element("span", { className: "title" }, title),
      element("span", { className: "detail" }, "↑ ↓ move · Escape back"),
    );
  }

  private draw({ cwd, session, found, digest, passages, later, problem }: Reading): void {
    const more = (label: string, step: number) =>
      element(
        "div",
        { className: "bar" },
        button(label, () => this.more(step), "secondary"),
      );
    const items = passages.map((each, number) => item(each, passages[number - 1], each.offset === found));
    fill(
      this.element,
      this.bar(digest?.topic ?? `Session ${session}`),
      Boolean(passages[0]?.offset) && more("Show Earlier", -1),
      element("ul", { role: "list", ariaLabel: "Passages" }, ...items),
      later > 0 && more("Show Later", 1),
      problem && element("p", { className: "notice", role: "alert" }, problem),
      ...(passages.length || problem ? [] : withoutTurns(cwd, digest)),
    );
  }
}

/** The turn and the speaker are named where they change. */
function item(passage: Passage, before: Passage | undefined, isFound: boolean): HTMLElement {
  const isNewTurn = passage.turn !== before?.turn;
  return element(
    "li",
    { role: "listitem", tabIndex: -1, className: isFound ? "found" : "" },
    isNewTurn &&
      element("h2", {}, `Turn ${passage.turn}`, element("time", { className: "detail" }, when(passage.time))),
    (isNewTurn || passage.who !== before.who) && element("div", { className: "detail" }, speaker(passage)),
    words(passage),
  );
}

function withoutTurns(cwd: string | undefined, digest: Digest | undefined): Child[] {
  if (!digest) {
    return [element("p", { className: "empty" }, "This session is no longer kept.")];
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
    digestBody(digest),
  ];
}

/** Taking the focus from elsewhere would turn what is typed there into actions here. */
function focus(target: HTMLElement | undefined): void {
  if (document.hasFocus()) {
    target?.focus({ preventScroll: true });
  }
}
