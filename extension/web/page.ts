// The Memory page: its head, its tabs, and which of a list, the preview and a session it shows.

import type { PageState, Row, Showing, Tab, ToPage, Work } from "../src/protocol";
import { TABS } from "../src/text";
import { button, element, fill, listen, redraw } from "./dom";
import { listenToKeys } from "./keys";
import { Listing } from "./listing";
import { patternOf } from "./marking";
import { fail, problem, say, status, tellAside } from "./messages";
import { NextSession } from "./next";
import { Reader } from "./reader";
import { ask } from "./requests";
import { type Command, banner, obstacle, offer, progress } from "./states";

let state: PageState | undefined;
let work: Work | null = null;
let tab: Tab = "notes";
let round = 0;

const heading = element("header");
const banners = element("div");
const tabs = new Map(
  Object.entries(TABS).map(([name, title]) => [
    name as Tab,
    Object.assign(
      button(title, () => go(name as Tab), "tab"),
      { role: "tab" },
    ),
  ]),
);
const listing = new Listing({ go, read, showList: () => void (tab === "next" ? start("notes") : reader.close()) });
const next = new NextSession((session) => void reader.open(state?.project?.cwd, session));
const reader = new Reader(lay, () => listing.rows.offerFocus());
const main = element("main", { role: "tabpanel" }, listing.element, next.element);
const nav = element("nav", { role: "tablist", ariaLabel: "Lists" }, ...tabs.values());
const footer = element("footer", {}, listing.selection, status);

fill(
  document.body,
  element("div", { className: "top" }, heading, banners, nav, problem, listing.head, listing.drafts.element),
  main,
  reader.element,
  footer,
);
listenToKeys({ listing, reader, tabs, current: () => tab, go });
listen((message: ToPage) => {
  work = message.work === undefined ? work : message.work;
  void (message.state && receive(message.state, message.showing));
  void (message.outcome && tellAside(state?.project?.cwd, message.outcome));
  void (state && drawHead(state));
});
lay();
void ask(undefined, "ready", undefined);

async function receive(latest: PageState, showing?: Showing): Promise<void> {
  const isOther = !state || latest.project?.cwd !== state.project?.cwd;
  const isWiped = state && latest.wipes !== state.wipes;
  state = latest;
  listing.receive(latest);
  next.receive(latest);
  if (isOther || isWiped) {
    say("");
    reader.close();
  }
  void (showing && listing.clearFilters());
  const loading = showing || isOther ? start(showing?.tab ?? tab) : tab === "next" ? next.load() : listing.load();
  // What the user types next must not wait for the list.
  void (showing?.search && listing.query.focus());
  await loading;
  void (showing && !showing.search && tab === showing.tab && tab !== "next" && listing.rows.offerFocus());
  await drawCounts(latest).catch(fail);
}

/** The user's own move to another tab. */
function go(wanted: Tab): Promise<void> {
  fill(problem);
  listing.drafts.putAside();
  return start(wanted);
}

function start(wanted: Tab): Promise<void> {
  tab = wanted;
  reader.close();
  void (wanted === "next" && listing.drafts.putAside());
  return wanted === "next" ? next.start() : listing.start(wanted, true);
}

function read({ note, passage, digest }: Row, pattern?: RegExp): void {
  const session = (note ?? passage ?? digest)?.session ?? "";
  const place = note?.quote
    ? { quote: note.quote, pattern: patternOf(note.quote) }
    : { offset: passage?.offset, pattern };
  listing.drafts.putAside();
  void reader.open(state?.project?.cwd, session, place);
}

function lay(): void {
  const isListing = tab !== "next" && !reader.isOpen;
  tabs.forEach((each, name) =>
    Object.assign(each, { ariaSelected: String(name === tab), tabIndex: name === tab ? 0 : -1 }),
  );
  main.ariaLabel = TABS[tab];
  // It keeps its place behind an open session.
  main.classList.toggle("behind", reader.isOpen);
  [listing.element.hidden, next.element.hidden, listing.head.hidden] = [tab === "next", tab !== "next", !isListing];
  footer.classList.toggle("unlisted", !isListing);
}

function drawHead({ project, hasSeveral }: PageState): void {
  const command: Command = (label, name, style) => button(label, () => ask(project?.cwd, "command", name), style);
  redraw(heading, [project?.cwd, hasSeveral], () => [
    element("h1", {}, project ? `Memory of ${project.name}` : "Memory"),
    hasSeveral && project && command("Change Project", "chooseProject", "quiet"),
  ]);
  redraw(banners, [project?.cwd, project?.state, project?.problem, project?.status?.offer, hasSeveral, work], () => [
    !project &&
      (hasSeveral
        ? banner("This window has several projects.", command("Choose One", "chooseProject"))
        : banner("Open a folder to give it memory.")),
    project && obstacle(project, command),
    project?.state === "off" &&
      !work &&
      banner("Memory is off: nothing is saved, and agents are told nothing.", command("Switch Memory On", "on")),
    work ? progress(work) : project && offer(project, command),
  ]);
}

async function drawCounts({ project }: PageState): Promise<void> {
  const [mine, known] = [++round, project?.status];
  const check = known?.enabled ? (await ask(project?.cwd, "browse", { list: "check", limit: 1 })).total : 0;
  const counts: Partial<Record<Tab, number>> = {
    notes: known?.notes,
    inbox: known?.pending,
    check,
    sessions: known?.digests,
  };
  for (const [name, each] of mine === round ? tabs : []) {
    each.dataset.count = counts[name] ? counts[name].toLocaleString() : "";
    each.ariaLabel = `${TABS[name]} ${each.dataset.count}`.trim();
  }
}
