"""How far a memory folder's last sync came. It is small, so that a sync with nothing to do reads no more than this."""

from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path

from notewell.errors import Message, NotewellError, remedy
from notewell.notes.store import ledger
from notewell.notes.store.files import write_json
from notewell.notes.store.home import read_object

HELD, REDACTED = "held", "redacted"
HELD_BACK = Message(
    "A note from another machine seems to hold a secret, so it was left out.",
    remedy("If you allowed that value there, run {} here too.", "allow VALUE"),
)


@dataclass
class Standing:
    remote: str = ""
    machine: str = field(default_factory=lambda: ledger.new_tag()[:12])
    shelf: str = ""
    # Its branches on the shelves that it had before its repository's origin changed, until they are deleted.
    left: list[str] = field(default_factory=list)
    # The last commits that this machine has sent, or tried to. Any other on its branch is from a copy of its folder.
    sent: list[str] = field(default_factory=list)
    pushes: int = 0
    # By branch, the commit that was merged, and then how many erases it knew of, or that a note is held or redacted.
    merged: dict[str, str] = field(default_factory=dict)
    # A hash of the files' stamps when the last snapshot was made, and one of the filter's settings.
    files: str = ""
    filter: str = ""
    # The stamps again, as they were when a sync failed.
    tried: str = ""
    succeeded: str = ""
    error: str = ""

    @property
    def holds_back(self) -> bool:
        return any(each.endswith(HELD) for each in self.merged.values())


def read(memory: Path, remote: str) -> Standing:
    with suppress(NotewellError, TypeError, OSError):
        found, blank = Standing(**read_object(str(_path(memory)), "")), Standing()
        if all(type(getattr(found, each.name)) is type(getattr(blank, each.name)) for each in fields(Standing)):
            return found if found.remote == remote else Standing(remote, found.machine, found.shelf, [], found.sent)
    return Standing(remote)


def write(memory: Path, standing: Standing) -> None:
    # The memory folder is never made, so that a late sync brings none back after a purge.
    for folder in (ledger.folder_of(memory).parent, ledger.folder_of(memory)):
        folder.mkdir(0o700, exist_ok=True)
    write_json(_path(memory), vars(standing), durable=False)


def _path(memory: Path) -> Path:
    return ledger.folder_of(memory) / "standing.json"
