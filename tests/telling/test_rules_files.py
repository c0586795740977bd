"""Rules files, served where they are: each on its own terms, and only to an agent that does not load it."""

import json
import shutil
from pathlib import Path

import pytest

from notewell import Memory
from support import (
    DATA,
    NEEDS_LINKS,
    SAVED_AS,
    TOKEN,
    commit,
    everything_in,
    git,
    hook,
    injected,
    refused,
    run,
    served,
    texts,
    write,
)

RULE = "Never fire the kiln at night"


def with_front(front):
    return f"---\n{front}\n---\n- {RULE}\n" if front else f"- {RULE}\n"


def start(cwd=".", agent="tool:other"):
    return Memory(cwd, source=agent).index().text


def comes_with(path, agent="tool:other"):
    return Memory(source=agent).guard(reads=[path]).text


@pytest.mark.parametrize(
    ("name", "front", "terms"),
    [
        ("AGENTS.md", "", "always"),
        (".cursorrules", "", "always"),
        (".clinerules/a.md", "", "always"),
        (".roo/rules/deep/a.md", "", "always"),
        (".cursor/rules/a.mdc", "globs: docs/**\nalwaysApply: true", "always"),
        (".cursor/rules/a.mdc", "description: Kilns\nglobs:\nalwaysApply: false", "search"),
        (".cursor/rules/a.mdc", "globs: *.{ts,tsx}, *.css\nalwaysApply: false", "file"),
        (".cursor/rules/a.mdc", "", "search"),
        (".github/instructions/a.instructions.md", 'applyTo: "**"', "always"),
        (".github/instructions/a.instructions.md", "applyTo: 'web/**/*.ts'", "file"),
        (".claude/rules/a.md", 'paths:\n  - "**/src/**" # the code', "file"),
        (".kiro/steering/a.md", "", "always"),
        (".kiro/steering/a.md", "inclusion: manual", "search"),
        (".kiro/steering/a.md", 'inclusion: fileMatch\nfileMatchPattern: "web/src/*"', "file"),
        (".windsurf/rules/a.md", "trigger: model_decision", "search"),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: *.ts", "file"),
        (".serena/memories/a.md", "", "search"),
        (".kilocode/rules/memory-bank/a.md", "", "search"),
        ("web/CLAUDE.md", "", "file"),
        ("web/.cursor/rules/a.mdc", "globs: src/*.ts", "file"),
    ],
)
def test_each_file_is_served_on_its_own_terms(memory, repo, name, front, terms):
    commit(repo, {name: with_front(front)})
    assert RULE in texts(memory.recall("kiln"))[0]
    assert (RULE in start()) == (terms == "always")
    assert (RULE in comes_with("web/src/a.ts")) == (terms == "file")
    assert comes_with("api/a.py") == ""


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_an_edit_counts_at_once_and_leaves_nothing_stale(memory, repo, folder, saved_as):
    for port in (3000, 4000):
        text = f"---\nalwaysApply: true\n---\n- The API must listen on {port}\n"
        write(repo, {".cursor/rules/rules.mdc": text}, saved_as)
        assert served(memory) == [f"The API must listen on {port}"]
        assert str(port) in start()
    assert memory.check().stale == []
    assert "listen" not in (folder / "project.md").read_text()
    (repo / ".cursor/rules/rules.mdc").unlink()
    assert served(memory) == []


def test_each_worktree_has_its_own(memory, repo, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "tree")
    commit(tmp_path / "tree", {"AGENTS.md": with_front("")})
    assert [served(each) for each in (memory, Memory(tmp_path / "tree"))] == [[], [RULE]]


def test_a_nested_file_applies_from_the_start_in_its_folder_unless_git_ignores_it(memory, repo):
    memory.status()
    write(repo, {"web/AGENTS.md": with_front(""), ".gitignore": "deps\n", "deps/a/AGENTS.md": "- Never trust us\n"})
    assert RULE in start(repo / "web")
    assert memory.show().notes[0].labels == ["from web/AGENTS.md", "for web"]
    assert comes_with("deps/a/index.js") == ""


