"""Freshness, conflicts, branches, reminders and receipts."""

import json
import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest

from notewell import Memory
from notewell.fronts.commands import tools
from notewell.notes.conflicts import detection
from support import DATA, ROOT, TOKEN, ask, commit, fill, git, hook, injected, refused, run, texts

CODE = "def login():\n    return True\n" * 5
FILES = {
    "src/auth.py": CODE,
    "docs/user guide.md": "",
    "app/[id]/page.tsx": "",
    "package.json": '{"scripts": {"build:all": "touch ran"}}',
    "web/package.json": '{"scripts": {"dev": "x"}}',
    "Makefile": "X := $(shell touch ran)\ninclude mk/*.mk\ncheck lint: deps\n\ttouch ran\n",
    "mk/more.mk": "release:\n",
    ".gitignore": "dist/\n",
}


def stale(memory):
    return {note.key: note.stale for note in memory.check().stale}


@pytest.mark.parametrize(
    ("text", "change", "reason"),
    [
        ("Login is in src/auth.py.", {"src/auth.py": None}, "src/auth.py is gone"),
        ("See (`./src/auth.py:12`)", {"src/auth.py": None}, "src/auth.py is gone"),
        ("登入在src/auth.py裡", {"src/auth.py": None}, "src/auth.py is gone"),
        (r"On Windows it is **src\auth.py**", {"src/auth.py": None}, "src/auth.py is gone"),
        ("Format src/**/*.py", {"src/auth.py": None}, "src is gone"),
        ("Keep the docs folder tidy", {"docs/user guide.md": None}, "docs is gone"),
        ('Read "docs/user guide.md"', {"docs/user guide.md": None, "docs/b": ""}, "docs/user guide.md is gone"),
        ("The route is app/[id]/page.tsx", {"app/[id]/page.tsx": None}, "app/[id]/page.tsx is gone"),
        ("Build with npm run build:all.", {"package.json": "{}"}, "package.json has no script build:all now"),
        ("Start with `cd web && pnpm dev`", {"web/package.json": "{}"}, "web/package.json has no script dev now"),
        ("Run make lint before pushing", {"Makefile": "check:\n"}, "Makefile has no target lint now"),
        ("Ship with `make -j4 release`", {"mk/more.mk": ""}, "Makefile has no target release now"),
        ("Login is in src/auth.py", {"src/auth.py": "changed", "Makefile": None}, None),
        ("Put it in src/new.py, and/or make sure of docs", {"docs/user guide.md": None}, None),
        ("Build with npm run build:all", {"package.json": "<<<<<<< HEAD"}, None),
        ("The bundle is dist/app.js, from linked/auth.py", {"dist/app.js": None}, None),
        ("Run make lint", {"Makefile": "include $(MK)/all.mk"}, None),
        ("Run make lint", {"Makefile": "li%:"}, None),
        ("Run make lint", {"Makefile": "include ./mk/more.mk", "mk/more.mk": "lint:\n"}, None),
        ("Run `$(touch ran)`; see ../outside and /etc/hosts", {"src/auth.py": None}, None),
    ],
)
def test_a_note_is_stale_once_what_it_cited_is_gone_and_only_then(memory, repo, text, change, reason):
    (repo / "linked").symlink_to("src")
    commit(repo, {**FILES, "dist/app.js": ""})
    memory.remember(text, key="k")
    assert not stale(memory)
    for name, content in change.items():
        (repo / name).unlink() if content is None else (repo / name).write_text(content)
    for name in change:
        if not any((repo / name).parent.iterdir()):
            (repo / name).parent.rmdir()
    assert stale(memory) == ({"k": reason} if reason else {})
    assert not (repo / "ran").exists()


def test_a_stale_note_is_labelled_sinks_and_is_judged_by_the_worktree_at_hand(memory, repo, folder, tmp_path):
    commit(repo, FILES)
    git(repo, "worktree", "add", "-q", tmp_path / "other")
    memory.remember("Sessions are handled by the gateway", key="live")
    fill(folder, [("old", "Sessions: src/auth.py")])
    assert memory.recall("sessions").notes[0].key == "old"
    (repo / "src/auth.py").unlink()
    assert [note.key for note in memory.recall("sessions").notes] == ["live", "old"]
    assert "(stale: src/auth.py is gone) old ::" in memory.index().text
    git(tmp_path / "other", "sparse-checkout", "set", "docs")
    assert not stale(Memory(tmp_path / "other"))
    fill(folder, [(f"n{number}", f"Filler {number} " + "word " * 9) for number in range(300)])
    memory.remember("Tokens: src/user guide.md", key="newest")
    assert "src/auth.py" not in memory.index().text
    run("check", "keep", "old")
    assert not stale(memory)
    memory.undo()
    assert [note["key"] for note in ask("check")["stale"]] == ["old"]


