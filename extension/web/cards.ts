// One row of the Memory page: a note, a conflict side by side, a session's digest, or a hit in a turn.

import type { Act, Digest, List, Note, Passage, Row } from "../src/protocol";
import { LINKED, ago, fileOf, oneLine, originOf, recordOf, when } from "../src/text";
import { type Child, button, element } from "./dom";
import { inline, markdown } from "./markdown";
import { folded, marked } from "./marking";
import { speaker, words } from "./passages";

export interface Handlers {
  act(action: Act["action"], rows: Row[]): void;
  edit(row: Row): void;
  open(row: Row): void;
  read(row: Row): void;
}

/** What a row's look depends on besides the row. A `heading` is left off its text, and shown if it `isFirst` under it. */
export interface Setting {
  list: List;
  pattern?: RegExp;
  heading?: string;
  isFirst?: boolean;
}

const PART = /(?<=^|\s)(Goal|Summary|Earlier|Last request|Left|Outcome|Files|Failing|Ruled|Commands): /;
const HEADINGS = /^(?:((?:[^\n›]{1,200} › )*[^\n]{1,200}?):\s+)?(\S[^]*?)(?: \(under "([^"\n]+)"\))?$/;

/** A conflict is two notes, and a passage is only a part of its session. So no key or selection acts on them. */
export function isSelectable({ problem, passage }: Row): boolean {
  return problem !== "conflict" && !passage;
}

/** A note that was cut from a document has the headings above it in its text. Neighbours that share those show them once. */
export function headingsOf(rows: Row[]): Pick<Setting, "heading" | "isFirst">[] {
  const notes = rows.map(({ note, problem }) =>
    note && problem !== "conflict" && isFromAFile(note) ? note : undefined,
  );
  const all = notes.map((note) => (note ? cut(note).headings : []));
  const name = (place: number, depth?: number) =>
    notes[place] && [fileOf(notes[place]), ...(all[place] ?? []).slice(0, depth)].join();
  return all.map((headings, place) =>
    headings.length > 1 || (headings.length && [place - 1, place + 1].some((each) => name(each, 1) === name(place, 1)))
      ? { heading: headings.join(" › "), isFirst: name(place - 1) !== name(place) }
      : {},
  );
}

function isFromAFile(note: Note): boolean {
  return Boolean(fileOf(note)) || note.source.startsWith("import");
}

function cut({ statement }: Note): { headings: string[]; text: string } {
  const [, above = "", text = statement, last] = HEADINGS.exec(statement) ?? [];
  return { headings: [...above.split(" › "), last ?? ""].filter(Boolean), text };
}

export function card(row: Row, setting: Setting, handlers: Handlers): HTMLElement {
  const { note, digest, passage, other, problem } = row;
  const { list, pattern, heading, isFirst } = setting;
  const buttons = actions(list, row, handlers);
  const content =
    problem === "conflict" && note && other
      ? conflict(row, other, handlers)
      : note
        ? noteBody(row, note, setting, handlers, buttons)
        : passage
          ? hitBody(passage, digest, pattern, buttons)
          : digest && digestBody(digest, pattern, buttons);
  const name = oneLine(note?.statement ?? passage?.text ?? digest?.topic ?? "", 120);
  const title =
    note &&
    heading &&
    isFirst &&
    element(
      "div",
      { className: "heading" },
      marked(trail(heading), pattern),
      element("span", { className: "detail" }, originOf(note)),
    );
  const cell = element("div", { role: "gridcell" }, title, element("div", { className: "body" }, ...(content ?? [])));
  return element(
    "div",
    {
      className: heading
        ? list === "notes" && !labelsOf(note).length && !row.topic
          ? "card under beside"
          : "card under"
        : "card",
      role: "row",
      tabIndex: -1,
      ariaLabel: name,
    },
    cell,
  );
}

export function digestBody({ topic, summary, updated }: Digest, pattern?: RegExp, buttons?: HTMLElement): Child[] {
  const [start = "", ...rest] = summary.split(PART);
  const parts = rest.flatMap((name, place) => (place % 2 ? [] : [{ name, text: rest[place + 1]?.trim() ?? "" }]));
  // Without a model, the topic is the start of the goal.
  const goal = parts.find(({ name, text }) => name === "Goal" && text.startsWith(topic.replace(/…$/, "")));
  const title = goal && goal.text.length < 140 ? goal.text : topic;
  const shown = parts.filter(({ text }) => text !== title);
  const table = element(
    "dl",
    {},
    ...shown.flatMap(({ name, text }) => [element("dt", {}, name), element("dd", {}, marked(inline(text), pattern))]),
  );
  return [
    marked(inline(title, "title"), pattern),
    folded(element("div", {}, start.trim() && marked(markdown(start), pattern), table)),
    facts([age(updated)], buttons),
  ];
}

/** The nearest heading says the most. */
function trail(heading: string): HTMLElement {
  const above = heading.split(" › ");
  const last = above.pop() ?? "";
  return element("span", {}, ...above.map((each) => inline(`${each} › `, "outer")), inline(last, "title"));
}

