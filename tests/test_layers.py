"""The layers of docs/architecture.md import only what stands above them there, and no modules import in a circle.

The package declares every library that it imports.
"""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter

from support import ROOT

PACKAGE = ROOT / "server" / "notewell"
GROUPS = ("notes", "sessions", "telling", "exchange", "fronts")
MAP = (ROOT / "docs" / "architecture.md").read_text().split("## The layers")[1].split("\n## ")[0]
ROWS = re.findall(r"(?m)^\| (`.*?`) \|", MAP)
LAYERS = {name: rank for rank, row in enumerate(ROWS) for name in re.findall(r"[\w.]+", row)}
ONLY_IN = {
    "pygls": {"daemon", "fronts.lsp"},
    "lsprotocol": {"daemon", "fronts.lsp"},
    "click": {"fronts.terminal"},
    "mcp": {"fronts.relays"},
    "numpy": {"notes.index"},
    "httpx2": {"net"},
}
# The libraries that are installed under another name than they are imported by.
DISTRIBUTIONS = {"markdown_it": "markdown-it-py", "openhands": "openhands-sdk"}
NAMESPACES = ("google", "ruamel")


def names_in(path):
    """All that a file imports: at its top, inside functions, or for the type checker, which covers the lazy imports."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + each.name for each in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield from re.findall(r"^f?'(?!notewell)(\w+)", ast.unparse(node.args[0]))


IMPORTS = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): [*names_in(path)]
    for path in PACKAGE.rglob("*.py")
    if not (path.parent == PACKAGE and path.name.startswith("__"))
}


def ours(names):
    for name in (name.removeprefix("notewell.") for name in names if name.startswith("notewell.")):
        yield name if name in IMPORTS else name.rpartition(".")[0]


def layer(module):
    parts = module.split(".")
    return ".".join(parts[: 2 if parts[0] in GROUPS else 1])


def test_every_package_is_on_the_map():
    assert {*map(layer, IMPORTS)} == {*LAYERS, *GROUPS}


def test_no_layer_imports_one_below_it():
    pairs = {(layer(module), layer(other)) for module, names in IMPORTS.items() for other in ours(names)}
    assert [(user, used) for user, used in pairs if user != used and LAYERS[used] >= LAYERS[user]] == []


def test_no_modules_import_each_other():
    graph = {module: {*ours(names)} for module, names in IMPORTS.items()}
    assert {*TopologicalSorter(graph).static_order()} == IMPORTS.keys()


def test_libraries_stay_in_their_layer_and_the_pure_ones_touch_no_file():
    used = {(layer(module), layer(name)) for module, names in IMPORTS.items() for name in names}
    assert [(user, name) for user, name in used if user not in ONLY_IN.get(name, {user})] == []
    pure = ("notes.format", "notes.documents", "sessions.language")
    assert not {name for user, name in used if user in pure} & {"os", "pathlib", "io", "subprocess", "socket"}


def distribution(name):
    """The package to install for an imported name or a requirement, in its normal spelling."""
    first, *rest = re.match(r"[\w.-]+", name)[0].split(".")
    name = f"{first}-{rest[0]}" if first in NAMESPACES else DISTRIBUTIONS.get(first, first)
    return name.lower().replace("_", "-")


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    # Python has `compression` from 3.14 on.
    missing, built_in = set(), {"notewell", "compression", *sys.stdlib_module_names}
    for path in PACKAGE.rglob("*.py"):
        # An extra serves only the integration that it is named after.
        extra = project["optional-dependencies"].get(path.stem, []) if path.parent.name == "integrations" else []
        declared = {*map(distribution, project["dependencies"] + extra)}
        libraries = (name for name in names_in(path) if layer(name) not in built_in)
        missing |= {(path.name, name) for name in map(distribution, libraries) if name not in declared}
    assert missing == set()