@pytest.mark.parametrize("scope", ["project", "team"])
def test_a_rename_is_offered_and_followed(memory, repo, scope):
    commit(repo, FILES)
    memory.config("scopes.team", True)
    Memory(repo / "src").remember("Login is in auth.py, not auth.pyc", key="file", scope=scope)
    memory.remember("The src is under src/, not at https://src/", key="folder", scope=scope)
    git(repo, "mv", "src", "lib")
    commit(repo, {})
    git(repo, "mv", "lib/auth.py", "lib/login.py")
    assert {note["key"]: note["renamed"] for note in ask("check")["stale"]} == {"file": "lib/login.py", "folder": "lib"}
    for key in ("file", "folder"):
        run("check", "fix", key)
    assert sorted(texts(memory.show())) == [
        "Login is in lib/login.py, not auth.pyc",
        "The src is under lib/, not at https://src/",
    ]
    assert "No stale notes" in run("check").stdout
    (repo / "lib/login.py").unlink()
    assert "file" in stale(memory)


@pytest.mark.parametrize("ending", ["correct", "keep", "forget"])
def test_a_conflict_is_flagged_and_both_stay_marked_until_it_is_settled(memory, folder, ending):
    memory.remember("Always push after a commit", key="old")
    saved = ask("remember", "Never push after a commit", "--key", "new")
    assert (saved["status"], [note["key"] for note in saved["conflicts"]]) == ("saved", ["old"])
    assert {note.key: note.conflicts for note in memory.show().notes} == {"old": ("new",), "new": ("old",)}
    assert memory.index().text.count("conflicts with") == 2
    (pair,) = ask("check")["conflicts"]
    assert (pair["note"]["key"], pair["other"]["key"]) == ("new", "old")
    run(
        *{
            "correct": ("correct", "Ask first", "--key", "old"),
            "keep": ("check", "keep", "old"),
            "forget": ("forget", "new"),
        }[ending]
    )
    memory.rebuild()
    assert (memory.check().conflicts, "conflicts with" in memory.index().text) == ([], False)


def test_conflicts_are_found_whichever_way_a_note_comes_and_rewordings_can_be_merged(memory, folder, tmp_path):
    fill(folder, [("a", "The API listens on port 8080"), ("b", "The API listens on port 9090")])
    assert memory.get("a").note.conflicts == ("b",)
    memory.remember("Use npm", key="npm")
    said = tools.run(memory, "memory_save", {"action": "remember", "text": "Use pnpm, not npm"}).text
    assert "It contradicts these" in said
    lines = [f"- Component{number} has an owner\n" for number in range(40)]
    (tmp_path / "a.md").write_text("".join([*lines, "- Builds need Node 18\n", "- Builds need Node 22\n"]))
    memory.import_(tmp_path / "a.md")
    assert memory.get("builds_need_node_18").note.conflicts == ("builds_need_node_22",)
    memory.remember("Never use `as` casts in TypeScript", key="one")
    assert "check merge two" in run("remember", "In TypeScript, do not use `as` casts", "--key", "two").stdout
    memory.check("merge", "two")
    assert [note.key for note in memory.trash().notes] == ["one"]
    with refused("not_found"):
        memory.check("merge", "a")


def test_most_conflicts_and_few_distinct_pairs_are_flagged():
    found = runpy.run_path(str(ROOT / "scripts" / "measure_conflicts.py"))["measure"](DATA / "note-pairs.json")
    assert found["conflict"]["shown"] >= 0.9 * found["conflict"]["all"]
    assert found["conflict"]["labelled"] >= 0.5 * found["conflict"]["all"]
    assert (found["distinct"]["labelled"], found["conflict"]["merged"]) == (0, 0)


def test_a_numbered_series_is_no_conflict(memory, folder):
    fill(folder, [(f"n{number}", f"Shelf {number} holds the spare parts") for number in range(40)])
    assert not memory.remember("Shelf 99 holds the spare parts").conflicts + memory.check().conflicts


