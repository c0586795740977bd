"""The files are the truth: Kilo's, people's, and damaged ones."""

import json
import os
import shutil
import stat
import subprocess

import pytest

from notewell import Memory
from support import (
    DATA,
    LENGTHY,
    NEEDS_LINKS,
    NEEDS_MODES,
    WITHOUT_ROOT,
    ask,
    lengthy_but,
    refused,
    run,
    snapshot,
    texts,
)

KILO = DATA / "kilo" / "full" / "lighthouse-api-1589a04dd23d"
CLEAN = "# Project Memory\n\n## Facts\n- size :: Größe in Metern 日本\n\n## Decisions\n- db :: We chose SQLite\n"
SAVED_AS = {
    "bom": b"\xef\xbb\xbf" + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": b"\xfe\xff" + CLEAN.encode("utf-16-be"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "stars": CLEAN.replace("- ", "*   ").encode(),
    "numbers": CLEAN.replace("- ", "1. ").encode(),
    "heading case": CLEAN.replace("Decisions", "DECISIONS:").replace("Facts", "facts").encode(),
    "deeper headings": CLEAN.replace("## ", "### ").encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "trailing spaces": CLEAN.replace("\n", "  \n").encode(),
    "formatted": CLEAN.replace("Decisions\n", "Decisions\n\n").replace("chose ", "chose\n  ").encode(),
    "comments and code": (CLEAN + "<!--\n- old :: gone\n-->\n```\n- x :: y\n```\n\n* * *\n").encode(),
    "a stray NUL": (CLEAN + "\0\n").encode(),
    "unclosed fence": ("```\n" + CLEAN).encode(),
}


@pytest.fixture
def kilo(repo):
    memory = Memory(repo)
    return memory, shutil.copytree(KILO, memory.status().folder)


def test_a_kilo_folder_opens_whole(kilo):
    memory, _ = kilo
    shown = memory.show()
    lines = [
        line for name in KILO.glob("*.md") for line in name.read_text("utf-8").splitlines() if line.startswith("- ")
    ]
    lines.remove("- tide_cache_ttl :: Tide tables are cached for six hours.")
    assert sorted(f"- {note.key} :: {note.text}" for note in shown.notes) == sorted(lines)
    kinds = {note.key: note.kind for note in shown.notes}
    assert [kinds[key] for key in ("db.choice", "sim_command", "c_names_use_a_b", "python_3.12_managed_by_uv.")] == [
        "decision",
        "command",
        "fact",
        "tooling",
    ]
    assert [digest.topic for digest in shown.digests][1:] == ['Nebelwarnung "i18n" 翻訳', "Buoy poller retries"]
    assert memory.recall("jitter", mode="digest").digests[0].updated == "2026-12-25T03:59:37.226Z"
    assert not shown.warnings


def test_a_save_in_a_kilo_folder_changes_only_its_own_line(kilo):
    memory, folder = kilo
    before = snapshot(folder)
    memory.remember("Lamps are LED", kind="decision")
    after = snapshot(folder)
    (path,) = [path for path in before if before[path] != after[path]]
    assert after[path] == before[path].replace(b"## Decisions\n", b"## Decisions\n- lamps_are_led :: Lamps are LED\n")


def test_a_fresh_folder_is_what_kilo_would_write(folder):
    empty = DATA / "kilo" / "empty" / KILO.name
    for name in ("project.md", "environment.md", "corrections.md", ".gitignore"):
        assert (folder / name).read_bytes() == (empty / name.replace(".gitignore", "dot-gitignore")).read_bytes()
    ours, theirs = (json.loads((each / "state.json").read_text()) for each in (folder, empty))
    assert ours.items() <= theirs.items()
    assert (
        json.loads((folder / "manifest.json").read_text()).keys()
        == json.loads((empty / "manifest.json").read_text()).keys()
    )


@pytest.mark.parametrize("name", lengthy_but(SAVED_AS, "bom", "crlf", "utf-16"))
def test_a_file_as_people_save_it_reads_like_a_clean_one_and_stays_as_it_was(memory, folder, name):
    (folder / "project.md").write_bytes(SAVED_AS[name])
    notes = [(note.key, note.kind, note.text) for note in memory.show().notes]
    assert notes == [("size", "fact", "Größe in Metern 日本"), ("db", "decision", "We chose SQLite")]
    memory.remember("Neu é", key="new", kind="decision")
    assert ask("get", "new")["note"]["kind"] == "decision"
    memory.forget("new")
    # With a mark, UTF-16 is written in the machine's byte order.
    assert (folder / "project.md").read_bytes() == (CLEAN.encode("utf-16") if name == "utf-16-be" else SAVED_AS[name])


def test_a_bullet_without_a_key_is_a_note(memory, folder):
    (folder / "environment.md").write_text("Some prose.\n\n## Commands\n* Build with make all\n")
    note = memory.get("build_with_make_all").note
    assert (note.kind, note.source, note.line) == ("command", "file", 4)
    memory.remember("Build with ninja", key="build_with_make_all")
    assert (folder / "environment.md").read_text().endswith("* build_with_make_all :: Build with ninja\n")


