// What earlier sessions were told. A session's receipts are fetched when it is opened.

import type { Receipts as Reply } from "../src/protocol";
import { agentOf, count, when } from "../src/text";
import { type Child, arrange, button, element, fill } from "./dom";
import { fail } from "./messages";
import { ask } from "./requests";

const MOST = 20;

export class Receipts {
  readonly element = element("div");
  private readonly heading = element("h2", {}, "What earlier sessions were told");
  private known = new Map<string, HTMLElement>();

  constructor(private readonly read: (session: string) => void) {}

  async load(cwd: string): Promise<void> {
    const { sessions } = await ask(cwd, "why", undefined);
    this.known = new Map(
      sessions.slice(0, MOST).map((each) => {
        const name = JSON.stringify([cwd, each]);
        return [name, this.known.get(name) ?? this.session(cwd, each)];
      }),
    );
    arrange(this.element, sessions.length ? [this.heading, ...this.known.values()] : []);
  }

  private session(cwd: string, { session, source, time, tokens }: Reply["sessions"][number]): HTMLElement {
    const list = element("ul");
    const summary = element(
      "summary",
      {},
      `${agentOf(source) ?? source}, ${when(time)}: about ${count(tokens, "token")}`,
    );
    const show = ({ receipts }: Reply) =>
      fill(list, ...receipts.map((each) => element("li", {}, ...this.receipt(each))));
    return element("details", { ontoggle: () => void ask(cwd, "why", session).then(show, fail) }, summary, list);
  }

  private receipt({ why, notes, omitted, sessions = [] }: Reply["receipts"][number]): Child[] {
    const numbers = [notes.length && `${count(notes.length, "note")} given`, omitted && `${omitted} left out`].filter(
      Boolean,
    );
    return [
      numbers.length ? `${why}: ${numbers.join(", ")}` : why,
      notes.length > 0 && element("div", { className: "detail" }, notes.map(({ key }) => key).join(", ")),
      ...sessions.map((each, place) =>
        button(sessions.length > 1 ? `Read Session ${place + 1}` : "Read That Session", () => this.read(each), "quiet"),
      ),
    ];
  }
}
