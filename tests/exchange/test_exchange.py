"""Import, export and seeds."""

import json
import os
import re
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from notewell import Memory, limits
from notewell.exchange.files import readers
from support import (
    DATA,
    SAVED_AS,
    TOKEN,
    ask,
    everything_in,
    git,
    json_lines,
    make_repo,
    refused,
    run,
    snapshot,
    texts,
    write,
)

LIL = "---\nid: 01J9XK3M7Q2R8S5T6V7W8X9Y0Z\ntype: {}\nstatus: {}\n{}created: 2026-10-05T09:12:00Z\n---\n{}\n"
SOURCES = {
    "lil-memory": {
        ".lil-memory/config.toml": 'format = "0.1"',
        ".lil-memory/trash/global/old.md": "Forgotten",
        "global/acme-site.md": LIL.format("project", "active", "", "The site is static"),
        "global/spelling.md": LIL.format(
            "preference", "active", "tags:\n  - writing\nmood: calm\n", "See [[acme-site]]"
        ),
        "global/old.md": LIL.format("fact", "superseded", "", "Outdated"),
        "inbox/maybe.md": "Perhaps",
    },
    "claude": {
        "MEMORY.md": "# Memory\n\n- [Testing](test%20rules.md) — how\n- The site is static\n\nUse `make`\nfor all.",
        "test rules.md": "---\nname: Testing\nmetadata:\n  type: feedback\n---\nNever mock the database\n",
        "bare.md": "# Debugging\n\n- look at logs\n",
    },
    "openorca": {
        "20260221-a1b2c3.md": "- The site is static\n- Tests are in xUnit\n",
        "20260222-ffffff.md": "- the site is static.",
    },
    "markdown": {
        "a/notes.md": "Intro\n\n## Decisions\n1. The site is static\n* Wrapped\nline\n### Never\n- Write f :: a\n",
        "logo.png": "x",
    },
}
EXPECTED = {
    "lil-memory": ({("The site is static", "fact"), ("See [[acme-site]]", "preference")}, ["old.md:1"]),
    "claude": (
        {
            ("The site is static", "fact"),
            ("Use `make`\nfor all.", "fact"),
            ("Never mock the database", "correction"),
            ("# Debugging\n\n- look at logs", "fact"),
        },
        ["MEMORY.md:3"],
    ),
    "openorca": ({("The site is static", "fact"), ("Tests are in xUnit", "fact")}, []),
    "markdown": (
        {
            ("Intro", "fact"),
            ("The site is static", "decision"),
            ("Wrapped line", "decision"),
            ("Never: Write f :: a", "decision"),
        },
        ["logo.png:None"],
    ),
}


def whole(memory, path):
    memory.export(path, force=True)
    return sorted(path.read_text().splitlines())


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", SOURCES)
def test_each_format_imports_once_and_is_one_step_to_undo(memory, tmp_path, name, saved_as):
    source = write(tmp_path / "source", SOURCES[name], saved_as)
    before, planned = snapshot(source), memory.import_(source, dry_run=True)
    assert not memory.show().notes
    done = memory.import_(source)
    assert (done.format, texts(done), done.skipped) == (name, texts(planned), planned.skipped)
    assert {(note.text, note.kind) for note in memory.show().notes} == EXPECTED[name][0]
    assert [f"{Path(each.path).name}:{each.line}" for each in done.skipped] == EXPECTED[name][1]
    assert (memory.import_(source).change, snapshot(source)) == (None, before)
    memory.undo()
    assert not memory.show().notes + memory.review().notes


def test_a_vault_keeps_its_links_tags_dates_and_the_users_fields(memory, tmp_path):
    memory.import_(write(tmp_path / "vault", SOURCES["lil-memory"]))
    found = memory.get("spelling")
    assert (texts(memory.recall(tag="writing")), found.links[0].key) == ([found.note.text], "acme-site")
    assert (found.note.created[:10], "mood: calm" in Path(found.note.path).read_text()) == ("2026-10-05", True)
    assert texts(memory.review()) == ["Perhaps"]


def test_a_kilo_folder_comes_with_its_digests_and_replaces_nothing(memory):
    source = next((DATA / "kilo" / "full").iterdir())
    lines = [line for path in source.glob("*.md") for line in re.findall(r"(?m)^- (.*?) :: (.*)$", path.read_text())]
    memory.correct("Mine", key=lines[0][0])
    done = run("import", source)
    assert (f"{len(lines)} notes and 3 digests" in done.stdout, "keys were taken" in done.stderr) == (True, True)
    held = [edit.note.text for change in memory.log().changes for edit in change.edits]
    assert (sorted(held), memory.get(lines[0][0]).note.text) == (sorted(["Mine", *(t for _, t in lines)]), "Mine")
    undone = memory.undo()
    assert (texts(memory.show()), memory.show().digests) == (["Mine"], [])
    memory.undo(undone.change)
    assert len(memory.show().digests) == 3


