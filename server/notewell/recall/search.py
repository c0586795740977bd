"""Reading memory: recall in its four modes, single notes, similar notes and the startup index."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, filterfalse, islice

from notewell import limits
from notewell.errors import NotewellError
from notewell.index.corpus import Hit
from notewell.notes.digest import is_trivial
from notewell.notes.model import KINDS, SCOPES, Digest, Note
from notewell.notes.text import one_line
from notewell.notes.words import overlap, stems
from notewell.project.opening import Project
from notewell.recall import meaning
from notewell.recall.startup_index import Index, build_index
from notewell.results import Context, Recalled

MODES = ("search", "typed", "digest", "catalog")
# This many of the best hits are looked at closely, and may change places.
_RERANKED = 20
_SIMILAR = 0.62
# Two texts are compared by this many characters at their start.
COMPARED = 2000
_DIGEST_WEIGHT = 0.9
# Hits are counted this far past the page. In a large store, nearly everything is faintly related.
_COUNTED = 100


@dataclass(frozen=True, slots=True)
class Filter:
    kind: str | None = None
    scope: str | None = None
    tags: Sequence[str] = ()
    session: str | None = None

    def check(self, project: Project) -> None:
        check_kind(self.kind)
        if self.scope:
            project.notebook(self.scope)

    def admits(self, project: Project, note: Note) -> bool:
        if self.kind not in (None, note.kind) or self.scope not in (None, note.scope):
            return False
        if self.session not in (None, note.session):
            return False
        have = project.notebooks[note.scope].tags(note) if self.tags else ()
        wanted = (tag.lstrip("#").casefold() for tag in self.tags)
        return all(any(f"{each}/".startswith(f"{tag}/") for each in have) for tag in wanted)

    def admits_digest(self, digest: Digest) -> bool:
        return (
            not (self.kind or self.tags) and self.scope in (None, "project") and self.session in (None, digest.session)
        )


def recall(project: Project, query: str, mode: str, limit: int | None, offset: int, only: Filter) -> Recalled:
    project.require_on()
    if mode not in MODES:
        raise NotewellError(f"The mode must be one of {', '.join(MODES)}.", "invalid")
    if offset < 0 or (limit is not None and limit < 1):
        raise NotewellError("The limit must be 1 or more, and the offset 0 or more.", "invalid")
    if len(query) > limits.QUERY_CHARACTERS:
        raise NotewellError(f"The query is over {limits.QUERY_CHARACTERS:,} characters. Shorten it.", "too_large")
    only.check(project)
    query = one_line(query)
    end = offset + (limit or (50 if mode == "catalog" else 5))
    if query and mode != "catalog":
        found = _searched(project, query, mode, only, end + _COUNTED)
    else:
        found = _listed(project, query, mode, only)
    page = found[offset:end]
    return Recalled(
        notes=[scored(project, item, score) for item, score in page if isinstance(item, Note)],
        digests=[item for item, _ in page if isinstance(item, Digest)],
        omitted=max(len(found) - offset - len(page), 0),
        counts=count_scopes(project, project.served()) if mode == "catalog" else {},
    )


def show(project: Project) -> Recalled:
    served = project.served()
    order = {kind: number for number, kind in enumerate(KINDS)}
    notes = [project.located(note) for note in sorted(served, key=lambda note: order[note.kind])]
    return Recalled(notes=notes, digests=project.folder.digests.newest_first(), counts=count_scopes(project, served))


def resolve(project: Project, key: str, scope: str | None = None) -> Note:
    """The note that a key stands for, in the highest scope that has it."""
    for notebook in [project.notebook(scope)] if scope else project.notebooks.values():
        notes = [note for note in notebook.under(key) if not note.pending and not project.is_retired(note)]
        if len(notes) > 1:
            raise ambiguous(notes)
        if notes:
            return notes[0]
    raise NotewellError(f"No note has that key. {did_you_mean(project, key)}", "not_found")


def ambiguous(notes: Sequence[Note]) -> NotewellError:
    listed = "; ".join(f'{note.file}: "{one_line(note.text, 80)}"' for note in notes[:10])
    return NotewellError(
        f"{len(notes)} notes have the key {notes[0].key} ({listed}). "
        "Rename one with `notewell edit`, or forget it by its whole text.",
        "ambiguous",
    )


def did_you_mean(project: Project, key: str) -> str:
    guess = closest_key(project, key)
    return f"Did you mean {guess}?" if guess else "`notewell show` lists the keys."


def closest_key(project: Project, key: str) -> str | None:
    from rapidfuzz import fuzz, process

    keys = [note.key for note in project.notes() if not note.pending]
    guess = process.extractOne(key[:200].lower(), keys, scorer=fuzz.ratio, score_cutoff=70)
    return guess[0] if guess else None


def check_kind(kind: str | None) -> None:
    if kind is not None and kind not in KINDS:
        raise NotewellError(f"The kind must be one of {', '.join(KINDS)}.", "invalid")


def count_scopes(project: Project, notes: Sequence[Note]) -> dict[str, int]:
    counts = Counter(note.scope for note in notes)
    return {scope: counts[scope] for scope in project.notebooks}


def hits(project: Project, query: str, *, forgiving: bool = True) -> Iterator[Hit[Note]]:
    """The served notes that match, best first."""
    meaning.prefetch(project, query)
    embedder = meaning.ready_embedder(project)
    searches = [
        meaning.notes_corpus(project, notebook).search(query, embedder, forgiving=forgiving)
        for notebook in project.notebooks.values()
    ]
    return (hit for hit in heapq.merge(*searches, key=lambda hit: -hit.score) if project.is_served(hit.item))


def reranked(project: Project, best: Sequence[Hit[Note]]) -> list[Hit[Note]]:
    """Doubtful notes sink, and a correction rises above the notes that it resembles."""
    ranked = [Hit(hit.item, hit.score * _trust(project, hit.item), hit.is_clear) for hit in best]
    for number, hit in enumerate(ranked):
        if hit.item.kind == "correction" and not project.missing(hit.item):
            words = stems(hit.item.text[:COMPARED])
            above = [
                other for other in ranked if other.score > hit.score and _is_corrected(other.item, hit.item, words)
            ]
            if above:
                top = max(above, key=lambda other: other.score)
                ranked[number] = Hit(hit.item, top.score + 1e-4, hit.is_clear or top.is_clear)
    return sorted(ranked, key=lambda hit: -hit.score)


def neighbours(project: Project, note: Note) -> list[Hit[Note]]:
    """The other served notes that a note's text finds first."""
    found = hits(project, note.text[:COMPARED], forgiving=False)
    return list(islice((hit for hit in found if (hit.item.scope, hit.item.id) != (note.scope, note.id)), 12))