def test_an_edit_of_the_same_size_and_time_shows_in_the_next_call(memory, folder):
    memory.remember("Port 1111", key="k")
    path = folder / "project.md"
    before = path.stat()
    path.write_text(path.read_text().replace("1111", "2222"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert texts(memory.recall("2222")) == ["Port 2222"]


def test_an_undecodable_file_is_named_and_never_overwritten(memory, folder):
    memory.remember("Größe", key="size")
    memory.remember("make all", kind="command")
    content = (folder / "project.md").read_text("utf-8").encode("cp1252")
    (folder / "project.md").write_bytes(content)
    shown = memory.show()
    assert texts(shown) == ["make all"]
    assert "project.md is left as it is. It is not UTF-8 or UTF-16 (line 4)" in shown.warnings[0]
    assert "project.md" in run("remember", "More", code=1).stderr
    assert memory.remember("make test", kind="command").status == "saved"
    assert not memory.trash().notes
    assert (folder / "project.md").read_bytes() == content


@NEEDS_LINKS
def test_a_linked_source_file_stays_linked(memory, folder, tmp_path):
    (folder / "project.md").rename(tmp_path / "mine.md")
    (folder / "project.md").symlink_to(tmp_path / "mine.md")
    memory.remember("Linked")
    assert "Linked" in (tmp_path / "mine.md").read_text()


@NEEDS_MODES
def test_everything_is_private(memory, home, daemon):
    run("remember", "Two\nlines")
    for path in home.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


@pytest.mark.parametrize("name", ["state.json", "notewell.json"])
@pytest.mark.parametrize("damage", [b'{"enab', b"", b"[]", b"\xff\x00\xfe"])
@LENGTHY
def test_a_damaged_state_file_is_explained_and_repaired(memory, folder, name, damage):
    memory.remember("Still here")
    (folder / name).write_bytes(damage)
    with refused("damaged", rf"{name} is damaged.*`notewell on` repairs"):
        memory.remember("More")
    assert "damaged" in memory.on().warnings[0]
    assert texts(memory.show()) == ["Still here"]
    assert next(folder.glob(f"{name}.bad-*")).read_bytes() == damage


def test_a_damaged_journal_loses_no_note(memory, folder):
    memory.remember("First")
    with (folder / "journal.jsonl").open("ab") as journal:
        journal.write(b'\xff\xfe\n[1]\n{"id": "x", "edits": [{"before": 3}]}\n{"id": "torn')
    assert "damaged line" in run("remember", "Second").stderr
    assert [change.edits[0].after.text for change in memory.log().changes] == ["Second", "First"]
    memory.rebuild()
    assert not memory.show().warnings
    (folder / "journal.jsonl").unlink()
    assert {(note.text, note.source) for note in memory.show().notes} == {("First", "file"), ("Second", "file")}


@LENGTHY
def test_a_newer_format_is_refused_untouched(memory, folder):
    (folder / "notewell.json").write_text('{"format": 2}')
    before = snapshot(folder)
    for command in ("on", "off", "show", "remember x", "rebuild", "purge confirm", "link kilo", "forget x --erase"):
        assert "newer Notewell" in run(*command.split(), code=1).stderr
    assert snapshot(folder) == before


@NEEDS_MODES
def test_a_read_only_folder_is_explained_and_still_read(memory, folder):
    memory.remember("Before")
    (folder / "corrections.md").write_text("- By hand\n")
    folder.chmod(0o500)
    assert "read-only" in run("remember", "After", code=1, prefix=WITHOUT_ROOT).stderr
    assert sorted(texts(ask("recall", "", prefix=WITHOUT_ROOT))) == ["Before", "By hand"]
    folder.chmod(0o700)


@NEEDS_LINKS
@pytest.mark.parametrize("is_dangling", [False, True])
def test_purge_follows_a_linked_folder(memory, folder, tmp_path, is_dangling):
    memory.remember("Elsewhere")
    link = folder.with_name(f".{folder.name}.purged") if is_dangling else folder
    folder.rename(tmp_path / "elsewhere")
    link.symlink_to(tmp_path / "elsewhere")
    if is_dangling:
        # A purge was killed just before its last step, and memory was switched on again.
        shutil.rmtree(tmp_path / "elsewhere")
        memory.on()
    assert memory.purge("confirm").purged
    assert not (tmp_path / "elsewhere").exists()
    assert not list(folder.parent.iterdir())


@NEEDS_MODES
def test_a_purge_that_stops_half_way_says_so_and_can_be_finished(memory, folder):
    memory.remember("Two\nlines")
    (folder / "topics").chmod(0o500)
    refusal = run("purge", "confirm", code=1, prefix=WITHOUT_ROOT).stderr
    (left,) = folder.parent.iterdir()
    assert f"not finished, and some notes may still be in {left}" in refusal
    assert "Nothing was lost" not in refusal
    (left / "topics").chmod(0o700)
    run("purge", "confirm")
    assert not list(folder.parent.iterdir())


def test_a_full_disk_is_explained_and_loses_nothing(repo, home):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    script = f"""
        mount -t tmpfs -o size=256k tmpfs {home}
        notewell config --global search.model none
        notewell on && notewell remember Before
        cat /dev/zero > {home}/filler 2>/dev/null
        notewell remember After; echo "exit $?"
        notewell forget Before; echo "exit $?"
        rm {home}/filler
        notewell remember Later; notewell show; ls -A {home}/memory/*
    """
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    assert done.stderr.count("The disk is full") == done.stdout.count("exit 1") == 2
    assert "Traceback" not in done.stderr
    assert done.stdout.split("Facts")[1].split()[:4] == ["Later", "[later]", "Before", "[before]"]
    assert ".tmp" not in done.stdout
