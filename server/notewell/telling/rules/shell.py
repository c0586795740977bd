"""A command line as its simple commands, by tree-sitter's grammar of Bash. Nothing is run or expanded."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_MOST_BYTES = 200_000
_COMMANDS = ("command", "declaration_command", "variable_assignment")
_APART = ("subshell", "command_substitution", "process_substitution")


@dataclass
class Command:
    """`given` is the text that a here-document or a pipe hands it, and `outputs` the files that it is redirected to.

    A `cd` reaches as far as its `shell`: the subshells that it stands in, outermost first.
    """

    words: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    given: str = ""
    outputs: list[str] = field(default_factory=list)
    appends: bool = False
    shell: tuple[int, ...] = ()

    @property
    def printed(self) -> str:
        """As far as the line itself tells."""
        if self.words[:1] in (["echo"], ["printf"]):
            return " ".join(word for word in self.words[1:] if word not in ("-e", "-n")).replace("\\n", "\n")
        return self.given if self.words[:1] in (["cat"], ["tee"]) else ""


def commands_in(line: str) -> list[Command]:
    """In the order of the text. Of a line with a syntax error, those that can be made out."""
    root = Parser(_bash()).parse(line.encode(errors="replace")[:_MOST_BYTES]).root_node
    nodes = [*_walk(root)]
    found = {node.id: _command(node, shell) for node, shell in nodes if _is_command(node)}

    def within(node: Node | None) -> list[Command]:
        shallow = (each for each, shell in _walk(node) if not shell) if node else ()
        return [found[each.id] for each in shallow if each.id in found]

    for node, shell in nodes:
        if node.type.endswith("_redirect"):
            owner = _owner(node)
            body = owner if owner.type == "command" else owner.child_by_field_name("body")
            _redirect(node, (within(body) or [found.setdefault(owner.id, Command(shell=shell))])[-1])
    order = [*found.values()]
    for node, _ in nodes:
        if node.type in ("|", "|&") and (after := within(node.next_named_sibling)):
            place = next(number for number, each in enumerate(order) if each is after[0])
            after[0].given = after[0].given or (order[place - 1].printed if place else "")
    return order


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def _walk(root: Node) -> Iterator[tuple[Node, tuple[int, ...]]]:
    waiting: list[tuple[Node, tuple[int, ...]]] = [(root, ())]
    while waiting:
        yield (pair := waiting.pop())
        node, shell = pair
        inner = (*shell, node.id) if node.type in _APART and node is not root else shell
        waiting += ((child, inner) for child in reversed(node.children))


def _is_command(node: Node) -> bool:
    return node.type in _COMMANDS and not (node.parent and node.parent.type in _COMMANDS)


def _owner(redirect: Node) -> Node:
    while redirect.type.endswith("_redirect") and redirect.parent:
        redirect = redirect.parent
    return redirect


def _command(node: Node, shell: tuple[int, ...]) -> Command:
    parts = [node] if node.type == "variable_assignment" else node.named_children
    variables = [_value(each) for each in parts if each.type == "variable_assignment"]
    words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    return Command([*map(_value, words)] if node.type == "command" else [], variables, shell=shell)


def _redirect(node: Node, command: Command) -> None:
    if node.type == "file_redirect":
        targets = [*map(_value, node.children_by_field_name("destination"))]
        operator = next((child.type for child in node.children if not child.is_named), "")
        if operator in (">", ">>", ">|", "&>", "&>>"):
            command.outputs += [each for each in targets[:1] if each not in ("/dev/null", "/dev/stderr", "$null")]
        command.appends |= operator.endswith(">>")
        # The grammar takes the arguments that follow a redirection for more of its targets.
        command.words += targets[1:]
    elif node.type == "herestring_redirect":
        command.given = " ".join(map(_value, node.named_children))
    else:
        command.given = "".join(_source(child) for child in node.children if child.type == "heredoc_body")
        command.words += map(_value, node.children_by_field_name("argument"))


def _value(node: Node) -> str:
    """Without its quotes. A backslash within a word stays, as it may be that of a Windows path."""
    if node.type in ("command_name", "concatenation", "variable_assignment"):
        return "".join(map(_value, node.children))
    text = _source(node)
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "ansi_c_string":
        return text[2:-1].replace("\\n", "\n").replace("\\'", "'")
    if node.type == "string":
        return re.sub(r'\\(["\\$`])', r"\1", text[1:-1])
    return re.sub(r"^\\|\\(?=\W)", "", text) if node.type == "word" else text


def _source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
