"""Where the files of one scope are."""

import os
import re
import time
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from notewell.errors import NotewellError, remedy
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import CLAUDE, CODEX, INBOX, LINKED, RULES, TEMPLATES
from notewell.notes.store.files import Stamp, TextFile, markdown_stamps, stamp_of
from notewell.notes.store.identity import from_disk, on_disk

if TYPE_CHECKING:
    from notewell.notes.store.rules_files import RulesFile

# What Syncthing, Dropbox, Nextcloud and Seafile add to the name of a file that two machines changed.
CONFLICT_COPY = re.compile(
    r"(?i)\.sync-conflict-\d|\([^()]*(?:conflicted copy|case conflict|SFConflict)|_conflict-\d{8}"
)
# What iCloud, Google Drive and file managers add.
_NUMBERED_COPY = re.compile(r"(?i) (?:\d{1,2}|\(\d{1,2}\)|(?:- )?copy(?: \d{1,2})?)\.md$")
_EMPTY_WHILE_SAVED_SECONDS = 30


class Layout:
    """A note's `file` is the name of a source file, or the path of a topic. A team has topics alone.

    While a project is linked, its source files are in the folder `kilo`.
    """

    def __init__(self, folder: Path, scope: str, kilo: Path | None = None) -> None:
        self.folder = folder
        self.scope = scope
        self.kilo = kilo
        self.is_team = scope == "team"
        # Others write its folder. It holds topics alone, and has no journal.
        self.is_foreign = scope in ("team", *LINKED)
        self.sources = () if self.is_foreign else tuple(TEMPLATES)
        self.topic_prefix = "" if self.is_foreign else "topics/"
        # It differs between two layouts of a scope whose notes would differ.
        self.identity = str(kilo)
        # The values that are served although they look like secrets.
        self.allowed: Container[str] = ()
        self._copied_topics: list[str] = []
        self.internal = folder / ".internal"
        self.journal = folder / "journal.jsonl"

    def path(self, file: str) -> Path:
        is_shared = file in self.sources and file != INBOX
        return (self.kilo if self.kilo and is_shared else self.folder) / on_disk(file)

    def path_to_read(self, file: str) -> Path:
        """A team's files come from a repository, so a link among them counts as no file."""
        is_barred = self.is_foreign and (self.folder.is_symlink() or self.path(file).is_symlink())
        return Path(os.devnull, "none") if is_barred else self.path(file)

    def file_at(self, path: Path) -> str | None:
        """The reverse of `path`, or None if no note can be there."""
        for file in (path.name, self.topic_prefix + from_disk(path.name)):
            is_note_file = file in self.sources or (file.startswith(self.topic_prefix) and path.suffix.lower() == ".md")
            if is_note_file and path.parent.resolve() == self.path(file).parent.resolve():
                return None if self.is_team and (file.lower() == "readme.md" or path.is_symlink()) else file
        return None

    def stamps(self) -> dict[str, Stamp]:
        """Of every file that can hold notes."""
        if self.is_foreign:
            found = {} if self.folder.is_symlink() else markdown_stamps(self.folder, follow_links=False)
            return {name: stamp for name, stamp in found.items() if name.lower() != "readme.md"}
        sources = {name: stamp for name in self.sources if (stamp := stamp_of(self.path(name)))}
        topics = markdown_stamps(self.folder / "topics")
        self._copied_topics = [name for name in topics if " " in name and self._is_copy(name, topics)]
        return sources | {f"topics/{name}": stamp for name, stamp in topics.items() if name not in self._copied_topics}

    def require_writable(self, file: str) -> None:
        if self.scope in LINKED:
            whose = {RULES: "in a rules file", CLAUDE: "Claude Code's", CODEX: "Codex's"}[self.scope]
            raise NotewellError(
                f"That note is {whose}, and Notewell only reads those.",
                "read_only",
                remedy(f"Change it in {self.path(file)}, or overrule it with {{}}.", "correct --key"),
            )

    def is_being_saved(self, file: str) -> bool:
        """Many editors empty a file and then fill it, so a file that has just become empty proves nothing."""
        stamp = stamp_of(self.path(file))
        return bool(stamp and not stamp[2] and abs(time.time() - stamp[0] / 1e9) < _EMPTY_WHILE_SAVED_SECONDS)

    def stray_copies(self) -> list[Path]:
        """The copies that a sync tool has left beside the source files and the topics. Nothing reads them."""
        if self.is_foreign:
            return []
        found = [self.path(f"topics/{name}") for name in self._copied_topics]
        for folder in filter(None, (self.folder, self.kilo)):
            with suppress(OSError):
                found += [folder / name for name in sorted(os.listdir(folder)) if _is_stray(name)]
        return found

    def _is_copy(self, name: str, topics: Container[str]) -> bool:
        """A person may number files too, so it takes an original that begins with the same line or reads alike."""
        from rapidfuzz import fuzz

        original = _NUMBERED_COPY.sub(".md", name)
        if original == name or original not in topics:
            return False
        ours, theirs = ((TextFile(self.path(f"topics/{each}")).data or b"")[:2000] for each in (name, original))
        return ours.splitlines()[:1] == theirs.splitlines()[:1] or fuzz.ratio(ours, theirs) >= 70


class Reading(NamedTuple):
    """How a project reads linked files. The `rules` are all that its filter depends on."""

    project: str
    filtered: Callable[[str], str]
    rules: str


class LinkedLayout(Layout):
    """Files that others keep. Their notes are filtered as they are read.

    `tops` are the project's worktrees, for a folder that has the notes of other projects too.
    """

    def __init__(self, folder: Path, scope: str, reading: Reading, tops: Sequence[str] = ()) -> None:
        super().__init__(Path(os.path.realpath(folder)), scope)
        self.project, self.filtered, self.tops = reading.project, reading.filtered, tops
        self.identity = f"{scope}-{reading.rules}-{sha1(ascii([self.folder, tops]), 12)}"

    def file_at(self, path: Path) -> None:
        """Its files are not ours to edit."""

    def stamps(self) -> dict[str, Stamp]:
        return {name: stamp for name, stamp in super().stamps().items() if self.scope != CODEX or name == "MEMORY.md"}


class RulesLayout(LinkedLayout):
    def __init__(self, top: Path, reading: Reading, files: Mapping[str, "RulesFile"]) -> None:
        super().__init__(top, RULES, reading)
        self.files = files

    def stamps(self) -> dict[str, Stamp]:
        return {name: stamp for name in self.files if (stamp := stamp_of(f"{self.folder}/{on_disk(name)}"))}

    def path_to_read(self, file: str) -> Path:
        return self.path(file) if file in self.files else Path(os.devnull, "none")


def _is_stray(name: str) -> bool:
    # iCloud and OneDrive only add a number or the machine's name.
    is_renamed = re.fullmatch(r"(?:project|environment|corrections|inbox)[ (-].*\.md", name)
    return bool(is_renamed or CONFLICT_COPY.search(name)) and not name.startswith(("MEMORY", "."))