def test_what_cannot_be_imported_is_named_by_file_and_line(memory, home, tmp_path):
    source = write(tmp_path / "source", {"a.md": f"- Fine\n- Use {TOKEN}\n", "c.md": f"---\nurl: {TOKEN}\n---\nText"})
    (source / "b.md").write_bytes("- ok\n- caf\xe9\n".encode("cp1252"))
    (source / "d.md").symlink_to(source / "a.md")
    output = run("import", source).stdout
    assert all(
        words in output
        for words in ("a.md:2: Not saved", "b.md: It is not UTF-8 or UTF-16 (line 2)", "c.md:", "d.md: ")
    )
    assert ({*texts(memory.show())}, TOKEN.encode() in everything_in(home) + output.encode()) == (
        {"Fine", "Text"},
        False,
    )
    (tmp_path / "x.jsonl").write_text('{"text": "Good", "kind": 5}\n\n{"text": \n[1]\n')
    assert [each["line"] for each in ask("import", tmp_path / "x.jsonl")["skipped"]] == [3, 4]
    assert "line 2" in run("import", source / "b.md", code=1).stderr
    assert "does not exist" in run("import", "nowhere", code=1).stderr


def test_no_reason_for_a_skip_holds_its_path(tmp_path):
    source = write(tmp_path / "source", {"huge.md": "", "binary.md": "text\n" + "\0" * 20})
    os.truncate(source / "huge.md", limits.IMPORT_BYTES + 1)
    os.mkfifo(source / "pipe.md")
    batch = readers.read(source)
    batch.read(source / "pipe.md")
    batch.read(source / "gone.md")
    assert [(Path(each.path).name, each.line, each.reason) for each in batch.skipped] == [
        ("binary.md", None, "It holds zero bytes, so it is damaged or no text. Restore it, or move it away."),
        ("huge.md", None, "It is over 64 MB, so it is not read. Split it."),
        ("pipe.md", None, "It is not a regular file."),
        ("gone.md", None, "It cannot be read (No such file or directory). Check its permissions."),
    ]


@pytest.mark.parametrize("target", ["out.jsonl", "vault"])
def test_an_export_imports_again_without_loss(memory, repo, folder, tmp_path, target):
    memory.config("scopes.user", True, global_=True)
    memory.remember("I like tabs", key="port", scope="user", kind="preference")
    memory.remember("The port is 80", key="port", kind="decision")
    memory.correct("The port is 81\u2028really", key="port")
    memory.remember(
        "---\nnot: front\n---\n  See [[Run Book#steps]], [[port|it]], [[.env]] and [[gone]] 部署", key="hub"
    )
    memory.remember("Copy it first", key=".env")
    write(
        folder,
        {
            "topics/Run Book.md": "---\ntags: [ops]  # mine\nsource: a book\n---\nSteps",
            "topics/bad.md": '---\na: "b\n---\nKept',
        },
    )
    Memory(repo, session="s").record(
        "Fix the login page", "Done.\nMEMORY: Logins expire hourly\nMEMORY: Run setup.sh first"
    )
    assert (len(memory.review().notes), len(memory.show().digests)) == (1, 1)
    expected = whole(memory, tmp_path / "before.jsonl")
    memory.off()
    run("export", tmp_path / target)
    assert "--force" in run("export", tmp_path / target, code=1).stderr
    other = Memory(
        make_repo(tmp_path / "other"),
        home=write(tmp_path / "second", {"config.toml": 'scopes.user = true\nsearch.model = "none"'}),
    )
    other.on()
    assert not other.import_(tmp_path / target).skipped
    assert other.import_(tmp_path / target).change is None

    def bare(lines):
        return [
            {**each, "front": re.sub(r"(?m)^(kind|key): .*\n", "", each.get("front", ""))}
            for each in map(json.loads, lines)
        ]

    assert bare(whole(other, tmp_path / "after.jsonl")) == bare(expected)


@pytest.mark.parametrize("target", ["out.jsonl", "vault"])
def test_an_export_carries_all_of_a_digest(memory, repo, tmp_path, target):
    git(repo, "worktree", "add", "-q", "-b", "paging", tmp_path / "feature")
    Memory(tmp_path / "feature", session="s").record("How does the order list sort?", "By date.")
    (digest,) = memory.show().digests
    # A field that is empty here could be lost unnoticed.
    assert all(asdict(digest).values())
    memory.export(tmp_path / target)
    other = Memory(make_repo(tmp_path / "other"))
    other.on()
    other.import_(tmp_path / target)
    assert [replace(each, path=digest.path) for each in other.show().digests] == [digest]