function conflict(row: Row, older: Note, handlers: Handlers): Child[] {
  const side = (part: Row, title: string) => {
    const buttons = [
      button("Edit", () => handlers.edit(part), "quiet"),
      button("Forget This One", () => handlers.act("forget", [part]), "quiet"),
    ];
    const body = noteBody(
      part,
      part.note as Note,
      { list: "check" },
      handlers,
      element("div", { className: "actions" }, ...buttons),
      true,
    );
    return element(
      "div",
      { className: "box", role: "group", ariaLabel: title },
      element("div", { className: "detail" }, title),
      ...body,
    );
  };
  const keep = button("Keep Both", () => handlers.act("keep", [row]), "quiet");
  return [
    facts(
      [element("span", { className: "reason" }, "These two contradict each other.")],
      element("div", { className: "actions" }, keep),
    ),
    element(
      "div",
      { className: "sides" },
      side({ note: older }, "Older"),
      side({ ...row, other: null, problem: null }, "Newer"),
    ),
  ];
}

function noteBody(
  row: Row,
  note: Note,
  setting: Setting,
  handlers: Handlers,
  buttons: HTMLElement,
  isSide = false,
): Child[] {
  const { other, reason, problem, topic } = row;
  const { list, pattern, heading } = setting;
  const labels = labelsOf(note, isSide);
  const source = (text: HTMLElement) => {
    const properties = {
      className: "link",
      title: "Open this place in its session",
      onclick: () => handlers.read(row),
    };
    return note.session ? element("button", properties, text) : text;
  };
  const isQuoted = note.quote && !note.statement.includes(note.quote);
  return [
    folded(marked(markdown(heading ? cut(note).text : note.statement), pattern)),
    list !== "trash" && rule(row),
    isQuoted && element("blockquote", {}, source(element("span", {}, `You said: “${note.quote}”`))),
    other && element("blockquote", {}, "It would replace:", folded(markdown(other.statement))),
    reason && element("div", { className: problem ? "reason" : "detail" }, reason),
    note.stale && element("div", { className: "reason" }, inline(`May be outdated: ${note.stale}.`)),
    facts(
      [
        element("span", { className: `kind ${note.kind}`, title: `Its key is ${note.key}` }, note.kind),
        ...labels.map(([label, className]) => element("span", { className }, label)),
        !heading && element("span", {}, originOf(note)),
        (topic || (note.session && note.quote && !isQuoted)) &&
          source(inline(topic ? `“${oneLine(topic, 44)}”` : "its session")),
        !heading && note.scope !== "rules" && age(note.updated),
      ],
      buttons,
    ),
  ];
}

/** Each with its class. The card shows the rest of a note's `labels` in other ways, as it does a side of a conflict. */
function labelsOf(note: Row["note"], isSide = false): [string, string][] {
  if (!note) {
    return [];
  }
  const labels: [unknown, string, string][] = [
    [note.scope === "team" || note.scope === "user", note.scope, "label"],
    [note.folder, `${note.source.startsWith("auto:words") ? "said in" : "for"} ${note.folder}`, "label"],
    [note.auto && !(note.quote || note.pending), "an agent's own finding", "label"],
    [note.retired, "retired by a correction", "reason"],
    [note.unmerged, `from unmerged branch ${note.branch}`, "label"],
    [note.conflicts.length && !isSide, "conflicts with another note", "reason"],
    [note.merge_conflict, "one side of an unresolved merge", "reason"],
    [note.age, note.age ?? "", "label"],
  ];
  return labels.filter(([applies]) => applies).map(([, label, className]) => [label, className]);
}

function rule(row: Row): Child {
  const { triggers, pauses, note } = row;
  const verb = note?.pending ? "Would apply to" : pauses ? "Pauses" : "Reminds at";
  const record = note?.pending ? "" : recordOf(row);
  const parts = [
    element("span", {}, verb),
    element("code", {}, triggers),
    record && element("span", { className: "record" }, record),
  ];
  return triggers && element("div", { className: "detail rule" }, ...parts);
}

function hitBody(passage: Passage, digest: Row["digest"], pattern: RegExp | undefined, buttons: HTMLElement): Child[] {
  const place = `turn ${passage.turn}${digest ? ` of “${oneLine(digest.topic, 60)}”` : ""}`;
  return [
    folded(marked(words(passage), pattern)),
    facts([speaker(passage), element("time", {}, when(passage.time)), inline(place)], buttons),
  ];
}

function age(stamp: string): HTMLElement {
  return element("time", { title: when(stamp) }, ago(stamp));
}

function facts(parts: Child[], buttons: HTMLElement | undefined): HTMLElement {
  return element("div", { className: "foot" }, element("div", { className: "detail facts" }, ...parts), buttons);
}

function actions(list: List, row: Row, handlers: Handlers): HTMLElement {
  const { note, digest, passage, problem } = row;
  const isOurs = !LINKED[note?.scope ?? ""];
  const act = (label: string, action: Act["action"]) => button(label, () => handlers.act(action, [row]), "quiet");
  const edit = (label: string) => button(isOurs ? label : "Correct", () => handlers.edit(row), "quiet");
  const open = (note ?? digest)?.path && button("Open File", () => handlers.open(row), "quiet");
  const read = (label: string) => button(label, () => handlers.read(row), "quiet");
  const forget = isOurs && act("Forget", "forget");
  const byList: Record<List, Child[]> = {
    notes: [edit("Edit"), isOurs && act("Kind…", "kind"), forget, open],
    inbox: [act("Approve", "approve"), edit("Edit and Approve"), act("Reject", "reject")],
    check: [
      note?.renamed && act("Use the New Path", "fix"),
      edit("Edit"),
      problem === "stale" && act("Keep as It Is", "keep"),
      isOurs ? forget : open,
    ],
    sessions: passage
      ? [read("Read from Here"), digest && act("Forget Session", "forget")]
      : [read("Read"), forget, open],
    trash: [act("Restore", "restore")],
  };
  return element("div", { className: "actions" }, ...byList[list]);
}