def similar(project: Project, text: str, best: Sequence[Hit[Note]]) -> list[Note]:
    """Up to three of a text's neighbours that are about the same thing."""
    words = stems(text[:COMPARED])
    is_hybrid = meaning.ready_embedder(project) is not None
    close = (
        hit for hit in best if (hit.score >= _SIMILAR if is_hybrid else hit.is_clear) or _resembles(words, hit.item)
    )
    return [hit.item for hit in islice(close, 3)]


def nearest(project: Project, text: str, count: int) -> list[Note]:
    return [hit.item for hit in islice(hits(project, text[:COMPARED], forgiving=False), count)]


def index(project: Project) -> Context:
    project.require_on()
    built = startup_index(project)
    return Context(text=built.text, notes=built.notes, omitted=len(built.left_out))


def startup_index(project: Project, *, own_scope: bool = False) -> Index:
    notes = [note for note in project.served() if not own_scope or note.scope == project.folder.scope]
    digests = [each for each in project.folder.digests.newest_first() if each.session != project.caller.session]
    last = next(chain(filterfalse(is_trivial, digests), digests), None)
    return build_index(notes, last, project.present, _hint(project))


def _hint(project: Project) -> str:
    unread = [name for notebook in project.notebooks.values() for name in notebook.unreadable()]
    hints = [f"{one_line(name, 80)} could not be read, so notes may be missing or outdated." for name in unread[:1]]
    # Nothing reads the answers of an agent that has only the tools.
    if project.auto and project.folder.scope == "project" and not project.caller.source.startswith("tool"):
        marker = project.settings.text("capture.marker")
        hints.append(f"To keep a lasting fact that you found out, start a line of your answer with `{marker}`.")
    return " ".join(hints)


def _searched(
    project: Project, query: str, mode: str, only: Filter, most: int
) -> Sequence[tuple[Note | Digest, float | None]]:
    found: list[tuple[Note | Digest, float]] = []
    if mode != "digest":
        notes = list(islice((hit for hit in hits(project, query) if only.admits(project, hit.item)), most))
        found += [(hit.item, hit.score) for hit in reranked(project, notes[:_RERANKED]) + notes[_RERANKED:]]
    if mode != "typed" and project.folder.digests.by_path:
        matching = meaning.digest_corpus(project).search(query, meaning.ready_embedder(project))
        found += [(hit.item, hit.score * _DIGEST_WEIGHT) for hit in matching if only.admits_digest(hit.item)]
    return sorted(found, key=lambda pair: -pair[1])


def _listed(project: Project, part: str, mode: str, only: Filter) -> Sequence[tuple[Note | Digest, float | None]]:
    part = part.casefold()
    notes = project.served() if mode != "digest" else []
    digests = project.folder.digests.newest_first() if mode != "typed" else []
    items: list[Note | Digest] = [
        *(each for each in notes if only.admits(project, each) and part in f"{each.key} {each.text}".casefold()),
        *(each for each in digests if only.admits_digest(each) and part in f"{each.topic} {each.summary}".casefold()),
    ]
    return [(item, None) for item in items]


def _trust(project: Project, note: Note) -> float:
    doubt = (0.7 if project.missing(note) else 1.0) * (0.9 if project.is_unmerged(note) else 1.0)
    return doubt * 0.98 ** SCOPES.index(note.scope)


def _is_corrected(note: Note, correction: Note, words: frozenset[str]) -> bool:
    if SCOPES.index(correction.scope) > SCOPES.index(note.scope):
        return False
    return (note.kind != "correction" or note.updated < correction.updated) and _resembles(words, note)


def _resembles(words: frozenset[str], note: Note) -> bool:
    other = stems(note.text[:COMPARED])
    return overlap(words, other) >= 0.5 or (overlap(words, other) >= 0.34 and len(words & other) >= 3)


def scored(project: Project, note: Note, score: float | None) -> Note:
    return replace(project.present(note), score=None if score is None else round(score, 4))
