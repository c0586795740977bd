"""What an erase has left: in files of the memory folder that are not ours to change, and out of its reach."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from notewell import limits
from notewell.errors import NotewellError
from notewell.exchange.links import kilo, linking
from notewell.notes.format.markdown import Document
from notewell.notes.format.model import RULES, TEMPLATES, Note
from notewell.notes.privacy.erased import Traces
from notewell.notes.project.opening import Project
from notewell.notes.project.view import View
from notewell.notes.store import ledger
from notewell.notes.store.files import read_bytes, read_text
from notewell.notes.store.home import decode
from notewell.notes.store.scrubbing import Scrub

# These were gone through note by note, or hold no text.
_DONE = re.compile(
    r"journal\.jsonl|MEMORY\.md|(?:notewell|state|manifest)\.json|topics/[^./][^/]*\.md|\.internal/.*\.db.*"
    r"|\.internal/(?:record|sync)/.*"
)


def copies(folders: Iterable[Path], scrub: Scrub) -> list[str]:
    """An editor's backup, a sync tool's copy, or prose between the notes. Another note that quotes it is no copy."""
    found = []
    for folder in folders:
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            if not _DONE.fullmatch(name) and path.is_file() and _holds(path, scrub, has_notes=name in TEMPLATES):
                found.append(str(path))
    return found


def out_of_reach(view: View, chosen: list[Note], traces: Traces) -> Iterator[str]:
    if any(note.scope == "team" for note in chosen):
        yield "If the team note was committed, git's history still has it."
    for name in view.project.rules_files.find() if view.project.place else ():
        with suppress(OSError, NotewellError):
            if traces.scrub(text := read_text(linking.folder_of(view.project, RULES) / name)) != text:
                yield f"{name} shares some of its wording, and was left alone."
    if theirs := view.project.kilo or kilo.find_folder(view.project):
        yield f"Kilo's own {'digests and index were' if view.project.kilo else 'memory was'} left alone: {theirs}"
    if view.project.claude:
        yield f"Claude Code's own memory was left alone, and is served without these words: {view.project.claude}"
    if view.project.codex:
        yield f"Codex's own memory was left alone, and is served without these words: {view.project.codex}"
    if (view.project.internal / "synced.json").exists():
        yield "If it was pushed to Mem0, delete it there too."
    yield from in_the_remote(view.project)


def in_the_remote(project: Project) -> Iterator[str]:
    if not any(ledger.path_of(folder).exists() for folder in project.folders.values()):
        return
    when = (
        "With the next sync" if project.enabled and project.settings.text("sync.remote") else "Once sync is on again,"
    )
    yield (
        f"{when} it leaves the remote's branches, and each other machine as that syncs. The host may keep old "
        "snapshots, where no erase reaches. If it was a secret, change it."
    )


def _holds(path: Path, scrub: Scrub, *, has_notes: bool) -> bool:
    """A file that cannot be read may hold anything."""
    try:
        text = decode(read_bytes(path, limits.IMPORT_BYTES), "replace")
    except (OSError, NotewellError):
        return True
    text = Document(text).without_bullets() if has_notes else text.replace("\\n", " ")
    return scrub(text) != text
