"""The tables of the index. A database with other tables, or of another `_RULES`, is built again."""

import zlib

# Raise this when the same files would give other rows: a change to keys or search terms.
_RULES = 5
# Raise this when note files are parsed otherwise. They are then read again, and what is known of their notes stays.
READING = 1
CORPORA = ("notes", "digests", "trash")
# BM25 gives no weight to a word that half the rows hold, which in a store of two notes is every word.
# Blank rows of a usual length keep small stores from collapsing like that.
PADDING_ROWS, _PADDING = 30, "\ue000 " * 16

_TOKENIZER = """tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'\""""
_KEYWORDS = """
CREATE VIRTUAL TABLE {corpus}_keywords USING fts5(body, content='', {tokenizer});
INSERT INTO {corpus}_keywords (rowid, body) VALUES {padding};
"""

# A condition on the table `journaled`.
QUOTES = """is_live AND instr(record, '"quote": "')"""

SCHEMA = f"""
CREATE TABLE meta (name PRIMARY KEY, value) WITHOUT ROWID;
INSERT INTO meta VALUES ('generation', hex(randomblob(8)));

-- The files that were taken in. One with a problem could not be read; one with a warning was.
CREATE TABLE files (place, name, stamp, checksum, problem, warning, PRIMARY KEY (place, name)) WITHOUT ROWID;
CREATE INDEX troubled_files ON files (place) WHERE coalesce(problem, warning) NOT NULL;

-- What can be searched. Rows only ever count up, so "all after row N" is what is still to be embedded or compared.
CREATE TABLE texts (row INTEGER PRIMARY KEY AUTOINCREMENT, corpus, text);
CREATE INDEX texts_by_corpus ON texts (corpus);
CREATE TABLE words (corpus, word, count, PRIMARY KEY (corpus, word)) WITHOUT ROWID;
CREATE TABLE vectors (row INTEGER, model, data, PRIMARY KEY (row, model));

-- `name` is the key in its normal form, and `statement` a hash of the text's letters. `rank` is 1 for the user's own
-- word, 2 for an agent's and 3 for an import. `uses` counts how often the user said it again.
CREATE TABLE notes (
    row INTEGER PRIMARY KEY, id UNIQUE, file, name, statement, kind, pending, is_long_topic, has_links, has_secret,
    updated, modified, merge_conflict, key, section, tags, cites, description, rank, uses DEFAULT 0, text);
CREATE INDEX notes_by_name ON notes (name);
CREATE INDEX notes_by_file ON notes (file COLLATE NOCASE);
CREATE INDEX notes_by_statement ON notes (statement);
CREATE INDEX notes_by_age ON notes (updated DESC, row, kind, pending, is_long_topic, name);
CREATE INDEX notes_by_worth ON notes (rank, uses DESC, updated DESC, row, kind, pending, is_long_topic, name);
CREATE INDEX corrections ON notes (name) WHERE kind = 'correction' AND NOT pending;
CREATE INDEX inbox ON notes (name) WHERE pending;
CREATE INDEX linking_notes ON notes (row) WHERE has_links;
CREATE INDEX leaking_notes ON notes (row) WHERE has_secret;

-- The notes that the journal says are there. One that left by a hand edit stays, but not live, as it may be back.
-- `displaced` is the id of another branch's note that it has overwritten, at once or by way of others of its `branch`.
CREATE TABLE journaled (id PRIMARY KEY, is_live, updated, record, branch, displaced) WITHOUT ROWID;
CREATE INDEX displacing ON journaled (branch) WHERE is_live AND displaced NOT NULL;
CREATE INDEX quoting ON journaled (updated) WHERE {QUOTES};
-- The ids of the notes on which the files and the journal differ.
CREATE TABLE unrecorded (id PRIMARY KEY) WITHOUT ROWID;

-- Where each change is in the journal, which keys it touched, and the texts that went and have not come back.
CREATE TABLE changes (rank INTEGER PRIMARY KEY, id, offset, is_explicit, origin, undoes);
CREATE INDEX changes_by_id ON changes (id);
CREATE INDEX undos ON changes (rank) WHERE undoes NOT NULL;
CREATE TABLE edits (rank INTEGER, scope, name, id_before);
CREATE INDEX edits_by_name ON edits (name);
CREATE TABLE trash (row INTEGER PRIMARY KEY, text_hash, scope, rank, number, id, name, how);
CREATE INDEX trash_by_text ON trash (text_hash);

CREATE TABLE digests (
    row INTEGER PRIMARY KEY, place, name, session, updated, is_trivial, fallback, worktree, branch, brief,
    topic, summary);
CREATE UNIQUE INDEX digests_by_file ON digests (place, name);
CREATE INDEX digests_by_session ON digests (session, updated);
CREATE INDEX digests_by_age ON digests (updated);

-- What each note names in the code, and a file that showed it. By worktree, what became of a name that has left it.
CREATE TABLE named (id, kind, name, file, PRIMARY KEY (id, kind, name)) WITHOUT ROWID;
CREATE TABLE fates (worktree, kind, name, state, file, new_name, PRIMARY KEY (worktree, kind, name)) WITHOUT ROWID;

-- Notes that reword (0), contradict (1) or may contradict (2) each other, by their ids and in both orders.
CREATE TABLE pairs (note, other, relation, PRIMARY KEY (note, other)) WITHOUT ROWID;
""" + "".join(
    _KEYWORDS.format(
        corpus=corpus,
        tokenizer=_TOKENIZER,
        padding=", ".join(f"({-row - 1}, '{_PADDING}')" for row in range(PADDING_ROWS)),
    )
    for corpus in CORPORA
)

# The index of the records. `sums` has a checksum for each turn of a session, and index/past.py says what a row is.
PAST_SCHEMA = f"""
CREATE TABLE meta (name PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE sessions (
    number INTEGER PRIMARY KEY, name UNIQUE, id, source, stamp, ended, turns, passages, sentences, model,
    sums DEFAULT '[]', seen);
CREATE INDEX sessions_by_id ON sessions (id);
CREATE INDEX sessions_by_size ON sessions (turns, passages, sentences);
CREATE INDEX sessions_by_age ON sessions (ended, model);
CREATE INDEX sessions_by_file ON sessions (name, stamp);
CREATE TABLE passages (row INTEGER PRIMARY KEY, time, text);
CREATE INDEX typed ON passages (time) WHERE row >> 7 & 7 = 0;
CREATE TABLE vectors (row INTEGER PRIMARY KEY, model, data);
CREATE TABLE sketches (session INTEGER, speaker, model, rows, signs, PRIMARY KEY (session, speaker));
CREATE VIRTUAL TABLE keywords USING fts5(body, content='', detail=none, columnsize=0, {_TOKENIZER});
"""


def version_of(schema: str) -> int:
    return zlib.crc32(f"{_RULES}{schema}".encode()) >> 1
