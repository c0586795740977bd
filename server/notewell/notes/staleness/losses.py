"""Something that a note names and that has gone from a worktree: why that is said, and how the note would follow."""

import re
from typing import NamedTuple

from notewell.notes.format.keys import sha1
from notewell.notes.format.model import Name, Note
from notewell.notes.staleness import names
from notewell.notes.staleness.cites import replace_path

_GONE = {
    names.COMMAND: "is no longer defined",
    names.DEPENDENCY: "is no longer a dependency",
    names.PATH: "is gone",
    names.CITE: "is gone",
}


class Loss(NamedTuple):
    name: Name
    new_name: str | None

    @property
    def is_path(self) -> bool:
        return self.name.kind in (names.PATH, names.CITE)

    @property
    def reason(self) -> str:
        file, _, task = self.name.text.partition("#")
        if self.name.kind == names.CITE and task:
            return f"{file} has no {'script' if file.endswith('.json') else 'target'} {task} now"
        if self.new_name:
            return f"{self.name.text} {'moved to' if self.is_path else 'is now'} {self.new_name}"
        return f"{self.name.text} {_GONE.get(self.name.kind, 'is no longer in the code')}"

    def mended(self, text: str) -> str:
        """With the new name, if there is one."""
        (kind, old), new = self
        if not new:
            return text
        if kind == names.PATH:
            return replace_path(text.replace(f"`/{old}", f"`{old}"), old, new)
        if kind == names.CITE:
            # A note saved in a subfolder names only the end of the path.
            parts = old.split("/")
            options = (replace_path(text, "/".join(parts[number:]), new) for number in range(len(parts)))
            return next((each for each in options if each != text), text)
        # `npm build` also stands for `pnpm build` and `yarn build`, so only the last word is replaced.
        return re.sub(rf"(?<![\w-]){re.escape(old.rpartition(' ')[2])}(?![\w-])", new.rpartition(" ")[2], text)

    def mark(self, note: Note) -> str:
        """How notewell.json says that the note is right all the same."""
        return sha1(f"{note.mark} {self.name.text}", 12)


def with_new_names(text: str, losses: list[Loss]) -> str:
    """A longer path comes first, as a folder's new name would hide the files in it."""
    for loss in sorted(losses, key=lambda each: (each.name.kind == names.CITE, -len(each.name.text))):
        text = loss.mended(text)
    return text
