// The tab "Next session": what one agent's hook would print, laid out for a person, and what it would leave out.

import type { Note, PageState, Preview } from "../src/protocol";
import { AGENTS, count, oneLine } from "../src/text";
import { type Child, button, element, redraw, select } from "./dom";
import { inline } from "./markdown";
import { fail } from "./messages";
import { Receipts } from "./receipts";
import { ask } from "./requests";

// What comes before a note's text on its line: its labels, and its key.
const LINE = /^- (?:\((.*?)\) )?(?:(\S+) :: )?/;

export class NextSession {
  readonly element: HTMLElement;
  private readonly agent = Object.assign(
    select("Agent", AGENTS, () => this.start()),
    { value: "vscode" },
  );
  private readonly body = element("div");
  private readonly receipts: Receipts;
  private readonly opened = new Set<string>();
  private state: PageState | undefined;
  private round = 0;

  constructor(read: (session: string) => void) {
    this.receipts = new Receipts(read);
    const chooser = element("label", { className: "bar" }, "A new session of", this.agent);
    this.element = element("section", { className: "next" }, chooser, this.body, this.receipts.element);
  }

  receive(state: PageState): void {
    this.state = state;
  }

  start(): Promise<void> {
    redraw(this.body, "loading", () => [element("p", { className: "empty loading" }, "Loading…")]);
    return this.load();
  }

  async load(): Promise<void> {
    const [mine, agent, { project, hooks } = {}] = [++this.round, this.agent.value, this.state];
    const nothing = (text: string) => redraw(this.body, text, () => [element("p", { className: "empty" }, text)]);
    this.receipts.element.hidden = project?.state !== "on";
    if (project?.state !== "on") {
      return nothing(project?.state === "off" ? "It is told nothing, as memory is off." : "");
    }
    try {
      const preview = await ask(project.cwd, "index", agent);
      const obstacle = agent === "vscode" ? hooks : undefined;
      const isUnheard = agent !== "vscode" && !project.status?.hooks[agent];
      const connect = button("Connect Other Agents", () => ask(project.cwd, "command", "connect"), "secondary");
      const unheard = `${AGENTS[agent]} has not run a hook of Notewell's yet. Until it is connected, it gets none of this.`;
      if (mine === this.round) {
        redraw(this.body, [preview, agent, obstacle, isUnheard], () => [
          obstacle && element("p", { className: "notice" }, obstacle),
          isUnheard && element("p", { className: "notice bar" }, element("span", {}, unheard), connect),
          ...this.draw(preview),
        ]);
        await this.receipts.load(project.cwd);
      }
    } catch (error) {
      void (mine === this.round && (nothing("This could not be loaded."), fail(error)));
    }
  }

  /** All of it is made from the very text, so that it shows nothing that the agent would not get. */
  private draw({ text, notes, left_out, warnings }: Preview): Child[] {
    const [, ...sections] = text.split("\n").slice(1, -1).join("\n").split("\n## ");
    const omitted = left_out.reduce((sum, group) => sum + group.count, 0);
    const tokens = count(Math.ceil(new TextEncoder().encode(text).length / 4), "token");
    const summary = `It starts with ${count(notes.length, "note")}, and with how to recall and save: about ${tokens} in all.`;
    const showOmitted = () => this.body.querySelector(".omitted")?.scrollIntoView();
    return [
      element(
        "p",
        { className: "summary" },
        summary,
        " ",
        omitted > 0 && button(`${count(omitted, "note")} left out`, showOmitted, "link"),
      ),
      ...warnings.map((warning) => element("p", { className: "notice" }, warning)),
      this.details("text", ["The exact text"], element("pre", { className: "text" }, text)),
      ...sections.flatMap((section) => {
        const [heading = "", ...lines] = section.split("\n");
        return [
          element("h2", {}, heading.replace(/ \(.*memory_recall.*\)$/, "")),
          element("ul", { className: "given" }, ...lines.map((each) => line(each, notes))),
        ];
      }),
      omitted > 0 && element("h2", { className: "omitted" }, "Left out"),
      ...left_out.map(({ reason, why, count: number, files, notes: some }) => {
        const more = number - some.length - Object.values(files).reduce((sum, each) => sum + each, 0);
        const items = [
          ...Object.entries(files).map(([file, each]) =>
            element("li", {}, element("code", {}, file), ` ${count(each, "note")}`),
          ),
          ...some.map(({ statement }) => element("li", {}, inline(oneLine(statement, 160)))),
          more > 0 && element("li", { className: "aside" }, `and ${more.toLocaleString()} more`),
        ];
        return this.details(
          reason,
          [element("b", {}, count(number, "note")), ` · ${why}`],
          element("ul", {}, ...items),
        );
      }),
    ];
  }

  private details(name: string, summary: Child[], content: HTMLElement): HTMLElement {
    const made = element("details", { open: this.opened.has(name) }, element("summary", {}, ...summary), content);
    made.ontoggle = () => this.opened[made.open ? "add" : "delete"](name);
    return made;
  }
}

function line(text: string, notes: Note[]): HTMLElement {
  const [start, labels, key] = LINE.exec(text) ?? [];
  if (!start) {
    return element("li", { className: "aside" }, inline(text));
  }
  const said = (key && !notes.some((note) => note.key === key) ? `${key} :: ` : "") + text.slice(start.length);
  return element("li", {}, inline(said), labels && element("span", { className: "detail" }, ` (${labels})`));
}
