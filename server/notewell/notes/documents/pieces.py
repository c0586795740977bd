"""Cutting a Markdown document into notes that can each be read alone, and still mean what their author meant."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from notewell import limits
from notewell.notes.documents import headings
from notewell.notes.documents.blocks import Block, blocks_in

Headings = tuple[str, ...]

_LONGEST_STEPS, _LONGEST_LEAD_IN, _LONGEST_PATH, _LABEL_WORDS = 2500, 200, 140, 6
# Every piece repeats what it stands under, so of a longer heading or lead-in it gets only the two ends.
_LONGEST_HEADING, _HEADING_END = 400, 150
_CUT_WORD = re.compile(r"[^\s\u2e80-\ud7ff]*$")
_PLAIN_WORDS = re.compile(r"(?<= )(?:[^\W\d_]+,? ){4}|[\u2e80-\ud7ff]{8}")
_INTRODUCING = re.compile(r"(?i)[:：][*_]{0,3}$|\b(?:following|these|below|folgend\w*|следующ\w+)\b|以下|次の")
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{3}[.!?])\s+(?=[^a-z])|(?<=[`)][.!?])\s+(?=[A-Z])|(?<=。)|\n")
# A paragraph that starts like this goes on from the one before it.
_LEANING = re.compile(
    r"[*_(>]|[^A-Z`\[]|(?:This|That|These|Those|It|Its|They|Their|So|But|And|Or|However|Instead|Then|Otherwise|Also"
    r"|For (?:example|instance)|Note|Why|Because|Therefore|Thus|Here|Such|Both|Once|After\w*|If (?:so|not|th\w+|it)"
    r"|Examples?|Exceptions?|Dies\w*|Das|Da\w+|Aber|Sonst)\b|[\w -]{1,20}:"
)
_LEANING_BULLET = re.compile(
    r"(?:It|They|Otherwise|Then|But|However|(?:This|That) (?:is|means|way|ensures|allows|helps|avoids|prevents))\b"
    r"(?! is \w+ (?:to|that)\b)|Examples?:|For example|e\.g\.|==|=>|→"
)
_FIELD = re.compile(
    r"(?im)^(?:[-*+] )?[*_]{0,2}(mistake|problem|issue|symptoms?|context|(?:root )?cause|fix|solution|rule|lesson|why"
    r"|how to apply|decision|rationale|reason|consequences|prevention|fehler|kontext|regel|erkenntnis|ursache|lösung"
    r"|korrektur|ошибка|причина|решение|правило|問題|原因|対策)\b[^:\n]{0,30}[:：]"
)
_UNORDERED = re.compile(r"(?i)\b(?:rules?|principles?|conventions?|guidelines?|decisions?|constraints?|regeln)\b")


@dataclass(frozen=True, slots=True)
class Piece:
    """`bare` is what the file has from the `line` on, counted from 0, and `headings` is what it stands under."""

    line: int
    headings: Headings
    bare: str
    is_bullet: bool = False
    is_rule: bool = False

    @property
    def text(self) -> str:
        # A note's kind says as much as such a heading does, but code and tables say nothing without one.
        needed = [each for each in self.headings if not (headings.names_a_kind(each) and _is_prose(self.bare))]
        if needed and "\n" not in self.bare and headings.is_advice_under(needed[-1], self.bare):
            return _under(needed[:-1], f'{self.bare} (under "{needed[-1]}")')
        return _under(needed, self.bare)

    @property
    def kind(self) -> str:
        return "constraint" if self.is_rule else headings.kind_under(self.headings, self.bare)

    @property
    def key_words(self) -> str:
        """What its key is made from. All the notes under one heading start alike, so theirs would differ only late."""
        options = (self.bare if self.is_bullet else "", " ".join([*self.headings[-1:], self.bare]))
        return next((each for each in options if len(re.findall(r"[^\W_]+", each[:200])) >= 5), self.text)

    @property
    def is_true_alone(self) -> bool:
        return not any(map(headings.changes_meaning, self.headings))


def pieces_in(text: str, project: str, title: str) -> list[Piece]:
    """In the document's order. A title that only names the `project` is left out; `title` is for a text with none."""
    blocks = blocks_in(text)
    has_title = bool(blocks) and blocks[0].kind == "heading" and blocks[0].level == 1
    above = {} if has_title or headings.is_generic(title, project) else {0: _shortened(title)}
    found = [Piece(0, (), title)] if above and _is_too_long(title) else []
    starts = [number for number, block in enumerate(blocks) if block.kind == "heading" or number == 0]
    for start, end in zip(starts, [*starts[1:], len(blocks)], strict=False):
        first, *body = blocks[start:end]
        if first.kind != "heading":
            found += _section(blocks[start:end], (*above.values(),))
            continue
        above = {level: each for level, each in above.items() if level < first.level}
        name, has_below = headings.plain(first.text), end < len(blocks) and blocks[end].level > first.level
        if _is_too_long(name) or (not body and not has_below and len(name.split()) > 3 and start):
            found.append(Piece(first.line, (*above.values(),), name))
        if name and not (start == 0 and first.level == 1 and headings.is_generic(name, project)):
            above[first.level] = _shortened(name)
        found += _section(body, (*dict.fromkeys(above.values()),))
    return [replace(piece, headings=_fewer(piece.headings)) for piece in found if re.search(r"\w", piece.bare)]


