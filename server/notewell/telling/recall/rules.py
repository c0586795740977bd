"""What an agent is given of the rules files unasked: at the start, and with a file that they are for."""

import re
from collections.abc import Container, Sequence
from itertools import chain, groupby, zip_longest
from typing import TYPE_CHECKING, NamedTuple

from notewell.lazy import lazy
from notewell.notes.format.ending import is_inside
from notewell.notes.format.model import RULES, Note
from notewell.notes.format.text import flattened, one_line
from notewell.notes.format.words import overlap, stems
from notewell.notes.project.view import View
from notewell.telling.recall.read_anyway import ReadAnyway

if TYPE_CHECKING:
    from notewell.notes.documents import headings
else:
    (headings,) = lazy("notes.documents", "headings")

# If what an agent lacks is no longer than this, there is no need to choose.
_SHORT_CHARACTERS = 1500
_MOST, _LONGEST = 15, 400
_EMPHASIS = stems("never always use ensure avoid nie immer keine")
_ORNAMENT = re.compile(r"\*\*|(?![❌🚫✅])[\u2600-\u27bf\U0001f300-\U0001faff]\ufe0f? ?")


class Due(NamedTuple):
    """The `notes` are worth sending, the best first. `files` has, for each that applies, all that the agent lacks.

    It has `loaded` the others by itself.
    """

    notes: list[Note]
    files: dict[str, list[Note]]
    loaded: Sequence[str] = ()


class Outline(NamedTuple):
    lines: list[str]
    notes: list[Note]


def at_start(view: View, read_anyway: ReadAnyway) -> Due:
    here = view.project.relative(view.project.caller.cwd)
    names = [name for name, file in view.rules_files.items() if file.is_always and is_inside(here, file.folder)]
    files = _lacking(view, names, read_anyway)
    return Due(_chosen(files, _SHORT_CHARACTERS), files)


def with_files(view: View, paths: Sequence[str], read_anyway: ReadAnyway, but: Sequence[str]) -> Due:
    """Of the rules files that are for these paths in particular, `but` some."""
    here = view.project.relative(view.project.caller.cwd)
    narrow = {
        name: file for name, file in view.rules_files.items() if not (file.is_always and is_inside(here, file.folder))
    }
    names = [name for name, file in narrow.items() if name not in but and any(map(file.applies_to, paths))]
    files = _lacking(view, names, read_anyway)
    return Due(_chosen(files, 2 * _SHORT_CHARACTERS), files, [name for name in names if name not in files])


def fitted(view: View, due: Due, most_bytes: int, most_lines: int, but: Container[str] = ()) -> Outline:
    """As many of the notes as fit, `but` those with some marks: in their files' order, under their headings."""
    lines, headed, taken = dict[Note, str](), set[tuple[str, str]](), 0
    titles = {name: _title(notes) for name, notes in due.files.items()}

    def heading(note: Note) -> str:
        return _plain(note.section.removeprefix(titles[note.file]).removeprefix(" › "))

    for note in (each for each in due.notes if each.mark not in but):
        # The first label names the file.
        labels = one_line("; ".join(view.present(note).labels[1:]))
        line = f"- {labels and f'({labels}) '}{_plain(flattened(_bare(note)))}"
        new = {(note.file, ""), (note.file, heading(note))} - headed
        size = len(line.encode()) + 1 + sum(len((text or file).encode()) + 12 for file, text in new)
        if taken + size > most_bytes or len(lines) + len(headed | new) >= most_lines:
            break
        lines[note], taken, headed = line, taken + size, headed | new
    found = []
    for name, notes in due.files.items():
        shown = sorted((note for note in notes if note in lines), key=lambda note: bool(heading(note)))
        found += [f"## From {one_line(name, 200)}"] * bool(shown)
        for text, some in groupby(shown, heading):
            # A part of a list must not read as all of it.
            is_whole = all(note in lines or note.mark in but for note in notes if heading(note) == text)
            found += [*[f"{text}{'' if is_whole else ' (in part)'}:"] * bool(text), *(lines[note] for note in some)]
    partly = [name for name, notes in due.files.items() if any(n not in lines and n.mark not in but for n in notes)]
    return Outline([*found, *pointer_to(partly)], [*lines])


def pointer_to(files: Sequence[str]) -> list[str]:
    names = one_line(", ".join(files), 500)
    return [
        f"These rules files apply, and you were given only a part. Read them before you change anything: {names}"
    ] * bool(files)


def _title(notes: Sequence[Note]) -> str:
    """The heading that a whole file stands under, unless it says what the file is for or against."""
    firsts = {note.section.partition(" › ")[0] for note in notes}
    title = firsts.pop() if len(firsts) == 1 else ""
    return "" if title.startswith("In `") or headings.changes_meaning(title) else title


def _lacking(view: View, names: Sequence[str], read_anyway: ReadAnyway) -> dict[str, list[Note]]:
    found = {}
    for name in (each for each in names if not read_anyway.has_whole(each)):
        notes = view.notebooks[RULES].select("file = ? COLLATE NOCASE ORDER BY row", name)
        found[name] = [note for note in notes if note not in read_anyway and view.is_served(note)]
    return {name: notes for name, notes in found.items() if notes}


def _chosen(files: dict[str, list[Note]], most: int) -> list[Note]:
    """Bans, and then orders; each file in turn, so that a long one starves no other. None says what another has.

    The rest is left to the code and to search, unless all there is has at `most` so many characters.
    """
    is_short = sum(len(_bare(note)) for notes in files.values() for note in notes) <= most
    weights = {note: _firmness(note) for notes in files.values() for note in notes}
    tiers = ([[n for n in notes if weights[n] == weight] for notes in files.values()] for weight in (2, 1, 0))
    ranked = [note for tier in tiers for note in chain.from_iterable(zip_longest(*tier)) if note]
    if is_short:
        return [note for note in ranked if note.kind not in ("path", "question")]
    chosen: dict[Note, frozenset[str]] = {}
    for note in (each for each in ranked if weights[each]):
        words = stems(_bare(note)) - _EMPHASIS
        if len(chosen) < _MOST and not any(_says_much_the_same(words, each) for each in chosen.values()):
            chosen[note] = words
    return [*chosen]


def _firmness(note: Note) -> int:
    text = _bare(note)
    if len(text) > _LONGEST or note.kind == "question" or re.search(r"(?m)^\s*(?:```|\|)", text):
        return 0
    return headings.firmness(note.section.rpartition(" › ")[2], text)


def _says_much_the_same(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    return len(ours & theirs) >= 2 and overlap(ours, theirs) >= 1 / 3


def _bare(note: Note) -> str:
    """A ban under a heading such as "Never" names that at its end, and stands as well without."""
    text = note.statement.removeprefix(note.section).lstrip(": \n")
    return re.sub(r' \(under "[^"]*"\)$', "", text)


def _plain(text: str) -> str:
    """Without emphasis and emoji, which cost tokens. One that says no stays."""
    parts = re.split("(`[^`]*`)", one_line(text))
    return "".join(each if n % 2 else _ORNAMENT.sub("", each) for n, each in enumerate(parts)).strip()
