"""Anybody's Markdown as a list of blocks. Each has its source as it was written, so nothing is lost in rendering."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.tree import SyntaxTreeNode

from notewell.notes.format.markdown import inert_spans
from notewell.notes.format.text import visible

_KINDS = {"fence": "code", "code_block": "code", "bullet_list": "list", "ordered_list": "steps", "blockquote": "quote"}
_MARKER = re.compile(r"\s*+(?:[-*+]|\d{1,9}[.)])(?:[ \t]++|$)")
# Word processors and web pages leave these in what was pasted from them, and people leave out a heading's space.
_ODD_MARKER = re.compile(r"(?:•[ \t\xa0]|(?P<same>[-*+]|#{1,6}|\d{1,2}[.)])\xa0|(?P<heading>#{2,6})(?=[^\W\d]))")
_TABLE_RULE = re.compile(r"(?m)^(?=.*\|)(?=.*--)[-|: \t]++$")
_LABEL = re.compile(r"[^\s|].{0,200}?[:：][*_]{0,3}\s*$|\*\*[^*]{1,200}+\*\*\s*$")
_FENCE = re.compile(r"\s*+`{3,}+")
_WRAPPING_FENCE = re.compile(r"(?i)`{3,}+ ?(?:markdown|md)\s*$")
_CLOSING_TAG = re.compile(r"\s*+</[\w-]++>\s*$")
_STARTS_BLOCK = re.compile(r"(?m)^[ \t>]*+(?:[-*+•#]|\d{1,9}[.)]|```|~~~|>)|\n[ \t]*+\n(?=[ \t]*+[^\s#*+-])")
# A shorter line was broken on purpose, and not by an editor that wraps.
_WRAPPED_LENGTH = 55


@dataclass(frozen=True, slots=True)
class Block:
    """`kind` is heading, text, table, code, quote, list, steps or item. Lines count from 0.

    A list's `parts` are its items. An item's `text` is without its marker, and its `parts` are the blocks in it.
    """

    kind: str
    line: int
    text: str
    parts: tuple[Block, ...] = ()
    # A heading's depth, or the number of a step.
    level: int = 0


def blocks_in(text: str) -> list[Block]:
    lines = _readable_lines(text)
    root = SyntaxTreeNode(_parser().parse("\n".join(lines)))
    return list(_blocks(root, lines))


def count_blocks(text: str) -> int:
    """About how many there are. Parsing takes a kilobyte for each, and this takes none."""
    return sum(1 for _ in _STARTS_BLOCK.finditer(text))


@cache
def _parser() -> MarkdownIt:
    # Without their rules, HTML, tables and the definitions of links are paragraphs, and stay as they are.
    parser = MarkdownIt("commonmark", {"html": False}).disable(["inline", "text_join", "reference"])
    parser.block.ruler.before("paragraph", "label", _is_label_after_list, {"alt": ["paragraph"]})
    return parser


def _is_label_after_list(state: StateBlock, line: int, _end: int, is_asked: bool) -> bool:
    """To Markdown a "Don't:" right under the last bullet of "Do:" is part of that bullet. No author means that."""
    is_outside = is_asked and state.blkIndent > 0 and state.sCount[line] == 0
    return is_outside and _LABEL.match(state.src[state.bMarks[line] : state.eMarks[line]]) is not None


def _readable_lines(text: str) -> list[str]:
    """Every line keeps its number. Comments go, and so does a fence around the whole file."""
    lines = textwrap.dedent(visible(text.replace("\r\n", "\n").replace("\r", "\n"))).split("\n")
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if _WRAPPING_FENCE.match(lines[first]):
        fences = [number for number, line in enumerate(lines) if _FENCE.match(line)]
        for number in [first, *(fences[-1:] if len(fences) % 2 == 0 else ())]:
            lines[number] = ""
    code: set[int] = set()
    for start, end in list(inert_spans(lines)):
        if lines[start].lstrip().startswith("<!--"):
            lines[start : end + 1] = [*[""] * (end - start), lines[end].partition("-->")[2].strip()]
        else:
            code.update(range(start, end))
    return [line if number in code else _plain(line) for number, line in enumerate(lines)]


def _plain(line: str) -> str:
    text = line.lstrip()
    if odd := _ODD_MARKER.match(text):
        return f"{line[: -len(text)]}{odd['same'] or odd['heading'] or '-'} {text[odd.end() :]}"
    return "" if _CLOSING_TAG.match(line) else line


def _blocks(parent: SyntaxTreeNode, lines: list[str]) -> Iterator[Block]:
    for node in parent.children:
        start, end = node.map or (0, 0)
        if node.type == "heading":
            yield Block("heading", start, " ".join(node.children[0].content.split()), level=int(node.tag[1]))
        elif node.type == "paragraph":
            text = node.children[0].content
            is_table = _TABLE_RULE.search(text) is not None
            yield Block("table" if is_table else "text", start, text if is_table else _unwrapped(text))
        elif node.type in _KINDS:
            is_list = node.type.endswith("_list")
            items = tuple(_item(each, lines) for each in node.children) if is_list else ()
            source = "\n".join(lines[start:end]).rstrip()
            yield Block(
                _KINDS[node.type], start, source if node.type == "code_block" else textwrap.dedent(source), items
            )


def _item(node: SyntaxTreeNode, lines: list[str]) -> Block:
    start, end = node.map or (0, 0)
    parts, number = tuple(_blocks(node, lines)), int(node.info) if node.info.isdecimal() else 0
    if not parts or parts[0].kind != "text":
        text = "\n".join([_MARKER.sub("", lines[start], count=1), *lines[start + 1 : end]])
        return Block("item", start, text.strip(), parts, number)
    own = " ".join(line.strip() for line in parts[0].text.split("\n"))
    rest = textwrap.dedent("\n".join(lines[(node.children[0].map or (0, end))[1] : end])).rstrip()
    return Block("item", start, f"{own}\n{rest}" if rest else own, parts, number)


def _unwrapped(paragraph: str) -> str:
    lines = paragraph.split("\n")
    ends = (" " if len(line) >= _WRAPPED_LENGTH and not line.endswith(("  ", "\\", "|")) else "\n" for line in lines)
    return "".join(line.strip() + end for line, end in zip(lines, ends, strict=True)).rstrip()
