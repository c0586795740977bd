"""The manual's examples run, and its tables agree with the code."""

import re
import subprocess
import sys
import typing
from dataclasses import fields

import pytest

from notewell import limits
from notewell.fronts.commands.calls import MEMORY_METHODS
from notewell.fronts.terminal import cli
from notewell.notes.store.settings import SETTINGS
from support import ROOT, git, texts

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def examples(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGES[page].read_text())


def rows(page):
    lines = [line for line in PAGES[page].read_text().splitlines() if line.startswith("| `")]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "console")])
def test_console_examples_print_what_they_show(memory, repo, page):
    git(repo, "config", "user.name", "Test")
    git(repo, "config", "user.email", "test@example.test")
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(examples(page, "console"))):
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        pattern = ".*".join(map(re.escape, shown.strip().split("...")))
        assert re.fullmatch(pattern, done.stdout.strip(), re.DOTALL), (command, done.stdout)


def test_no_python_example_is_left_untested():
    """Two need the frameworks, so test_adk.py and test_openhands.py run them."""
    assert [page for page in PAGES for _ in examples(page, "python")] == ["python.md"] * 3


def test_the_python_example_runs(repo):
    example = examples("python.md", "python")[0]
    subprocess.run([sys.executable, "-c", example], check=True)


def test_the_example_files_read_as_described(memory, folder, tmp_path):
    for name, text in zip(
        ("project.md", "topics/release.md", "sessions/a.md"), examples("format.md", "markdown"), strict=True
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    (tmp_path / "seed.yaml").write_text(*examples("importing.md", "yaml"))
    memory.seed(tmp_path / "seed.yaml")
    shown = memory.show()
    assert [note.kind for note in shown.notes] == [
        "fact",
        "decision",
        "decision",
        "constraint",
        "constraint",
        "command",
    ]
    assert "A bullet without a key is a note too, and may wrap" in texts(shown)
    assert (memory.recall(tag="ops").notes[0].key, shown.digests[0].topic) == ("release", "Invoice rounding")


def test_the_tables_list_every_command_setting_limit_and_field():
    commands = " ".join(row[0] for row in rows("commands.md"))
    assert [name for name in cli.build().all_commands() if not re.search(rf"`{name}[ `]", commands)] == []
    defaults = {row[0].strip("`"): row[1].strip("`").lower() for row in rows("commands.md") if len(row) == 3}
    assert defaults == {name: str(setting.default).lower() for name, setting in SETTINGS.items()}
    stated = {row[0].strip("`"): row[1].replace(",", "").split() for row in rows("format.md") if len(row) == 3}
    values = {name: int(words[0]) * (getattr(limits, words[1]) if words[1:] else 1) for name, words in stated.items()}
    assert values == {name: value for name, value in vars(limits).items() if re.fullmatch("[A-Z]+_[A-Z_]+", name)}
    replies = {
        name: re.findall(r"`(\w+)`", row[1])
        for row in rows("protocol.md")
        for name in re.findall(r"`([\w-]+)`", row[0])
    }
    for name in MEMORY_METHODS.keys() - {"end", "observe"}:
        returned = typing.get_type_hints(MEMORY_METHODS[name])["return"]
        assert {*replies[name], "warnings"} == {field.name for field in fields(returned)}, name


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings], anchor
