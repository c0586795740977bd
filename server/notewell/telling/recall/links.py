"""How notes point at each other: links, backlinks, and links that lead nowhere."""

from __future__ import annotations

from notewell.notes.format.links import links_in
from notewell.notes.format.model import Note
from notewell.notes.project.view import View
from notewell.results import BrokenLink, Context, Found
from notewell.telling.recall import lookup, search, startup_index
from notewell.telling.recall.startup_index import note_line, wrap

_CARD_BYTES = 20_000


def get(view: View, key: str | None, scope: str | None, id: str | None) -> Found:
    view.project.require_on()
    note = lookup.resolve(view, key, scope, id)
    return _with_links(view, note)


def _with_links(view: View, note: Note) -> Found:
    linked = (each for link in links_in(note.text) for each in targets(view, link.target, note.scope))
    return Found(
        note=view.located(note),
        links=[view.located(each) for each in dict.fromkeys(linked) if each != note],
        backlinks=[view.located(each) for each in backlinks(view, note)],
        broken=broken_in(view, note),
    )


def targets(view: View, name: str, scope: str) -> list[Note]:
    """The served notes that a link in a note of this scope leads to. Its own scope is looked in first."""
    for notebook in sorted(view.notebooks.values(), key=lambda notebook: notebook.scope != scope):
        if notes := [note for note in notebook.named(name) if view.is_served(note)]:
            return notes
    return []


def backlinks(view: View, note: Note) -> list[Note]:
    return [
        other
        for other in view.notes("has_links")
        if any(note in targets(view, link.target, other.scope) for link in links_in(other.text))
        and other != note
        and view.is_served(other)
    ]


def broken_in(view: View, note: Note) -> list[str]:
    names = dict.fromkeys(link.target for link in links_in(note.text))
    return [name for name in names if not targets(view, name, note.scope)]


def all_broken(view: View) -> list[BrokenLink]:
    return [
        BrokenLink(note=view.located(note), target=name, suggestion=lookup.closest_key(view, name))
        for note in view.served("has_links")
        for name in broken_in(view, note)
    ]


def profile(view: View) -> Context:
    view.project.require_on()
    return _card({"Preferences": _preferences(view)})


def load_context(view: View, topic: str) -> Context:
    """The profile, and a note with all that links to or from it; with no `topic`, the startup index instead."""
    view.project.require_on()
    sections = {"Preferences": _preferences(view)}
    if not topic.strip():
        card, index = _card(sections), startup_index.index(view)
        return Context(text=f"{card.text}\n{index.text}", notes=card.notes + index.notes, omitted=index.omitted)
    hubs = targets(view, topic.strip(), "project") or search.nearest(view, topic, 3)
    found = [_with_links(view, hub) for hub in hubs if len(targets(view, hub.key, hub.scope)) == 1]
    sections["Asked for"] = [view.present(hub) for hub in hubs]
    sections["Linked notes"] = [note for each in found for note in each.links + each.backlinks]
    return _card(sections)


def _preferences(view: View) -> list[Note]:
    return [view.present(note) for note in view.served("kind = 'preference'")]


def _card(sections: dict[str, list[Note]]) -> Context:
    lines, shown, omitted = [], dict[str, Note](), 0
    for heading, notes in sections.items():
        lines.append(f"## {heading}" if notes else f"## {heading}: none are saved")
        room = _CARD_BYTES // len(sections)
        for note in (note for note in notes if note.mark not in shown):
            line = note_line(note, topic_length=2000)
            if len(line.encode()) > room:
                omitted += 1
                continue
            room -= len(line.encode())
            shown[note.mark] = note
            lines.append(line)
    lines += [f"{omitted} more not shown: use memory_recall."] if omitted else []
    return Context(text=wrap(lines), notes=list(shown.values()), omitted=omitted)
