// The daemon's methods as far as the extension uses them, and the messages of its pages. See docs/protocol.md.

export interface Note {
  id: string;
  key: string;
  text: string;
  /** The text without its folder and its triggers. */
  statement: string;
  folder: string;
  when: string;
  held: number;
  overridden: number;
  kind: string;
  scope: string;
  source: string;
  updated: string;
  auto: boolean;
  pending: boolean;
  stale: string | null;
  renamed: string | null;
  labels: string[];
  retired: boolean;
  unmerged: boolean;
  merge_conflict: boolean;
  conflicts: string[];
  branch: string | null;
  age: string | null;
  quote: string | null;
  session: string | null;
  imported_from: string | null;
  file: string;
  path: string | null;
  line: number | null;
}

/** The `other` note is the one that it contradicts, or that approving it would replace. A `passage` is a hit. */
export interface Row {
  note?: Note | null;
  digest?: Digest | null;
  passage?: Passage | null;
  other?: Note | null;
  problem?: string | null;
  reason?: string | null;
  /** Of the note's session. */
  topic?: string | null;
  triggers?: string;
  pauses?: boolean;
}

export type List = "notes" | "inbox" | "check" | "sessions" | "trash";
export type Tab = List | "next";

export interface Digest {
  session: string;
  topic: string;
  summary: string;
  updated: string;
  path: string | null;
}

/** A piece of a past turn. Its `offset` is its place among those of its session. */
export interface Passage {
  session: string;
  turn: number;
  offset: number;
  time: string;
  who: "user" | "pasted" | "command" | "error" | "agent";
  agent: string;
  text: string;
}

export interface Status {
  enabled: boolean;
  auto: boolean;
  folder: string;
  notes: number;
  pending: number;
  digests: number;
  kinds: Record<string, number>;
  scopes: Record<string, number>;
  search_state: string;
  search_detail: string | null;
  capture: { model: string | null; calls: number; cap: number; waiting: string | null; error: string | null };
  hooks: Record<string, string>;
  hints: string[];
  warnings: string[];
  /** What could be taken in, until the user has answered. */
  offer: string[];
  sync: { remote: string; succeeded: string | null; error: string | null } | null;
}

export interface Imported {
  notes: Note[];
  digests: number;
  /** Those that brought turns, even to a digest that was there. */
  sessions: number;
  sentences: number;
  links: string[];
  skipped: { path: string; line: number | null; reason: string }[];
  change: string | null;
  warnings: string[];
}

export interface Saved {
  status: string;
  note: Note;
  conflicts: Note[];
  change: string | null;
}

export interface Changed {
  change: string | null;
  added: Note[];
  removed: Note[];
  warnings: string[];
}

export interface Receipts {
  receipts: {
    why: string;
    tokens: number;
    notes: { key: string; score: number | null }[];
    omitted: number;
    left_out: string[];
    /** The past sessions whose words were given. */
    sessions?: string[];
  }[];
  sessions: { session: string; source: string; time: string; tokens: number }[];
}

export interface Preview {
  warnings: string[];
  text: string;
  notes: Note[];
  left_out: { reason: string; why: string; count: number; files: Record<string, number>; notes: Note[] }[];
}

export interface Said {
  text: string;
  ok: boolean;
  command: string | null;
  markdown: string;
  changes: boolean;
  /** Of a tool call that awaits approval. */
  reply: Plan | null;
}

export interface Plan {
  mark: string;
  added: Note[];
  removed: Note[];
  digests: Digest[];
}

