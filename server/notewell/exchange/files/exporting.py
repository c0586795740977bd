"""Writing all of a project's memory out, as one file or as a vault."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from notewell.errors import NotewellError
from notewell.exchange.files import jsonl, vault
from notewell.notes.format.model import SCOPES, Note
from notewell.notes.project.view import View
from notewell.notes.store.files import make_folder, write_files, write_text
from notewell.results import Exported
from notewell.telling.recall import links


def export(view: View, path: Path, scope: str | None, force: bool) -> Exported:
    notes = [
        replace(notebook.with_front(note), retired=view.is_retired(note))
        for notebook in view.notebooks_in(scope)
        if notebook.scope in SCOPES
        for note in sorted(notebook.select(), key=lambda note: (note.file, notebook.line_of(note)))
    ]
    digests = view.digests.newest_first() if scope in (None, view.project.scope) else []
    if Path(os.path.realpath(path)).is_relative_to(view.project.runtime.home):
        raise NotewellError(f"{path} is inside Notewell's own folder. Export to another place.", "invalid")
    if jsonl.is_jsonl(path):
        if path.exists() and path.stat().st_size and not force:
            raise NotewellError(f"{path} exists. Name another file, or add --force to replace it.", "exists")
        make_folder(path.parent)
        write_text(path, jsonl.dump(notes, digests))
        return Exported(format="jsonl", path=str(path), notes=len(notes), digests=len(digests))
    if path.is_file() or path.suffix.lower() in (".json", ".md", ".yaml", ".csv", ".zip"):
        raise NotewellError("An export is a .jsonl file or a folder. Name one of those.", "invalid")
    if path.exists() and any(not each.name.startswith(".") for each in path.iterdir()) and not force:
        raise NotewellError(f"{path} is not empty. Name a new folder, or add --force to write into it.", "exists")
    marks = {note.mark for note in notes}

    def follow(name: str, scope: str) -> Note | None:
        return next((note for note in links.targets(view, name, scope) if note.mark in marks), None)

    files = {vault.MARK: "", **vault.files_of(notes, digests, follow)}
    for folder in {(path / name).parent for name in files}:
        make_folder(folder)
    # What an earlier export wrote for a note that has gone since goes too.
    earlier = [each for each in path.glob("*/*.md") if vault.is_exported(each)] if (path / vault.MARK).exists() else []
    contents = {**dict.fromkeys(earlier), **{path / name: text.encode() for name, text in files.items()}}
    write_files(contents.items(), durable=False)
    return Exported(format="vault", path=str(path), notes=len(notes), digests=len(digests))
