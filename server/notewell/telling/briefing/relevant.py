"""The notes that an agent needs at the moment of a prompt or a tool call, the most pressing first."""

import re
from collections.abc import Iterator, Sequence

from notewell.notes.format.ending import is_inside
from notewell.notes.format.globs import covers
from notewell.notes.format.model import BUT_RULES, RULES, Note
from notewell.notes.format.words import query_terms
from notewell.notes.index.corpus import Hit
from notewell.notes.index.keywords import FOR_PROMPT
from notewell.notes.project.view import View
from notewell.notes.staleness.cites import mentions
from notewell.sessions.record.errors import telling_lines
from notewell.telling.recall import search

_RULES = "kind IN ('constraint', 'correction')"
_MOST_FOR_AN_ERROR, _MOST_WORDS = 2, 200
_PROMPT_CHARACTERS = 2000
# What was imported is mostly general advice, which is a little like every prompt.
_LEAD, _IMPORTED_LEAD = 0.165, 0.37
# A reply is about what was said before it, which the search does not see. So only a strong match counts.
_REPLY = re.compile(r"(?i)\W*(?:yes|yeah|yep|no|nope|ok(?:ay)?|k|hm+|um+|well|but|so|and|great|cool|awesome|thanks)\b")
_SCORE_FOR_A_REPLY = 0.55
# A shorter name of a project is likely to be an ordinary word too.
_SHORTEST_NAME = 8
# A prompt of these words alone steers the conversation, and is about nothing that a note could be about.
_STEERING = """yes ok okay sure thanks thank great good fine looks right wrong go ahead continue proceed carry keep
    going try retry undo redo revert last previous next first other one change changes edit step stop wait never
    mind fix explain simply now done work works"""


def on_prompt(view: View, prompt: str) -> list[Note]:
    if {*query_terms(prompt[:200])} <= {*_STEERING.split()}:
        return []
    # In a long prompt, the request is at one end of whatever was pasted.
    half = _PROMPT_CHARACTERS // 2
    query = prompt if len(prompt) <= _PROMPT_CHARACTERS else f"{prompt[:half]} {prompt[-half:]}"
    # The project's name is in many prompts and notes, and says nothing about either.
    if len(view.project.name) >= _SHORTEST_NAME:
        name = r"\W?".join(re.findall(r"[A-Z]?[^\W_A-Z]+|[A-Z]+", view.project.name))
        query = re.sub(rf"(?i)(?<![\w/.-]){name}(?![\w/-]|\.\w)", "", query)
    best = filter(_stands_out, search.reranked(view, search.hits(view, query, 10, FOR_PROMPT)))
    least = _SCORE_FOR_A_REPLY if _REPLY.match(prompt) else 0
    return [search.as_found(view, hit, query) for hit in best if hit.lead is None or hit.score >= least]


def on_files(view: View, paths: Sequence[str]) -> list[Note]:
    """A rule counts for all that its folder or pattern covers, and any other note for the file that it names.

    One that has a `when` comes up only as that says.
    """
    words = sorted({word for path in paths for word in path.split("/") if word})[:_MOST_WORDS]
    names = [word for word in words if any(f"/{path}".endswith(f"/{word}") for path in paths)]

    def holding(condition: str, some: list[str]) -> Iterator[Note]:
        any_of = " OR ".join(["instr(text, ?)"] * len(some))
        return view.served(f"{condition} AND ({any_of}) AND NOT instr(text, '[when: ')", *some, scopes=BUT_RULES)

    rules = [note for note in (holding(_RULES, [*words, "*"]) if words else ()) if _names(note, paths)]
    others = [note for note in (holding(f"NOT {_RULES}", names) if names else ()) if _names(note, paths, by_name=True)]
    rules.sort(key=lambda note: not _names(note, paths, by_name=True))
    return rules + others


def _names(note: Note, files: Sequence[str], *, by_name: bool = False) -> bool:
    """Whether it names one of these, or unless it must be `by_name`, their folder or a pattern for them."""
    named = [] if note.when else [path.rstrip("/") for path in mentions(note.statement).paths]
    pairs = ((path, file) for path in named for file in files if is_inside(file, note.folder))
    if by_name:
        return any(f"/{file}".endswith(f"/{path}") for path, file in pairs)
    return any(covers(f"**/{path}", file) if "*" in path else f"/{path}/" in f"/{file}/" for path, file in pairs)


def _stands_out(hit: Hit[Note]) -> bool:
    least = _IMPORTED_LEAD if _is_general(hit.item) else _LEAD
    return hit.is_clear and (hit.lead is None or hit.lead >= least)


def _explains(hit: Hit[Note]) -> bool:
    return _stands_out(hit) or (hit.is_clear and not _is_general(hit.item))


def _is_general(note: Note) -> bool:
    return note.scope == RULES or note.source.startswith("import")


def on_error(view: View, output: str) -> list[Note]:
    """It searches for the lines that say what went wrong."""
    if not (query := " ".join(telling_lines(output))):
        return []
    best = search.reranked(view, search.hits(view, query, 10, FOR_PROMPT))
    return [search.as_found(view, hit, query) for hit in best if _explains(hit)][:_MOST_FOR_AN_ERROR]