export interface Methods {
  status: Status;
  on: Status;
  off: Status;
  auto: Status;
  rebuild: Status;
  import: Imported;
  remember: Saved;
  allow: unknown;
  undo: Changed;
  apply: Changed;
  "clear-auto": Changed;
  browse: { rows: Row[]; total: number; words: string[] };
  recall: { digests: Digest[]; turns: Passage[]; more_turns: number };
  index: Preview;
  decline: Status;
  scrubbed: { text: string; is_gone: boolean };
  sync: unknown;
  inspect: { folder: string };
  purge: unknown;
  link: unknown;
  projects: { projects: { project: string; exists: boolean }[] };
  config: { settings: Record<string, unknown>; notice: string | null };
  check: { change: string | null };
  why: Receipts;
  shown: { rows: Row[] };
  chat: Said;
  tool: Said;
}

/** The params of the `memory/changed` notification. */
export interface Change {
  folder: string;
  action: string;
  change?: string;
  source?: string;
}

/** The params of the `memory/progress` notification. */
export interface Progress {
  folder: string;
  step: string;
  done: number;
  total: number;
}

/** What a chat's hook hands over: a command's `result`, or `news`. One with a `change` is of an automatic save. */
export interface HookNotice {
  cwd: string;
  result?: string;
  news?: { text: string; change: string | null }[];
}

/** The params of the daemon's `memory/complete` request. */
export interface Completion {
  model: string;
  instructions: string;
  input: string;
}

/** Only the daemon can tell that memory is on. Until it has, the state says why not: `unset` lacks the user's consent. */
export interface Project {
  name: string;
  cwd: string;
  state: "on" | "off" | "starting" | "unset" | "failed";
  status?: Status;
  problem?: string;
}

/** Long work that is under way in a project. */
export type Work = { title: string } & Partial<Progress>;

export interface Act {
  action: "kind" | "forget" | "restore" | "approve" | "reject" | "fix" | "keep";
  rows: Row[];
}

/** A text for a new note, or for the one with the `id`. If that is `pending`, it is approved with it. */
export interface Writing {
  /** Of its draft. */
  name: string;
  text: string;
  id?: string;
  pending?: boolean;
  kind?: string;
}

/** What was typed and not saved. Its note had the `original` text, and its row in the `slot`. */
export interface Draft extends Writing {
  original?: string;
  scope?: string;
  isTouched?: boolean;
  cwd: string;
  when: string;
  slot?: string;
  /** Where it was being typed, if it was not put aside. */
  openIn?: "page" | "palette";
}

/** What an action did, and the change by which to undo it. */
export interface Outcome {
  message: string;
  change?: string | null;
}

/** What the Memory page can ask of the extension: the params and the result of each request. */
export interface Requests {
  ready: [undefined, undefined];
  browse: [{ list: List; limit: number } & Record<string, unknown>, Methods["browse"]];
  read: [{ session: string; offset: number; limit: number }, Methods["recall"]];
  find: [{ session: string; quote: string }, number | undefined];
  index: [string, Preview];
  why: [string | undefined, Receipts];
  act: [Act, Outcome | undefined];
  write: [Writing, Outcome];
  keep: [{ name: string; draft?: Draft }, undefined];
  undo: [string, Outcome];
  allow: [string, undefined];
  open: [{ path: string; line: number | null }, undefined];
  command: [string, undefined];
}

export type Asked = {
  [N in keyof Requests]: { id: number; cwd?: string; name: N; params: Requests[N][0] };
}[keyof Requests];

/** `wipes` counts the erases and purges, after which nothing that was shown may stay. */
export interface PageState {
  project?: Project;
  hasSeveral: boolean;
  drafts: Draft[];
  wipes: number;
  /** Why this editor's chats get no index, if they do not. */
  hooks?: string;
}

export interface Showing {
  tab: Tab;
  search?: boolean;
}

/** The answer to the request with that `id`, or news. */
export interface ToPage {
  id?: number;
  result?: unknown;
  error?: string;
  code?: string;
  state?: PageState;
  showing?: Showing;
  work?: Work | null;
  outcome?: Outcome;
}

export interface PanelState {
  all: Project[];
  current?: Project;
  work?: Work;
  failure?: string;
  hooks?: string;
  hasModels: boolean;
}

export interface Question {
  project: string;
  plan: Plan;
}
