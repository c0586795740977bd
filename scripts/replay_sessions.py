"""Replays real sessions through auto-save, with no model, and reports what was learnt and what is found.

The file is a JSON list of projects: {"repo", "sessions": [{"turns": [{"prompt", "answer", "commands", "files"}]}],
"notes": [{"text", "by", "said": [{"session", "turn", "quote"}]}]}. Each of `notes` is a lasting statement, with every
place at which it was said. A note stands for a statement if it was made in one of those turns, from the same words.

A file of questions is a JSON list of {"repo", "query", "evidence"}. One is answered if one of the first five passages
that `recall` finds holds one of the texts in its `evidence`.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from notewell import Memory
from notewell.notes.format.model import Note
from notewell.notes.format.text import one_line, outline
from notewell.notes.format.words import overlap, stems

Json = dict[str, Any]
Place = tuple[int, int]
SAMPLES = ("saved", "waiting", "handoffs", "missed", "excerpts", "unanswered")


@dataclass
class Replay:
    """By the place of a turn: the notes that it made, and all that its session had been told by then."""

    made: dict[Place, list[Note]] = field(default_factory=dict)
    told: dict[Place, str] = field(default_factory=dict)
    handoffs: list[str] = field(default_factory=list)
    kept: list[Note] = field(default_factory=list)
    # Each prompt that brought words from earlier sessions, with those. By question, the passages that were found.
    excerpts: list[tuple[str, str]] = field(default_factory=list)
    found: dict[str, list[str]] = field(default_factory=dict)


def replay(project: Json, endings: dict[str, str], queries: list[str], model: str) -> Replay:
    result = Replay()
    with tempfile.TemporaryDirectory() as scratch:
        folder, home = Path(scratch, "project"), Path(scratch, "home")
        folder.mkdir()
        person = Memory(folder, home=home)
        person.config("search.model", model, global_=True)
        person.on()
        for number, session in enumerate(project["sessions"]):
            agent = Memory(folder, home=home, source="hook:replay", session=f"s{number}")
            told = agent.context(moment="start").text
            for step, turn in enumerate(session["turns"]):
                told += (text := agent.context(turn["prompt"]).text)
                blocks = text.split("<notewell-memory>")
                result.excerpts += [(turn["prompt"], each) for each in blocks if "said in earlier sessions" in each]
                answer = "\n\n".join([turn["answer"], endings.get(f"{project['repo']}#{number}.{step}", "")]).strip()
                result.told[number, step] = told
                result.made[number, step] = agent.record(
                    "", answer, commands=turn["commands"], files=turn["files"]
                ).notes
            handoff = "\n".join(line for line in person.index().text.splitlines() if " (session s" in line)
            result.handoffs.append(f"{project['repo']}#{number}, {len(session['turns'])} turns\n{handoff}")
        result.kept = person.show().notes + person.review().notes
        person.rebuild()
        result.found = {query: [each.text for each in person.recall(query).turns] for query in queries}
    return result


def notes_for(places: list[Json], result: Replay) -> list[Note]:
    return [
        note
        for place in places
        for note in result.made[place["session"], place["turn"]]
        if overlap(stems(note.quote or note.text), stems(place["quote"])) >= 0.5
    ]


def score(project: Json, result: Replay, misses: list[str]) -> Counter[str]:
    made = [note for notes in result.made.values() for note in notes]
    counts = Counter(turns=len(result.made), saved=sum(not note.pending for note in made))
    counts.update(excerpts=len(result.excerpts), bytes=sum(len(text.encode()) for _, text in result.excerpts))
    counts["waiting"] = len(made) - counts["saved"]
    kept = {note.id: note for note in result.kept}
    for statement in (each for each in project["notes"] if each["by"] == "user"):
        places = sorted(statement["said"], key=lambda place: (place["session"], place["turn"]))
        found = [kept[note.id] for note in notes_for(places, result) if note.id in kept]
        counts.update(statements=1, caught=bool(notes_for(places, result)), found=bool(found))
        counts.update(served=any(not note.pending for note in found))
        misses += [] if found else [f"{statement['text']}\n    {[place['quote'] for place in places]}"]
        # A repeat is the first saying in each later session.
        for place in list({place["session"]: place for place in reversed(places)}.values())[:-1]:
            earlier = [each for each in places if each["session"] < place["session"]]
            told = outline(result.told[place["session"], place["turn"]])
            by_note = any(not note.pending and outline(note.text) in told for note in notes_for(earlier, result))
            in_words = any(outline(each["quote"]) in told for each in earlier)
            counts.update(repeats=1, told=by_note or in_words, told_by_note=by_note)
    return counts


def report(name: str, counts: Counter[str]) -> None:
    print(
        f"{name}: {counts['turns']} turns, {counts['saved']} notes saved and {counts['waiting']} put in the inbox; "
        f"of {counts['statements']} statements {counts['caught']} were caught, "
        f"and at the end {counts['found']} are saved or waiting and {counts['served']} served; "
        f"of {counts['repeats']} repeats {counts['told']} had been told, {counts['told_by_note']} by a note; "
        f"{counts['excerpts']} prompts brought earlier words, {counts['bytes'] // counts['turns']} bytes a prompt; "
        f"{counts['answered']} of {counts['questions']} questions were answered"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--endings", type=Path, help='JSON with the marked lines of a trial, by "REPO#SESSION.TURN"')
    parser.add_argument("--read", choices=SAMPLES, help="print a sample of these")
    parser.add_argument("--questions", type=Path)
    parser.add_argument("--model", default="none", help="the value of search.model")
    parser.add_argument("--sample", type=int, default=60)
    options = parser.parse_args()
    endings = json.loads(options.endings.read_bytes()) if options.endings else {}
    questions = json.loads(options.questions.read_bytes()) if options.questions else []
    total, samples = Counter[str](), {name: list[str]() for name in SAMPLES}
    for project in json.loads(options.sessions.read_bytes()):
        asked = [each for each in questions if each["repo"] == project["repo"]]
        result = replay(project, endings, [each["query"] for each in asked], options.model)
        counts = score(project, result, samples["missed"])
        for question in asked:
            found = result.found[question["query"]]
            is_answered = any(outline(each) in outline(text) for each in question["evidence"] for text in found)
            counts.update(questions=1, answered=is_answered)
            samples["unanswered"] += [] if is_answered else ["\n    ".join([str(question), *map(one_line, found)])]
        samples["excerpts"] += [f"{one_line(prompt, 600)}{text}" for prompt, text in result.excerpts]
        report(project["repo"], counts)
        total += counts
        samples["handoffs"] += result.handoffs
        for place, note in ((place, note) for place, notes in result.made.items() for note in notes):
            line = f"{place} {note.source.split(':')[1]} {note.reason or note.kind}: {one_line(note.text)}"
            samples["waiting" if note.pending else "saved"].append(line)
    report("All", total)
    sample = samples.get(options.read, [])
    for number in sorted(random.Random(0).sample(range(len(sample)), min(options.sample, len(sample)))):
        print(sample[number])


if __name__ == "__main__":
    main()