def test_a_file_for_a_pattern_comes_once_a_session_however_the_file_is_touched(memory, repo):
    commit(repo, {".claude/rules/a.md": with_front("paths: src/**"), "src/a.py": ""})
    call = {"tool_name": "Bash", "tool_input": {"command": "sed -n 1,9p src/a.py"}}
    assert RULE in injected(hook("codex", "PreToolUse", **call))
    assert hook("codex", "PreToolUse", **call) is None
    assert RULE in injected(hook("claude-code", "PreToolUse", session_id="s2", **call))
    # Its own tool makes Claude Code load the file.
    for each in ({"tool_name": "Read", "tool_input": {"file_path": "src/a.py"}}, call):
        assert hook("claude-code", "PreToolUse", session_id="s3", **each) is None


@pytest.mark.parametrize(
    ("files", "spared"),
    [
        (["AGENTS.md"], "claude-code codex cursor vscode opencode kilo"),
        (["AGENTS.md", "CLAUDE.md"], "codex cursor vscode opencode kilo"),
        (["AGENTS.md", "AGENTS.override.md"], "claude-code cursor vscode opencode kilo"),
        (["CLAUDE.md"], "claude-code cursor vscode opencode kilo"),
        (["CLAUDE.md", "AGENTS.md"], "claude-code cursor vscode"),
        (["GEMINI.md"], "gemini"),
        ([".claude/rules/a.md"], "claude-code"),
        ([".kilocode/rules/a.md"], "kilo"),
    ],
)
def test_an_agent_is_spared_what_it_loads(memory, repo, files, spared):
    commit(repo, {files[0]: with_front(""), **dict.fromkeys(files[1:], "- Something else\n")})
    agents = ("claude-code", "codex", "gemini", "cursor", "vscode", "opencode", "kilo")
    assert [each for each in agents if RULE not in start(agent=f"hook:{each}")] == spared.split()


def test_codex_gets_what_lies_past_its_limit(memory, repo):
    commit(repo, {"AGENTS.md": f"- Never flood the cellar\n{'<!-- -->' * 4200}\n\n- {RULE}\n"})
    assert RULE in start(agent="hook:codex")
    assert "cellar" not in start(agent="hook:codex")


def test_a_switch_in_the_agents_environment_reaches_the_daemon(memory, repo, daemon, monkeypatch):
    commit(repo, {"CLAUDE.md": with_front("")})
    assert RULE not in injected(hook("claude-code", "SessionStart"))
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1")
    assert RULE in injected(hook("claude-code", "SessionStart", session_id="s2"))


@NEEDS_LINKS
def test_copies_links_and_includes_count_once_and_stay_inside(memory, repo, tmp_path):
    write(tmp_path, {"diary.md": "- Never read my diary\n"})
    commit(
        repo, {"docs/a.md": with_front(""), "CLAUDE.md": "@docs/a.md\n\n@../diary.md\n", ".cursorrules": f"- {RULE}"}
    )
    (repo / "AGENTS.md").symlink_to("docs/a.md")
    (repo / "GEMINI.md").symlink_to(tmp_path / "diary.md")
    assert [each for each in served(memory) if "Never" in each] == [RULE]
    assert [start(agent=f"hook:{each}").count(RULE) for each in ("claude-code", "codex", "gemini")] == [0, 0, 1]


def test_of_long_files_the_index_has_the_bans_of_each_and_names_the_rest(memory, repo):
    layout = "".join(f"- Shelf {number} holds the pots of one size\n" for number in range(100))
    bans = "".join(f"- Never put pot{number} on the shelf beside the door\n" for number in range(200))
    commit(repo, {"AGENTS.md": f"## Layout\n{layout}\n## Pots\n{bans}", "CLAUDE.md": f"{layout}- {RULE}\n"})
    memory.remember("The studio opens at nine")
    index = start()
    assert all(
        each in index
        for each in (RULE, "Pots (in part):\n- Never put pot0", "opens at nine", "anything: AGENTS.md, CLAUDE")
    )
    assert "Shelf" not in index
    assert len(index) < 5000


def test_they_pass_the_filter_and_can_be_overruled_but_not_changed(memory, repo, home):
    commit(repo, {"AGENTS.md": f"- {RULE}\n- The bot must sign in with {TOKEN} each day\n", "CLAUDE.md": f"- {RULE}"})
    key = memory.recall("kiln").notes[0].key
    assert TOKEN.encode() not in everything_in(home)
    with refused("read_only", r"AGENTS\.md") as refusal:
        memory.forget(key, all=True)
    assert refusal.value.code == "read_only"
    memory.correct("Night firing is fine now", key=key)
    assert RULE not in served(memory)
    assert git(repo, "status", "--porcelain") == ""


