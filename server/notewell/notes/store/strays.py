"""The memory folders that a repository's worktrees had for themselves. Hooks import this, so it stays light."""

from __future__ import annotations

import os

from notewell.notes.store.home import (
    as_known,
    folder_at,
    is_enabled,
    is_former,
    known_paths,
    project_folder,
    read_links,
    read_object,
)
from notewell.notes.store.identity import Place


def find_strays(home: str, place: Place) -> dict[str, str]:
    """Each such folder that has not joined the shared one yet, with the path that it was made for."""
    place = as_known(home, place)
    if not (place.formers or place.lost_worktrees()):
        return {}
    shared, links, found = folder_at(home, place.canonical), read_links(home), dict[str, str]()
    for path in dict.fromkeys([*known_paths(home), *place.formers]):
        if is_former(path, place) and (folder := folder_at(home, path)) != shared and os.path.isdir(folder):
            manifest = os.path.join(folder, "manifest.json")
            # A link may lead to the folder of another worktree, or of another project.
            if path not in links or read_object(manifest, "Mend it, or delete it.").get("canonical") == path:
                found[folder] = path
    return found


def is_on_anywhere(home: str, place: Place) -> bool:
    """Whether memory is on, or will be once the next call has brought the worktrees' folders together."""
    return is_enabled(project_folder(home, place)) or any(map(is_enabled, find_strays(home, place)))