def _is_too_long(heading: str) -> bool:
    """If it is, the whole of it needs a piece of its own."""
    return len(heading) > _LONGEST_HEADING


def _shortened(heading: str) -> str:
    """The end starts with plain words, so that no secret is cut off from the word that gives it away."""
    if not _is_too_long(heading):
        return heading
    start, end = _CUT_WORD.sub("", heading[:_HEADING_END]), heading[-_HEADING_END:]
    words = _PLAIN_WORDS.search(end)
    return f"{start.rstrip()} … {end[words.start() :] if words else ''}".strip()


def _fewer(above: Headings) -> Headings:
    """A long path loses its outermost headings. The nearest two stay, and any that changes the meaning."""
    kept = [*above]
    for heading in above[:-2]:
        if sum(map(len, kept)) > _LONGEST_PATH and not headings.changes_meaning(heading):
            kept.remove(heading)
    return (*kept,)


def _section(blocks: Sequence[Block], above: Headings) -> Iterator[Piece]:
    """What stands between two headings."""
    if records := _records(blocks):
        yield from (_joined(record, above) for record in records)
        return
    run: list[Block] = []
    for block in _with_their_code(blocks):
        if block.kind in ("list", "steps"):
            yield from _list(block, run, above)
            run = []
            continue
        if run and not _goes_on(run, block):
            yield _joined(run, above)
            run = []
        run.append(block)
    if run:
        yield _joined(run, above)


def _records(blocks: Sequence[Block]) -> list[list[Block]]:
    """A lesson or a decision with fields, such as "Mistake:" and "Rule:". Apart, the mistake would read as advice."""
    parts = [part for block in blocks for part in (_as_bullets(block) if block.kind == "list" else [block])]
    fields = [match[1].casefold() if (match := _FIELD.match(part.text)) else "" for part in parts]
    named = [field.casefold() for part in parts if _FIELD.match(part.text) for field in _FIELD.findall(part.text)]
    if len({*named}) < 2:
        return []
    records: list[list[Block]] = [[]]
    for number, part in enumerate(parts):
        if fields[number] == named[0] and number > fields.index(named[0]):
            # A label just above a record is its title.
            is_titled = len(records[-1]) > 1 and not fields[number - 1] and _is_label(records[-1][-1])
            records.append([records[-1].pop()] if is_titled else [])
        records[-1].append(part)
    return records


def _as_bullets(block: Block) -> list[Block]:
    return [replace(item, text="- " + item.text.replace("\n", "\n  ")) for item in block.parts]


def _with_their_code(blocks: Sequence[Block]) -> list[Block]:
    """A bullet that ends in a colon gets the code below it, even if its author did not indent that."""
    found: list[Block] = []
    for block in blocks:
        last = found[-1] if found else block
        is_announced = last.parts and last.parts[-1].text.rstrip("*_").endswith((":", "："))
        if is_announced and block.kind not in ("list", "steps"):
            item = replace(last.parts[-1], text=f"{last.parts[-1].text}\n\n{block.text}", parts=())
            found[-1] = replace(last, text=f"{last.text}\n\n{block.text}", parts=(*last.parts[:-1], item))
        elif last.kind == block.kind == "steps" and last is not block and block.parts[0].level > 1:
            found[-1] = replace(last, text=f"{last.text}\n{block.text}", parts=last.parts + block.parts)
        else:
            found.append(block)
    return found