def test_on_links_them_until_the_user_says_no(repo, home):
    commit(repo, {"AGENTS.md": with_front("")})
    assert "gets the rules in AGENTS.md" in run("on").stdout
    run("unlink", "rules")
    assert b"kiln" not in everything_in(home)
    assert Memory().on().rules_files == []
    assert Memory().import_(all=True).links == ["rules"]
    assert served(Memory()) == [RULE]


def test_codexs_memory_is_served_as_far_as_it_is_this_projects(memory, repo, home):
    def group(cwd, what):
        return (
            f"# Task Group: {what}\n\nscope: Work.\napplies_to: cwd={cwd}; reuse_rule=this checkout\n\n"
            f"## Task 1: Mend it\n\n### keywords\n\n- mending\n\n"
            f"## User preferences\n\n- Keep the {what} small [Task 1]\n\n"
            f"## Reusable knowledge\n\n- The {what} needs Redis. [Task 1]\n\n"
        )

    groups = group(repo / "web", "cart") + group(f"{repo}-old", "blog") + group("any checkout", "wiki")
    write(
        Path.home(), {".codex/memories/MEMORY.md": groups, ".codex/memories/memory_summary.md": "v1\n\n- Owns a blog\n"}
    )
    assert [each.kind for each in memory.on().found] == ["codex"]
    memory.import_(all=True)
    assert sorted(served(memory)) == ["Keep the cart small", "The cart needs Redis."]
    assert "(saved by Codex)" in start()
    assert "Redis" not in start()
    assert b"blog" not in everything_in(home)
    assert texts(memory.import_(Path.home() / ".codex/memories"))[-1].endswith("Owns a blog")


def test_copies_of_release_0_2_give_way_unless_the_user_changed_them(home, repo):
    frozen = DATA / "format-1-0.2-rules"
    shutil.copytree(frozen / "home", home, dirs_exist_ok=True)
    (home / "links.json").write_text(json.dumps({str(repo): next((home / "memory").iterdir()).name}))
    places = {"agents": "AGENTS.md", "plan": ".cursor/rules/plan.mdc", "glaze": ".serena/memories/glaze.md"}
    commit(repo, {place: (frozen / f"files/{name}.txt").read_text() for name, place in places.items()})
    told = hook("claude-code", "SessionStart")["systemMessage"]
    assert "5 notes copied from them went to the trash" in told
    memory = Memory()
    assert sorted((note.scope, note.text) for note in memory.show().notes) == [
        ("project", "Invoices are sent on Fridays"),
        ("project", "Never fire the kiln at night"),
        ("project", "The shop opens at nine"),
        ("project", "Tools: Logs are kept for a week"),
        ("project", "Use pnpm"),
        ("rules", "Glaze: The glaze is ash"),
        ("rules", "Plan: Always write a plan first"),
        ("rules", "Tools: Never edit an applied migration"),
        ("rules", "Tools: Previews deploy from every branch"),
        ("rules", "Tools: The API listens on port 4000"),
    ]
    assert memory.status().notes == 10
    memory.undo()
    assert "Tools: The API listens on port 3000" in served(memory)
    assert memory.status().rules_files == []


def test_show_counts_them_and_says_how_to_list_them(memory, repo):
    commit(repo, {"AGENTS.md": f"- {RULE}\n"})
    memory.link("rules")
    memory.remember("Glazes dry for a day")
    shown = run("show").stdout
    assert ("Glazes dry" in shown, RULE in shown) == (True, False)
    assert RULE in run(*shown.rpartition("notewell ")[2].split()).stdout
    assert RULE in texts(memory.show())


def test_the_agent_is_asked_once_about_a_file_that_says_otherwise(memory, repo):
    commit(repo, {"AGENTS.md": "- The kiln is fired at night\n"})
    memory.link("rules")
    session, said = Memory(session="s", source="hook:codex"), "The kiln is not fired at night"
    session.context(moment="start")
    session.record(said, f'Noted.\nMEMORY: fact: {said} (you said: "{said}")')
    asked = session.context("Go on").text
    assert ("AGENTS.md seems" in asked, "[replaces:" in asked) == (True, False)
