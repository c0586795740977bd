"""The Memory page and the view, several folders in one window, and the oldest editor. Each test is a whole story."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

from notewell import Memory
from real_editor import start_editor
from scripted import Call, Model
from support import (
    HEAVY,
    ask,
    claude_session,
    commit,
    eventually,
    fill,
    hook,
    injected,
    json_lines,
    make_repo,
    mark,
    run,
    texts,
)

pytestmark = [HEAVY, pytest.mark.timeout(900)]
HOSTILE = "<img src=x onerror=alert(1)> [click](command:workbench.action.quit) **bold**"
LONG = "Releasing:\n\n1. Tag the commit\n2. " + "Wait for the build. " * 170 + "\n3. Announce it"
NO_MARKUP = ">= 3: Skip __init__.py, _id and type_, count(*), sum(*), calls[a](b) and src/*/gen/*/x in C:\\a\\.cache"
WIDE_ROW = "| Run | When |\n|---|---|\n| ls | wc -l | never on prod |"
GLAZES = "# Glaze shed\n\n## Mixing\n\n- Sieve each batch through `80 mesh` twice\n- Label the bucket with its date\n"


def add_past_sessions(memory, repo):
    """One has only a digest, one is long, and a receipt names the long one."""
    claude_session(repo, "old", "Draw the letterhead.", days=900)
    steps = [f"Polish widget w{number}." for number in range(60)]
    claude_session(repo, "long", *steps[:30])
    claude_session(repo, "long", f"Why does the zeppelin manifest overflow?\n```\n{HOSTILE}\n```", answer=HOSTILE)
    claude_session(repo, "long", *steps[30:])
    memory.import_(sessions=True)
    hook("codex", "SessionStart", source="startup")
    (log,) = Path(memory.status().folder).glob("*/sessions/*.jsonl")
    entry = json.loads(log.read_text().splitlines()[-1])
    entry["receipts"][0] |= {"why": "Said in earlier sessions", "notes": [], "left_out": [], "sessions": ["long"]}
    json_lines(log, [entry])


def add_real_notes(memory, repo):
    rules = "# Rules\n\n## Kilns\n\n- Never open a hot kiln\n- Always log each firing\n"
    commit(repo, {"src/auth.py": "def login(): pass\n", "CLAUDE.md": rules, "docs/glazes.md": GLAZES})
    memory.import_("docs/glazes.md")
    for text in ("The API listens on port 8080", "The API listens on port 9090", "Logins are checked in src/auth.py"):
        memory.remember(text)
    for text in (LONG, HOSTILE, NO_MARKUP, WIDE_ROW):
        memory.remember(text)
    chat = Memory(repo, source="hook:claude-code", session="ruling")
    for number in range(12):
        chat.record(f"Sort bin b{number}.", "Done.")
    said = "and stop moving crates by hand"
    chat.record(f"Count the crates {said}", mark("Crates are never moved by hand", said) + ' [when: run "mv crate"]')


def read_notes(editor, page):
    keys, frame = editor.page.keyboard, page.frame
    expect(frame.get_by_text("50 of 10,012")).to_be_visible()
    expect(page.row("onerror")).to_contain_text(
        "<img src=x onerror=alert(1)> click (command:workbench.action.quit) bold"
    )
    expect(frame.locator("main img, main a")).to_have_count(0)
    expect(page.row("Skip")).to_contain_text(NO_MARKUP)
    expect(page.row("wc -l")).to_contain_text("never on prod")
    expect(page.button("Forget")).to_have_count(1)

    long = page.row("Releasing")
    expect(long.locator("ol > li")).to_have_count(3)
    assert long.bounding_box()["height"] < 220
    page.click("Releasing")
    keys.press("ArrowRight")
    eventually(lambda: long.bounding_box()["height"] > 300)
    keys.press("e")
    expect(page.box).to_have_value(LONG)
    keys.type(". The password page is marzipan4471")
    keys.press("Control+Enter")
    page.button("This Is No Secret").click()
    expect(page.status).to_contain_text("Changed it")
    assert f"{LONG}. The password page is marzipan4471" in texts(Memory().recall("announce"))
    page.search.fill("announcing")
    expect(long.locator("mark")).to_have_text("Announce")
    expect(long.locator("mark")).to_be_in_viewport()

    page.search.fill("glaze")
    expect(page.rows).to_have_count(2)
    expect(frame.locator(".heading")).to_have_text(re.compile("Glaze shed › Mixing.*imported from docs/glazes.md"))
    expect(page.row("Sieve").locator("code")).to_have_text("80 mesh")

    page.search.fill("moved by hand")
    rule = page.row("Crates are never moved")
    expect(rule).to_contain_text(
        re.compile('Pauses.*run "mv crate".*not needed yet.*learnt in Claude Code.*Sort bin b0')
    )
    call = {"session_id": "mover", "tool_name": "Bash", "tool_input": {"command": "mv crate x"}}
    assert hook("claude-code", "PreToolUse", **call)["hookSpecificOutput"]["permissionDecision"] == "deny"
    expect(rule).to_contain_text("held 1 time")
    rule.get_by_role("button", name="You said").click()
    expect(page.reader.locator(".found mark")).to_have_text("and stop moving crates by hand")
    expect(page.reader.locator(".found")).to_be_in_viewport()
    keys.press("Escape")
    expect(rule).to_be_focused()

    page.search.fill("c4242")
    page.act("s4242 ", "Edit")
    frame.get_by_label("Calls that would break it").fill('run "mv c4242"')
    keys.press("Control+Enter")
    expect(page.row("s4242 ")).to_contain_text(re.compile('Pauses.*run "mv c4242"'))
    assert Memory(session="s").guard(commands=["mv c4242 x"]).verdict == "deny"
    page.search.fill("zebra")
    expect(frame.get_by_text("No note matches")).to_be_visible()
    page.search.fill("c777")
    page.row("s777 holds").hover()
    page.button("Forget").first.dblclick(delay=100)
    expect(page.status).to_contain_text("s777")
    page.go("Trash")
    page.act("Shelf", "Restore")
    expect(frame.get_by_text("The trash is empty")).to_be_visible()


def settle_doubts(editor, page, repo):
    page.go("To check")
    older, newer = (page.frame.get_by_role("group", name=name) for name in ("Older", "Newer"))
    expect(newer).to_contain_text("9090")
    assert older.bounding_box()["y"] == newer.bounding_box()["y"]
    page.act("9090", "Keep Both")
    expect(newer).to_have_count(0)
    editor.command("Notewell: Undo Last Change")
    older.hover()
    older.get_by_role("button", name="Forget This One").click()
    expect(page.status).to_contain_text("8080")
    (repo / "src/auth.py").rename(repo / "src/login.py")
    page.act("Logins are checked", "Use the New Path")
    expect(page.status).to_contain_text("The note now names src/login.py")


def preview_sessions(page):
    page.go("Next session")
    frame = page.frame
    for agent, title in (("vscode", "VS Code"), ("codex", "Codex")):
        frame.get_by_role("combobox", name="Agent").select_option(label=title)
        expect(frame.locator("summary", has_text="told to read the rest")).to_have_count(int(agent == "codex"))
        expect(frame.locator("summary", has_text="reads them by itself")).to_have_count(int(agent == "vscode"))
        printed = injected(hook(agent, "SessionStart", session_id=f"new {agent}", source="startup"))
        assert frame.locator(".next pre").text_content() == printed
        expect(frame.locator(".given li:not(.aside)")).to_have_count(printed.count("\n- "))
    expect(frame.locator("summary", has_text="no room")).to_contain_text(re.compile(r"9,\d{3} notes"))
    frame.locator("summary", has_text="Codex,").last.click()
    page.button("Read That Session").click()
    expect(page.reader).to_contain_text("Polish widget w0.")


def read_past_sessions(editor, page):
    keys, reader = editor.page.keyboard, page.reader
    page.go("Notes")
    page.search.fill("zeppelin manifest")
    page.frame.get_by_role("button", name="from past sessions").click()
    hit = page.row("manifest overflow?")
    expect(hit).to_be_focused()
    expect(hit).to_contain_text(re.compile(r"You.*\d{4}.*turn 31"))
    keys.press("Enter")
    expect(reader.locator(".found")).to_be_focused()
    expect(reader.locator(".found mark").first).to_be_in_viewport()
    expect(reader.locator(".from-pasted")).to_contain_text(HOSTILE)
    expect(reader.locator("img, a")).to_have_count(0)
    for key in ("Home", "ArrowUp"):
        keys.press(key)
    expect(reader.get_by_role("listitem")).to_have_count(80)
    for label in ("Show Earlier", "Show Later"):
        page.button(label).click()
        expect(page.button(label)).to_have_count(0)
    expect(reader.get_by_role("heading")).to_have_text([re.compile(f"Turn {number}") for number in range(1, 62)])
    keys.press("Escape")
    expect(hit).to_be_focused()

    page.search.fill("")
    page.act("letterhead", "Read")
    expect(reader).to_contain_text("Importing again fills it in")
    page.button("Back").click()
    expect(page.row("letterhead")).to_be_focused()


def wait_for_a_slow_list(page, daemon):
    os.kill(daemon, signal.SIGSTOP)
    try:
        page.search.fill("widget")
        expect(page.frame.get_by_text("Loading…")).to_be_visible()
        expect(page.rows).to_have_count(0)
    finally:
        os.kill(daemon, signal.SIGCONT)
    expect(page.rows.first).to_contain_text("widget")


def test_the_page_reads_well_among_10000_notes(memory, repo, folder, tmp_path, daemon):
    fill(folder, [(f"n{number}", f"Shelf s{number} holds crate c{number}") for number in range(10_000)])
    os.utime(folder / "project.md", (1e9, 1e9))
    add_real_notes(memory, repo)
    add_past_sessions(memory, repo)
    with start_editor(tmp_path, installed=True) as editor:
        editor.set_up(repo)
        editor.make_room()
        page = editor.open_page()
        read_notes(editor, page)
        settle_doubts(editor, page, repo)
        preview_sessions(page)
        read_past_sessions(editor, page)
        wait_for_a_slow_list(page, daemon)


def test_with_several_folders_everything_means_the_chosen_project(memory, repo, tmp_path, with_daemon):
    first = make_repo(tmp_path / "first", {"plan.txt": "Lamps are green"})
    Memory(first).on()
    workspace = tmp_path / "both.code-workspace"
    workspace.write_text(json.dumps({"folders": [{"path": str(first)}, {"path": str(repo)}]}))
    with Model() as model, start_editor(tmp_path, model.url, installed=True) as editor:
        editor.set_up(workspace)
        editor.enable_chat()
        expect(editor.status).to_contain_text("choose a project")
        editor.say("Never deploy on Mondays.")
        editor.answered("Done.")
        editor.status.click()
        editor.picker.get_by_text("shop", exact=True).click()
        expect(editor.status).to_contain_text("Memory: shop")

        editor.say("@memory /remember Widgets are blue")
        editor.answered("shop: Saved: Widgets are blue")
        editor.new_chat()
        model.plan = ["Relayed."]
        editor.say("/mem remember Gadgets are red")
        editor.answered("Relayed.")
        assert "shop: Saved: Gadgets are red" in model.seen()
        model.plan = [Call("memory_save", {"action": "forget", "query": "gadgets"}), "Gone."]
        editor.say("Never push to main. Drop the gadgets")
        question = editor.tab("approval")
        expect(question.get_by_role("alert")).to_have_text("Forget this in the memory of shop?")
        expect(question.get_by_text("Gadgets are red")).to_be_visible()
        question.get_by_role("button", name="Forget").click()
        editor.answered("Gone.")
        assert "Widgets are blue" in model.seen()
        eventually(lambda: sorted(texts(memory.show())) == ["Never push to main.", "Widgets are blue"])
        assert (Memory(first).show().notes, Memory(first).show().digests) == ([], [])

        editor.say("/mem inspect")
        expect(editor.picker).to_contain_text(memory.status().folder)
        editor.page.keyboard.press("Escape")
        editor.answered("Done.")
        page = editor.open_page()
        expect(page.row("Widgets are blue")).to_be_visible()

        editor.page.keyboard.press("Control+p")
        editor.picker.locator("input").fill("plan.txt")
        editor.picker.get_by_text("plan.txt").first.click()
        editor.page.locator(".editor-instance .view-lines", has_text="Lamps").click()
        editor.page.keyboard.press("Control+a")
        editor.command("Notewell: Remember Selection")
        expect(editor.notification("first: Saved “Lamps are green”")).to_be_visible()
        assert texts(Memory(first).show()) == ["Lamps are green"]
        editor.panel.locator("#chooseProject").click()
        editor.picker.get_by_text("first", exact=True).click()
        expect(editor.status).to_contain_text("Memory: first")
        expect(editor.open_page().rows).to_have_text([re.compile("Lamps are green")])


def test_the_view_and_the_page_work_in_the_oldest_editor_which_has_no_chat(repo, tmp_path, with_daemon):
    with start_editor(tmp_path, installed=True, oldest=True) as editor:
        keys = editor.page.keyboard
        editor.set_up(repo)
        editor.command("Notewell: Remember")
        editor.picker.get_by_placeholder("Use pnpm").fill("Tabs are wide")
        keys.press("Enter")
        editor.notification("not saved yet").get_by_role("button", name="Switch On and Save").click()
        expect(editor.notification("Saved “Tabs are wide”")).to_be_visible()
        for text in ("Ports are even", LONG):
            run("remember", text)
        page = editor.open_page()
        expect(editor.switch("Project memory")).to_be_checked()
        expect(editor.panel.get_by_text("Auto-save model")).to_have_count(0)
        page.click("Tabs are wide")
        page.click("Ports are even", "Control")
        keys.press("Delete")
        expect(page.status).to_contain_text("Moved 2 notes to the trash")
        page.act("Releasing", "Edit")
        expect(page.box).to_have_value(LONG)
        assert texts(ask("show")) == [LONG]
