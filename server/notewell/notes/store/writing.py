"""Writing edits into the files of a scope: all of them or none, and no line but their own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from notewell.errors import NotewellError
from notewell.notes.format.keys import file_stem, normal_key, numbered, sha1
from notewell.notes.format.markdown import Document, Entry
from notewell.notes.format.model import INBOX, KINDS, Edit, Note, kind_of
from notewell.notes.format.text import needs_topic
from notewell.notes.format.topic import parse_topic
from notewell.notes.store.files import TextFile, make_folder, stamp_of, write_files
from notewell.notes.store.layout import Layout
from notewell.notes.store.reading import document_of, entries_of, front_of


class Draft:
    """The files as they will be after some edits. `edits` has the file and section that each new note got.

    Call `write`, put the edits on record, and then call `delete_topics`: a topic's front matter is in no other place.
    """

    def __init__(self, layout: Layout, edits: Sequence[Edit]) -> None:
        if edits:
            layout.require_writable(edits[0].note.file)
        self._layout = layout
        self._files: dict[str, TextFile] = {}
        self._documents: dict[str, Document] = {}
        self._contents: dict[str, bytes] = {}
        self._emptied_topics: list[str] = []
        # The bullets are found first, as one that an edit adds may read just like one that is to go.
        bullets = self._bullets_of([edit.before for edit in edits if edit.before])
        self.edits = [self._apply(edit, bullets.pop(edit.before, []) if edit.before else []) for edit in edits]
        # With these, another draft can make the same files.
        self.edits_with_fronts = [
            Edit(placed.before, placed.after and replace(placed.after, front=edit.note.front))
            for edit, placed in zip(edits, self.edits, strict=True)
        ]
        for name, document in self._documents.items():
            if not document.reads_back():
                raise NotewellError(
                    f"That would change how other notes in {layout.path(name)} are read, so nothing was saved. "
                    "Close any open `<!--` there, and indent its bullets alike.",
                    "invalid",
                )
            self._contents[name] = self._files[name].encode(str(document))
        # Files that gain a note go first, so a crash half way leaves a copy too many, never too few.
        gaining = {edit.after.file for edit in self.edits if edit.after}
        self._contents = dict(sorted(self._contents.items(), key=lambda item: item[0] not in gaining))

    def write(self) -> None:
        mode, folder_mode = (0o644, 0o755) if self._layout.is_team else (0o600, 0o700)
        for folder in {file.path.parent for file in self._files.values()}:
            make_folder(folder, folder_mode)
        contents = [(self._files[name].path, data) for name, data in self._contents.items()]
        write_files(contents, check=self._check_unchanged, mode=mode)

    def delete_topics(self) -> None:
        write_files((self._files[name].path, None) for name in self._emptied_topics)

    def _apply(self, edit: Edit, entries: list[Entry]) -> Edit:
        before = edit.before
        after = edit.after and self._placed(edit.after, before)
        stays = before and after and (before.file, before.section) == (after.file, after.section)
        if after and after.file not in self._layout.sources:
            self._put_topic(after)
            after = replace(after, front="")
        elif after and not stays:
            self._document(after.file).add(after.section, after.key, after.text)
        if before and before.file in self._layout.sources:
            if not entries:
                raise self._busy(before.file)
            if after and stays:
                self._document(after.file).replace(entries.pop(0), after.key, after.text)
            for entry in entries:
                self._document(before.file).remove(entry)
        elif before and not stays:
            self._file(before.file)
            self._emptied_topics.append(before.file)
            before = replace(before, front=front_of(self._layout, before))
        return Edit(before, after)

    def _placed(self, note: Note, old: Note | None) -> Note:
        note = replace(note, scope=self._layout.scope, tags=(), description=None, merge_conflict=False)
        if old and old.file not in self._layout.sources:
            # A topic stays one, so that the fields which the user added to it stay too.
            return replace(note, file=old.file, section="")
        if self._layout.is_team or note.front or needs_topic(note.text):
            stem = numbered(file_stem(note.key), self._topic_stems)
            if self._layout.is_team:
                # Two branches may give one key to two notes, and their files must still merge.
                stem = numbered(f"{stem}-{sha1(note.text, 6)}", self._topic_stems)
            self._topic_stems.add(stem.lower())
            return replace(note, file=f"{self._layout.topic_prefix}{stem}.md", section="")
        file, section = KINDS[note.kind]
        file = INBOX if note.pending else file
        model = old or note
        if model.file == file and kind_of(file, model.section) == note.kind and (old or model.section):
            section = model.section
        return replace(note, file=file, section=section)

    @cached_property
    def _topic_stems(self) -> set[str]:
        """In lower case, as some file systems ignore case."""
        topics = (name for name in self._layout.stamps() if name not in self._layout.sources)
        return {name.rpartition("/")[2][:-3].lower() for name in topics}

    def _bullets_of(self, notes: list[Note]) -> dict[Note, list[Entry]]:
        """No bullet counts for two notes."""
        found: dict[Note, list[Entry]] = {}
        taken: set[Entry] = set()
        for name in {note.file for note in notes} & {*self._layout.sources}:
            entries, here = self._document(name).entries(), [note for note in notes if note.file == name]
            by_text: dict[str, list[Entry]] = {note.text: [] for note in here}
            for entry in (entry for entry in entries if entry.text in by_text):
                by_text[entry.text].append(entry)
            for note in here:
                found[note] = entries_of(note, [each for each in by_text[note.text] or entries if each not in taken])
                taken.update(found[note])
        return found

    def _file(self, name: str) -> TextFile:
        if name not in self._files:
            self._files[name] = file = TextFile(self._layout.path(name))
            if file.data == b"" and self._layout.is_being_saved(name):
                raise NotewellError(
                    f"{file.path} is empty, as if an editor were saving it, so nothing was saved. "
                    "Try again in half a minute.",
                    "busy",
                )
        return self._files[name]

    def _document(self, name: str) -> Document:
        if name not in self._documents:
            self._documents[name] = document_of(self._file(name)).copy()
        return self._documents[name]

    def _put_topic(self, note: Note) -> None:
        for path in (self._layout.folder, self._layout.path(note.file)):
            if self._layout.is_team and path.is_symlink():
                raise NotewellError(
                    f"{path} is a symbolic link, which team notes never follow. Remove it.", "unreadable"
                )
        file = self._file(note.file)
        topic = parse_topic((not note.front and file.text()) or f"---\n{note.front}---\n")
        if file.data and topic.problem:
            raise NotewellError(f"{file.path}, {topic.problem}. Mend its front matter first.", "unreadable")
        stem = note.file.rpartition("/")[2][:-3]
        fields = {"kind": note.kind, "key": None if normal_key(stem) == note.key else note.key}
        if self._layout.is_team:
            fields["cites"] = ", ".join(note.cites) or None
        if file.data and not note.front and topic.text != note.text:
            # It is shown in place of the text, and would go on saying what the old text did.
            fields["description"] = None
        if note.pending or topic.get("status") == "pending":
            fields["status"] = "pending" if note.pending else None
        self._contents[note.file] = file.encode(topic.rewritten(note.text, fields))

    def _check_unchanged(self) -> None:
        for name, file in self._files.items():
            if stamp_of(file.path) != file.stamp:
                raise self._busy(name)

    def _busy(self, name: str) -> NotewellError:
        return NotewellError(f"{self._layout.path(name)} was being edited, so nothing was saved. Try again.", "busy")