def _goes_on(run: Sequence[Block], block: Block) -> bool:
    last = run[-1]
    if _is_label(last) or (last.kind == "text" and last.text.rstrip("*_").endswith((":", "："))):
        return True
    if sum(len(each.text) for each in run) > 2 * limits.LINE_CHARACTERS:
        return False
    if block.kind == "text":
        return _LEANING.match(block.text) is not None and not (last.kind == "table" and _is_label(block))
    return block.kind != "table" or last.kind == "text"


def _list(block: Block, before: Sequence[Block], above: Headings) -> Iterator[Piece]:
    """`before` is the prose just above the list, whose end may lead in to it."""
    lead_in, rest = _lead_in(before)
    context = (*above, _shortened(headings.plain(lead_in))) if lead_in else above
    is_in_order = block.kind == "steps" and len(block.parts) > 1 and context and not _UNORDERED.search(context[-1])
    completes_a_sentence = len(lead_in.split()) > _LABEL_WORDS and (
        len(lead_in) > _LONGEST_LEAD_IN or median(len(item.text.split()) for item in block.parts) <= 4
    )
    if (is_in_order or completes_a_sentence) and len(block.text) <= _LONGEST_STEPS:
        yield _joined([*before, block], above)
        return
    if prose := before if _is_too_long(lead_in) else rest:
        yield _joined(prose, above)
    for item in _standing_alone(block.parts):
        step = (f"step {item.level} of {len(block.parts)}",) if is_in_order else ()
        yield from _item(item, context + step)


def _standing_alone(items: Sequence[Block]) -> list[Block]:
    """A bullet that goes on from the one above it is part of that one."""
    found: list[Block] = []
    for item in items:
        if found and _LEANING_BULLET.match(item.text) and len(found[-1].text) < limits.LINE_CHARACTERS:
            gap = "\n\n" if "\n" in found[-1].text else " " if found[-1].text.endswith((".", "!", ":")) else ". "
            found[-1] = replace(found[-1], text=found[-1].text + gap + item.text, parts=())
        else:
            found.append(item)
    return found


def _lead_in(before: Sequence[Block]) -> tuple[str, list[Block]]:
    """The sentence that introduces a list, if there is one, and the prose without it."""
    if not before or before[-1].kind != "text":
        return "", [*before]
    *others, last = before
    ends = [end.end() for end in _SENTENCE_END.finditer(last.text) if end.end() < len(last.text)]
    start, sentence = last.text[: max(ends, default=0)].rstrip(), last.text[max(ends, default=0) :]
    if not (_INTRODUCING.search(sentence) or _is_label(replace(last, text=sentence))):
        return "", [*before]
    # "Never do this. For example:" needs both sentences.
    if start and len(last.text) <= _LONGEST_LEAD_IN and (_LEANING.match(sentence) or len(sentence.split()) < 4):
        return " ".join(last.text.split()), others
    return sentence, [*others, *([replace(last, text=start)] if start else [])]


def _item(item: Block, above: Headings) -> Iterator[Piece]:
    """An item stays whole with all that is nested in it, unless that is long and the item can head its parts."""
    first, *rest = item.parts or [item]
    is_heading = first.kind == "text" and len(first.text) <= _LONGEST_LEAD_IN
    if len(item.text) > limits.LINE_CHARACTERS and is_heading and any(each.kind == "list" for each in rest):
        yield from _section(rest, (*above, headings.plain(" ".join(first.text.split()))))
    else:
        yield Piece(item.line, above, item.text, is_bullet=True)


def _is_label(block: Block) -> bool:
    """Whether it is a heading in all but form."""
    is_short = block.kind == "text" and len(block.text.split()) <= _LABEL_WORDS and "\n" not in block.text
    return is_short and re.fullmatch(r"\*\*[^*]+[^.!*]\*\*:?|<[\w -]+>|[^.!?。`]+[:：]", block.text) is not None


def _joined(blocks: Sequence[Block], above: Headings) -> Piece:
    return Piece(blocks[0].line, above, "\n\n".join(block.text for block in blocks))


def _is_prose(text: str) -> bool:
    return not re.match(r"```|~~~|    |\t|[>|]|[-*+] |\d+[.)] |.*\|.*\n[-|: ]{3}", text)


def _under(above: Sequence[str], text: str) -> str:
    if not above:
        return text
    gap = " " if _is_prose(text) else "\n\n"
    return " › ".join(above).removesuffix(".") + f":{gap}{text}"