@pytest.mark.parametrize("odd", [7, ["a"], "", "a\nTopic: Forged", "\ud800"])
def test_a_digest_comes_in_without_a_worktree_or_branch_that_makes_no_sense(memory, tmp_path, odd):
    record = {"type": "digest", "session": "s", "summary": "Paging works.", "worktree": odd, "branch": odd}
    memory.import_(json_lines(tmp_path / "in.jsonl", [record]))
    (digest,) = memory.show().digests
    assert (digest.topic, digest.worktree, digest.branch) == ("Session", None, None)


def test_links_in_an_exported_vault_name_its_files(memory, tmp_path):
    memory.remember("Old", key="Acme Site")
    memory.correct("New", key="Acme Site")
    memory.remember("See [[Acme Site]], [[acme_site|here]] and `[[Acme Site]]`", key="hub")
    memory.export(tmp_path / "vault")
    files = {path.stem: path.read_text().splitlines()[-1] for path in (tmp_path / "vault").rglob("*.md")}
    assert files["hub"] == "See [[acme_site|Acme Site]], [[acme_site|here]] and `[[Acme Site]]`"
    assert (files["acme_site"], len(files)) == ("New", 3)
    (tmp_path / "vault" / "project" / "mine.md").write_text("Written in Obsidian")
    memory.forget("acme_site")
    memory.export(tmp_path / "vault", force=True)
    assert {path.stem for path in (tmp_path / "vault").rglob("*.md")} == {"hub", "mine"}


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_seeds_are_taken_once_by_content_and_without_personal_data(memory, tmp_path, saved_as):
    seed = """version: 1
memories:
  - topic: git
    content: >
      Commit with clear
      messages.
  - Mail ana@example.com, or clone git@github.com:a/b
  - content: No
    metadata: {kind: constraint, tags: [rules], status: pending, key: other}
  - topic: empty
"""
    lines = '"Commit with clear messages."\n{"content": "From JSON", "metadata": {"n": 1}}\n'
    write(tmp_path, {"seed.yaml": seed, "seed.jsonl": lines}, saved_as)
    assert [each["line"] for each in ask("seed", tmp_path / "seed.yaml")["skipped"]] == [10]
    assert memory.seed(tmp_path / "seed.yaml").change is None
    assert texts(memory.seed(tmp_path / "seed.jsonl")) == ["From JSON"]
    assert "Mail [redacted], or clone git@github.com:a/b" in texts(memory.show())
    assert (memory.get("git").note.source, texts(memory.recall(tag="rules", kind="constraint"))) == ("seed", ["No"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "```yaml\nmemories:\n\xa0\xa0- content:\xa0Use pnpm\n```\n"),
        ("a.yml", "memories:\n\t- Use pnpm"),
        ("a.json", '{"memories": ["Use pnpm"]}'),
        ("a.jsonl", '[\n {\n "content": "Use pnpm"\n }\n]'),
    ],
)
def test_a_seed_that_was_pasted_or_reformatted_reads_like_a_clean_one(memory, tmp_path, name, text):
    seeded = memory.seed(write(tmp_path, {name: text}) / name)
    assert (texts(seeded), seeded.skipped) == (["Use pnpm"], [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("memories:\n  - fine\n  - 'open\n", "line 4"),
        ("notes: []", "no list"),
        ("memories: " + "[" * 5000, "nested deeper"),
        ("a: &a [x]\nmemories: [" + "*a," * 200 + "]", "aliases"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 6}]\n" for n in range(15))
            + "memories: [{content: x, metadata: {m: *a15}}]",
            "too large",
        ),
    ],
    ids=["quote", "shape", "depth", "aliases", "bomb"],
)
def test_a_bad_seed_is_refused_with_its_cause(memory, tmp_path, text, message):
    (tmp_path / "seed.yaml").write_text(text)
    assert message in run("seed", tmp_path / "seed.yaml", code=1, prefix=["prlimit", f"--as={2**30}"]).stderr
    assert not memory.show().notes


def test_a_large_import_shows_progress_and_one_past_the_limit_takes_nothing(memory, tmp_path):
    (tmp_path / "many.md").write_text("".join(f"- Note {number}\n" for number in range(limits.IMPORT_NOTES + 1)))
    with refused("too_large"):
        memory.import_(tmp_path / "many.md")
    (tmp_path / "many.md").write_text("".join(f"- Note {number}\n" for number in range(2500)))
    assert "2000 of 2500" in run("import", tmp_path / "many.md").stderr
    assert memory.status().notes == 2500