@pytest.mark.parametrize("ending", ["merge", "delete"])
def test_a_note_is_labelled_elsewhere_while_its_branch_is_unmerged(memory, repo, tmp_path, ending):
    for name in ("feature", "other"):
        git(repo, "worktree", "add", "-q", "-b", f"ana/{name}", tmp_path / name)
        commit(tmp_path / name, {name: ""})
    feature, other = Memory(tmp_path / "feature"), Memory(tmp_path / "other")
    feature.remember("The flag is called beta", key="flag")
    commit(repo, {"a": ""})
    memory.remember("Said on the trunk", key="trunk")
    git(repo, "pack-refs", "--all")
    assert feature.get("flag").note.labels == feature.get("trunk").note.labels == []
    assert memory.get("flag").note.labels == other.get("flag").note.labels == ["from unmerged branch ana/feature"]
    assert "unmerged branch ana/feature" in memory.index().text
    git(repo, "worktree", "remove", tmp_path / "feature")
    git(repo, *(("merge", "--no-edit") if ending == "merge" else ("branch", "-D")), "ana/feature")
    labels = [] if ending == "merge" else ["from unmerged branch ana/feature"]
    assert memory.get("flag").note.labels == other.get("flag").note.labels == labels


@pytest.mark.parametrize("agent", ["claude-code", "codex", "vscode", "gemini", "cursor"])
def test_a_rule_comes_up_once_at_the_tool_call_and_decides_nothing(memory, repo, agent):
    memory.remember("Files in internal/store are generated", kind="constraint")
    memory.remember("internal/store is large", kind="fact")
    memory.correct("Never edit *.lock by hand")
    event, tool = {"gemini": ("AfterTool", "read_file"), "cursor": ("postToolUse", "Read")}.get(
        agent, ("PreToolUse", "Edit")
    )

    def edit(name, **more):
        return hook(agent, event, tool_name=tool, tool_input={"file_path": str(repo / name)}, **more)

    hook(agent, "SessionStart")
    assert edit("internal/storefront.go") is None
    output = json.dumps(edit("internal/store/db.go"))
    assert ("are generated" in output, "large" in output, "ecision" in output, "ermission" in output) == (1, 0, 0, 0)
    assert edit("internal/store/other.go") is None
    assert edit("internal/store/db.go", session_id="s2")
    assert "by hand" in json.dumps(edit("web/yarn.lock"))


def test_why_accounts_for_all_that_a_session_was_told(memory, folder):
    assert "No session" in run("why").stdout
    memory.remember("The payment gateway retries three times", key="retry")
    fill(folder, [(f"n{number}", f"Filler{number} " + "word " * 9) for number in range(300)], section="Decisions")
    told = [injected(hook("codex", "SessionStart"))]
    memory.remember("Invoices are numbered per year", key="invoices")
    told += injected(hook("codex", "UserPromptSubmit", prompt="How are invoices numbered?")).rsplit("\n", 1)
    hook("gemini", "BeforeAgent", session_id="later", prompt="hello")
    start, prompt, _ = (reply := ask("why", "s1"))["receipts"]
    assert (start["reason"], prompt["reason"], prompt["notes"][0]["key"]) == ("start", "prompt", "invoices")
    assert (len(start["notes"]) + start["omitted"], len(start["left_out"])) == (301, 20)
    assert reply["tokens"] == sum(-(-len(text.encode()) // 4) for text in told)
    assert ask("why")["session"] == "later"
    assert "Given: invoices (" in hook("codex", "UserPromptSubmit", prompt="$mem why")["reason"]


def test_check_names_a_secret_and_a_doubled_key_that_were_written_by_hand(memory, folder):
    fill(folder, [("a", f"Use {TOKEN}"), ("b", "One thing"), ("b", "Another")])
    said = run("check").stderr
    assert ("project.md:4 seems to hold a secret" in said, "the key b" in said, TOKEN in said) == (True, True, False)
    assert "seems to hold a secret" in run("status").stdout


def test_a_check_keeps_no_one_waiting_and_honours_what_happens_meanwhile(memory, folder, monkeypatch):
    others = [(f"n{number}", f"Component{number} has an owner") for number in range(40)]
    fill(folder, [("a", "Use npm"), ("b", "Use pnpm, not npm"), ("c", "The API listens on port 8080"), *others])
    survey, elsewhere = detection.survey, ThreadPoolExecutor(1)

    def interrupted(notes):
        monkeypatch.setattr(detection, "survey", survey)
        elsewhere.submit(memory.forget, "a").result(60)
        elsewhere.submit(memory.remember, "The API listens on port 9090", key="d").result(60)
        return survey(notes)

    monkeypatch.setattr(detection, "survey", interrupted)
    assert [{each.note.key, each.other.key} for each in memory.check().conflicts] == [{"c", "d"}]
    assert memory.get("c").note.conflicts == ("d",)
