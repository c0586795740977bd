"""The layers of docs/architecture.md import only what stands above them there."""

import ast
import re

from support import ROOT

PACKAGE = ROOT / "server" / "notewell"
TABLE = (ROOT / "docs" / "architecture.md").read_text().split("## Invariants")[0]
LAYERS = {
    name: rank for rank, row in enumerate(re.findall(r"(?m)^\| (`.*?`) \|", TABLE)) for name in re.findall(r"\w+", row)
}
ONLY_IN = {
    "pygls": {"daemon", "lsp"},
    "lsprotocol": {"daemon", "lsp"},
    "click": {"clients"},
    "mcp": {"clients"},
    "numpy": {"index"},
}


def imports():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())) if not layer.startswith("__") else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = [node.module] if isinstance(node, ast.ImportFrom) else []
                yield from ((layer, ".".join([*prefix, each.name]).split(".")) for each in node.names)


def test_no_layer_imports_one_below_it():
    ours = {(layer, names[1]) for layer, names in imports() if names[0] == "notewell" and names[1:]}
    assert {layer for layer, _ in imports()} | {"limits"} == LAYERS.keys()
    assert [pair for pair in ours if pair[0] != pair[1] and LAYERS[pair[1]] >= LAYERS[pair[0]]] == []


def test_libraries_stay_in_their_layer_and_notes_touches_no_file():
    used = {(layer, names[0]) for layer, names in imports()}
    assert [(layer, name) for layer, name in used if layer not in ONLY_IN.get(name, {layer})] == []
    assert not {name for layer, name in used if layer == "notes"} & {"os", "pathlib", "io", "subprocess", "socket"}
