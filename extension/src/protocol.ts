// The daemon's methods, as far as the extension uses them. docs/protocol.md is the reference.

export interface Note {
  key: string;
  text: string;
  kind: string;
  scope: string;
  source: string;
  updated: string;
  auto: boolean;
  pending: boolean;
  stale: string | null;
  renamed: string | null;
  labels: string[];
  quote: string | null;
  path: string | null;
  line: number | null;
}

/** What a command of the view acts on: a note, or a digest with its session as the key. */
export type Target = Pick<Note, "key" | "text"> & Partial<Note>;

export interface Digest {
  session: string;
  topic: string;
  summary: string;
  updated: string;
  path: string | null;
}

export interface Status {
  enabled: boolean;
  auto: boolean;
  folder: string;
  notes: number;
  pending: number;
  search: string;
  search_state: string;
  search_detail: string | null;
  capture: { model: string | null; calls: number; cap: number; waiting: string | null; error: string | null };
  hooks: Record<string, string>;
  hints: string[];
  warnings: string[];
  /** A daemon of an earlier release does not send it. */
  found?: { label: string }[];
}

export interface Imported {
  notes: Note[];
  digests: number;
  sentences: number;
  linked: string | null;
  skipped: unknown[];
  change: string | null;
}

export interface Recalled {
  notes: Note[];
  digests: Digest[];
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
}

export interface Checked {
  stale: Note[];
  broken: { note: Note; target: string }[];
  conflicts: { note: Note; other: Note }[];
  change: string | null;
}

export interface Receipts {
  receipts: {
    why: string;
    tokens: number;
    notes: { key: string; score: number | null }[];
    omitted: number;
    left_out: string[];
  }[];
  sessions: { session: string; source: string; time: string; tokens: number }[];
}

export interface Said {
  text: string;
  ok: boolean;
  command: string | null;
}

export interface Methods {
  status: Status;
  on: Status;
  off: Status;
  auto: Status;
  rebuild: Status;
  import: Imported;
  remember: Saved;
  correct: Saved;
  allow: { added: number };
  forget: Changed & { status: string };
  undo: Changed;
  restore: Changed;
  review: Changed & { notes: Note[]; current: Note[]; reasons: Record<string, string> };
  "clear-auto": Changed;
  recall: Recalled;
  show: Recalled;
  trash: Recalled;
  inspect: { folder: string; path: string; line: number };
  edit: { folder: string; path: string; line: number };
  purge: { purged: boolean };
  config: { value: unknown; origins: Record<string, string> };
  check: Checked;
  why: Receipts;
  chat: Said;
  tool: Said;
}

/** The params of the `memory/changed` notification. */
export interface Change {
  folder: string;
  action: string;
  change?: string;
  source?: string;
  /** The automatic notes that it saved, apart from those that await review. */
  saved?: string[];
}

/** The params of the daemon's `memory/complete` request. */
export interface Completion {
  model: string;
  instructions: string;
  input: string;
}
