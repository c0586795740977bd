"""How notes point at each other: links, backlinks, and links that lead nowhere."""

from __future__ import annotations

from notewell.notes.links import links_in
from notewell.notes.model import Note
from notewell.project.opening import Project
from notewell.recall import search
from notewell.recall.startup_index import note_line, wrap
from notewell.results import BrokenLink, Context, Found

_CARD_BYTES = 20_000


def get(project: Project, key: str, scope: str | None) -> Found:
    project.require_on()
    note = search.resolve(project, key, scope)
    linked = (each for link in links_in(note.text) for each in targets(project, link.target, note.scope))
    return Found(
        note=project.located(note),
        links=[project.located(each) for each in dict.fromkeys(linked) if each != note],
        backlinks=[project.located(each) for each in backlinks(project, note)],
        broken=broken_in(project, note),
    )


def targets(project: Project, name: str, scope: str) -> list[Note]:
    """The served notes that a link in a note of this scope leads to. Its own scope is looked in first."""
    for notebook in sorted(project.notebooks.values(), key=lambda notebook: notebook.scope != scope):
        if notes := [note for note in notebook.named(name) if project.is_served(note)]:
            return notes
    return []


def backlinks(project: Project, note: Note) -> list[Note]:
    return [
        other
        for other in project.notes()
        if any(note in targets(project, link.target, other.scope) for link in links_in(other.text))
        and other != note
        and project.is_served(other)
    ]


def broken_in(project: Project, note: Note) -> list[str]:
    names = dict.fromkeys(link.target for link in links_in(note.text))
    return [name for name in names if not targets(project, name, note.scope)]


def all_broken(project: Project) -> list[BrokenLink]:
    return [
        BrokenLink(note=project.located(note), target=name, suggestion=search.closest_key(project, name))
        for note in project.served()
        for name in broken_in(project, note)
    ]


def profile(project: Project) -> Context:
    project.require_on()
    return _card({"Preferences": _preferences(project)})


def load_context(project: Project, topic: str) -> Context:
    """The profile, and a note with all that links to or from it; with no `topic`, the startup index instead."""
    project.require_on()
    sections = {"Preferences": _preferences(project)}
    if not topic.strip():
        card, index = _card(sections), search.index(project)
        return Context(text=f"{card.text}\n{index.text}", notes=card.notes + index.notes, omitted=index.omitted)
    hubs = targets(project, topic.strip(), "project") or search.nearest(project, topic, 3)
    found = [get(project, hub.key, hub.scope) for hub in hubs if len(targets(project, hub.key, hub.scope)) == 1]
    sections["Asked for"] = [project.present(hub) for hub in hubs]
    sections["Linked notes"] = [note for each in found for note in each.links + each.backlinks]
    return _card(sections)


def _preferences(project: Project) -> list[Note]:
    return [project.present(note) for note in project.served() if note.kind == "preference"]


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
