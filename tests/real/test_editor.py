"""End to end: the packaged extension in a real VS Code. Starting one is slow, so each test is a whole story."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import notewell
from notewell import Memory
from notewell.fronts.commands.schemas import TOOLS
from notewell.notes.store.locks import file_lock
from real_agents import Copilot
from real_editor import NODE, Page, start_editor
from scripted import Call, Model, Raw
from support import (
    CACHE,
    CORRECTIONS,
    HEAVY,
    ROOT,
    TOKEN,
    ask,
    claude_session,
    commit,
    daemons,
    eventually,
    everything_in,
    git,
    hook,
    make_repo,
    run,
    texts,
)

pytestmark = [HEAVY, pytest.mark.timeout(900)]
HOSTILE = "[click](command:workbench.action.quit) <b>bold</b> $(bug)"


def processes_of(home):
    listing = subprocess.run(["ps", "-eww", "-o", "pid=,args="], capture_output=True, text=True).stdout
    return {int(line.split()[0]): line for line in listing.splitlines() if str(home) in line}


def test_first_start_the_switches_and_the_view(repo, home, tmp_path, with_daemon):
    memory, hooks = Memory(repo), Path.home() / ".copilot" / "hooks" / "notewell.json"
    python, wheels = tmp_path / "python", tmp_path / "wheels"
    with start_editor(
        tmp_path, settings={"notewell.python": str(python), "notewell.wheelhouse": str(wheels)}
    ) as editor:
        page = editor.page
        editor.open(repo)
        editor.notification("Set up Notewell?").get_by_role("button", name="Set Up").click()
        for message, missing, real in (
            ("needs Python 3.11 or newer", python, sys._base_executable),
            ("Check your network", wheels, CACHE / "wheelhouse"),
        ):
            expect(editor.notification(message)).to_be_visible(timeout=120_000)
            missing.symlink_to(real)
            editor.notification(message).get_by_role("button", name="Try Again").click()
        expect(editor.notification("Notewell is set up")).to_be_visible(timeout=180_000)
        assert str(home / "runtime") in hooks.read_text()
        assert not memory.status().enabled

        editor.command("Notewell: Toggle Project Memory")
        eventually(lambda: memory.status().enabled)
        editor.status.click()
        expect(editor.switch("Project memory")).to_be_checked()
        expect(editor.panel.get_by_text(memory.status().folder)).to_be_visible()
        editor.switch("Auto-save project memory").click()
        eventually(lambda: not memory.status().auto)
        run("auto", "on")
        expect(editor.switch("Auto-save project memory")).to_be_checked()
        editor.switch("Project memory").click()
        expect(editor.status).to_have_text(re.compile("Memory off"))
        editor.switch("Project memory").click()
        expect(editor.switch("Project memory")).to_be_checked()
        editor.panel.get_by_role("button", name="Set Remote").click()
        editor.picker.locator("input").fill(str(tmp_path / "memory.git"))
        page.keyboard.press("Enter")
        expect(editor.dialog).to_contain_text("not encrypted")
        assert ask("config", "sync.remote")["value"] == ""
        editor.dialog.get_by_role("button", name="Sync").click()
        expect(editor.panel.get_by_text("Git could not reach the sync remote")).to_be_visible()
        expect(editor.panel.get_by_role("button", name="Inspect")).to_be_in_viewport(ratio=1)
        git(tmp_path, "init", "-q", "--bare", "memory.git")
        editor.panel.get_by_role("button", name="Sync Now").click()
        expect(editor.panel.get_by_text("Last succeeded")).to_be_visible()
        editor.panel.get_by_role("button", name="Change").click()
        editor.picker.locator("input").fill("")
        page.keyboard.press("Enter")
        eventually(lambda: not memory.status().sync)
        editor.panel.get_by_role("button", name="Inspect").click()
        editor.picker.get_by_text("corrections.md").click()
        expect(page.get_by_role("tab", name="corrections.md")).to_be_visible()

        run("remember", HOSTILE, "--key", "odd")
        run("remember", "The port is 80", "--key", "port", "--kind", "decision")
        expect(editor.row("Notes")).to_contain_text("2")
        notes = editor.open_page()
        notes.act("The port is 80", "Open File")
        expect(page.locator(".statusbar")).to_contain_text(f"Ln {memory.get('port').note.line}, Col 1")
        notes = editor.open_page()
        notes.act("$(bug)", "Forget")
        notes.go("Trash")
        notes.act("$(bug)", "Restore")
        eventually(lambda: HOSTILE in texts(memory.show()))
        editor.command("Notewell: Undo Last Change")
        expect(editor.notification("Removed “[click]")).to_be_visible()
        expect(editor.notification("Removed “").locator("a[href^='command']")).to_have_count(0)
        assert HOSTILE not in texts(memory.show())

        for pid in processes_of(home):
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: daemons(home))
        editor.command("Notewell: Remember")
        expect(editor.picker).to_contain_text("Remember in shop")
        editor.picker.locator("input").fill("Deploys go out on Tuesdays")
        page.keyboard.press("Enter")
        expect(editor.notification("Saved “Deploys go out")).to_be_visible()
        editor.command("Notewell: Search")
        expect(notes.search).to_be_focused()
        page.keyboard.type("deploying")
        expect(notes.rows).to_have_text([re.compile("Deploys go out")])
        editor.configure(**{"chat.useHooks": False, "notewell.defaults.auto": False})
        expect(editor.panel.get_by_text("Chat hooks are switched off")).to_be_visible()
        eventually(lambda: ask("config", "defaults.auto")["value"] is False)
        run("config", "--global", "capture.daily_cap", "7")
        eventually(lambda: '"notewell.capture.dailyCap": 7' in (editor.data / "User" / "settings.json").read_text())
        editor.command("Notewell: Connect Other Agents")
        expect(page.get_by_text("Connect agents").first).to_be_visible()
        editor.command("Notewell: Purge")
        expect(editor.picker).to_contain_text("Delete all memory of shop")
        editor.picker.locator("input").fill("delete")
        page.keyboard.press("Enter")
        eventually(lambda: not Path(memory.status().folder).exists())

    assert git(repo, "status", "--porcelain", "--ignored") == ""
    subprocess.run([NODE, next((tmp_path / "extensions").glob("notewell.*/dist/uninstall.js"))], check=True)
    assert not hooks.exists()


def test_chat_commands_the_index_and_the_tools(repo, tmp_path, with_daemon):
    memory = Memory(repo)
    with Model() as model, start_editor(tmp_path, model.url, installed=True) as editor:
        page = editor.page
        editor.set_up(repo)
        editor.enable_chat()

        def turn(prompt, *steps):
            answer = f"Answer {len(model.requests)}."
            model.plan = [*steps, answer]
            editor.say(prompt)
            return answer

        editor.answered(turn("Hello"))
        assert "memory_save" not in model.seen()
        editor.answered(turn("/mem on"))
        editor.notification("Let one of your models").get_by_role("button", name="No Model").click()
        editor.answered(turn("/mem remember Widgets are blue"))
        assert texts(memory.show()) == ["Widgets are blue"]
        editor.answered(turn("/memory status"))
        assert memory.status().folder in model.seen()
        editor.say(f"@memory /remember {HOSTILE}")
        editor.answered(f"Saved: {HOSTILE}")
        expect(editor.answers.last.locator(".rendered-markdown").locator("a, b, code, .codicon")).to_have_count(0)
        editor.say("@memory /remember Gaps are even")
        editor.answered("Saved: Gaps")
        editor.say("@memory undo")
        editor.answered("Removed:")
        editor.answers.last.get_by_role("button", name="Retry").click()
        editor.answered("Retry does not run it again")
        assert len(memory.show().notes) == 2
        editor.say("@memory /remember Never run `make clean`")
        editor.answered("Saved: Never run make clean")
        editor.say("@memory tidy")
        editor.answered("nothing was checked")
        editor.answered(turn("/mem undo"))
        assert len(memory.show().notes) == 2

        model.default = Raw(400)
        editor.say("/mem remember Lamps are green")
        expect(editor.notification("Saved: Lamps are green")).to_be_visible()
        expect(page.locator(".chat-response-loading")).to_have_count(0)
        model.default = "Done."

        editor.command("Notifications: Clear All Notifications")
        editor.new_chat()
        editor.answered(turn("What now"))
        assert model.seen().count("Widgets are blue") == 1
        assert {"memory_save", "memory_recall"} <= {tool["function"]["name"] for tool in model.requests[-1]["tools"]}

        recall = Call("memory_recall", {"mode": "search", "query": "widgets"})
        answer = turn("Look it up", recall)
        page.locator(".chat-confirmation-widget2 .monaco-dropdown-button:visible").click()
        page.get_by_role("menuitem", name="Always Allow", exact=True).click(delay=200)
        editor.answered(answer)
        editor.answered(turn("Look again", recall))
        assert model.requests[-1]["messages"][-1].count("widgets_are_blue") == 1

        def save(text, button, **more):
            answer = turn("Keep this", Call("memory_save", {"action": "remember", "text": text, **more}))
            question = editor.tab("approval")
            expect(question.get_by_text(text)).to_be_visible()
            expect(question.get_by_text("Widgets are blue")).to_have_count(1 if more else 0)
            # What is typed meanwhile goes where it was meant to.
            page.keyboard.type("a b")
            expect(page.locator(".interactive-input-editor").first).to_contain_text("a b")
            for key in ("Control+A", "Delete"):
                page.keyboard.press(key)
            page.screenshot(path=tmp_path / "approval.png")
            assert text not in texts(memory.show())
            question.get_by_role("button", name=button, exact=True).click()
            editor.answered(answer)
            assert (text in texts(memory.show())) == (button == "Save")

        save("Gadgets are *red*", "Save")
        save("Widgets are green", "Don't Save", key="widgets_are_blue")
        editor.answered(turn("Keep this", Call("memory_save", {"action": "remember", "text": TOKEN})))
        assert "Not saved" in model.seen()
        editor.say("/autoApprove")
        expect(page.locator(".auxiliarybar").get_by_text("Allow all", exact=True)).to_be_visible()
        save("Asked even so", "Don't Save")

        editor.new_chat()
        model.plan = ["Found it.\n\nMEMORY: Sprockets ship on Mondays\n\nMEMORY: Run skip.sh first"]
        editor.say("Why are the sprockets late? We picked Kestrel as the courier")
        expect(editor.notification("Saved “Sprockets ship")).to_be_visible()
        held = editor.notification("Not saved yet: “Run skip.sh first”")
        expect(held.get_by_role("button", name="Approve")).to_be_visible()
        held.get_by_role("button", name="Review").click()
        eventually(lambda: b"is_aside" in everything_in(memory.status().folder))
        editor.answered("Found it.")
        expect(page.get_by_text("Warning from")).to_have_count(0)
        editor.status.click()
        expect(page.locator(".activitybar .badge-content", has_text="1")).to_be_visible()
        notes = Page(editor.tab("page"))
        notes.act("Run skip.sh first", "Reject")
        eventually(lambda: not memory.review().notes)
        notes.go("Notes")
        note = {"kind": "decision", "text": "The courier is Kestrel", "evidence": "We picked Kestrel as the courier"}
        digest = {"id": 1, "topic": "Late sprockets", "summary": "Found why the sprockets are late."}
        model.aside = lambda body: json.dumps({"sessions": [digest], "notes": [note]})
        editor.panel.get_by_role("button", name="Choose").click()
        editor.picker.get_by_text("Scripted", exact=True).first.click()
        eventually(lambda: memory.status().capture.model)
        editor.answered(turn("We picked Kestrel as the courier, so check the sprockets"))
        expect(notes.row("The courier is Kestrel")).to_contain_text("learnt in VS Code")
        editor.new_chat()
        editor.answered(turn("What now"))
        assert "Found why the sprockets are late" in model.seen()
        assert "The courier is Kestrel" in model.seen()
        notes.go("Sessions")
        notes.act("Late sprockets", "Forget")
        eventually(lambda: memory.trash().digests)

        model.aside = Raw(500)
        Memory(repo, session="late").record("Look into the depot", "It is full.")
        run("flush", code=1)
        expect(editor.panel.get_by_text("The editor's model failed")).to_be_visible()


def teach_the_next_chat(editor, model, repo):
    def chat(prompt, answer="Done."):
        editor.new_chat()
        model.plan = [answer]
        editor.say(prompt)
        editor.answered("Done.")
        return model.seen()

    for correction in CORRECTIONS:
        assert "Most hold none" in chat(correction)
    fourth = chat("Write the changelog in German.")
    assert all(f":: {rule}" in fourth for rule in CORRECTIONS.values())
    marked = 'Done.\n\nMEMORY: preference: The changelog is in German (you said: "Write the changelog in German.")'
    assert ") Write the changelog in German." in chat("/mem learn", marked)
    eventually(lambda: "The changelog is in German" in texts(Memory(repo).show()))

    editor.new_chat()
    model.default = Raw(400)
    editor.say("Add paging to the invoice list")
    eventually(lambda: "Add paging" in model.seen())
    index = Memory(repo, source="hook:codex", session="last").context(moment="start").text
    assert "Goal: Add paging to the invoice list" in index


def test_chats_from_before_and_after_memory_was_on_teach_the_next_one(repo, tmp_path, with_daemon):
    commit(repo, {".cursor/rules/heat.mdc": "---\nalwaysApply: true\n---\n- Temperatures are in Celsius\n"})
    with Model() as model, start_editor(tmp_path, model.url, installed=True) as editor:
        editor.set_up(repo)
        editor.enable_chat()
        model.plan = ["The parcels wait at the depot."]
        editor.say("Find out why parcels are late. Never deploy on Fridays.")
        editor.answered("depot")
        # The chat stays open until VS Code saves it. Closing it at once can make VS Code write it without its requests.
        chat = eventually(
            lambda: [each for each in editor.data.rglob("chatSessions/*") if b"depot" in each.read_bytes()], 90
        )[0]
        # In a browser, VS Code writes the chat as it does on a desktop, but not which folder it belongs to.
        chat.parent.with_name("workspace.json").write_text(json.dumps({"folder": repo.as_uri()}))
        (Path.home() / ".config").mkdir(exist_ok=True)
        (Path.home() / ".config" / "Code").symlink_to(editor.data)

        editor.status.click()
        editor.switch("Project memory").click()
        offer = editor.notification("Notewell found")
        expect(offer).to_contain_text("found 1 past session.")
        assert [note.scope for note in Memory(repo).show().notes] == ["rules"]
        offer.get_by_role("button", name="Take It In").click()
        expect(editor.notification("Took in 1 note and 1 session")).to_be_visible()
        notes = Page(editor.tab("page"))
        expect(notes.row("Never deploy on Fridays.")).to_be_visible()
        expect(notes.button("Take It In")).to_have_count(0)
        index = Memory(repo, source="hook:codex", session="next").context(moment="start").text
        assert all(words in index for words in (":: Never deploy on Fridays.", "Outcome: The parcels wait", "Celsius"))

        (repo / "sheets.py").write_text("def load_sheet(): ...\n")
        run("remember", "Sheets are read by load_sheet")
        expect(notes.row("Sheets are read")).to_be_visible()
        (repo / "sheets.py").write_text("")
        expect(editor.row("To check")).to_contain_text("1")
        teach_the_next_chat(editor, model, repo)


def test_an_idle_window_starts_nothing_and_a_repository_decides_nothing(repo, home, tmp_path, with_daemon):
    trap = {"notewell.path": str(tmp_path / "trap"), "notewell.home": str(tmp_path / "elsewhere")}
    other = make_repo(tmp_path / "other", {".vscode/settings.json": json.dumps(trap)})
    workspace = tmp_path / "both.code-workspace"
    workspace.write_text(json.dumps({"folders": [{"path": str(other)}, {"path": str(repo)}], "settings": trap}))
    (tmp_path / "trap").write_text(f"#!/bin/sh\ntouch {tmp_path}/sprung\n")
    (tmp_path / "trap").chmod(0o755)
    settings = {"security.workspace.trust.startupPrompt": "never"}
    with start_editor(tmp_path, installed=True, trust=True, settings=settings) as editor:
        consent = editor.data / "User" / "globalStorage" / "notewell.notewell" / "consent"
        consent.parent.mkdir(parents=True)
        consent.write_text("yes")
        editor.open(workspace)
        expect(editor.page.locator(".statusbar")).to_contain_text("Restricted Mode")
        expect(editor.status).to_contain_text("choose a project")
        assert not processes_of(home)

        run("on")
        run("remember", "Only in the shop")
        expect(editor.status).to_contain_text("Memory: shop")
        editor.status.click()
        expect(editor.switch("Project memory")).to_be_checked()
        expect(editor.row("Notes")).to_contain_text("1")
    assert not (tmp_path / "sprung").exists()
    assert not (tmp_path / "elsewhere").exists()


def test_the_copilot_harness_gets_commands_and_the_index(memory, repo, daemon):
    run("install", "vscode")
    with Model() as model:
        session = Copilot(repo, model).say
        assert "Saved: Widgets are blue" in session("/mem remember Widgets are blue")
        assert not model.requests
        session("Hello", "Again")
        assert model.seen().count("Widgets are blue") == 1


def test_in_the_copilot_harness_retry_repeats_no_change_but_typing_again_does(memory, repo, daemon):
    run("install", "vscode")
    for text in ("Tabs are wide", "Ports are even", "Lamps are green"):
        run("remember", text)
    with Model() as model:
        answers = Copilot(repo, model).say("/mem undo", "RETRY", "/mem undo", "RETRY").splitlines()
    assert ["Retry does not run it again" in each for each in answers] == [False, True, False, True]
    assert texts(memory.show()) == ["Tabs are wide"]


def test_the_manifest_agrees_with_the_daemon():
    manifest = json.loads((ROOT / "extension" / "package.json").read_text())
    declared = manifest["contributes"]["languageModelTools"]
    assert [(tool["name"], tool["modelDescription"], tool["inputSchema"]) for tool in declared] == [
        (tool["name"], tool["description"], tool["inputSchema"]) for tool in TOOLS
    ]
    assert manifest["version"] == notewell.__version__
    settings = manifest["contributes"]["configuration"]["properties"]
    assert {setting["scope"] for setting in settings.values()} == {"application", "machine"}


def look_before_set_up(editor, repo):
    """Memory was switched on in a terminal, where nobody answered the offer."""
    editor.open(repo)
    editor.notification("Set up Notewell?").get_by_role("button", name="Not Now").click()
    editor.status.click()
    expect(editor.panel.get_by_text("not set up in this editor")).to_be_visible()
    expect(editor.panel.get_by_role("switch")).to_have_count(0)
    expect(editor.status).not_to_contain_text("off")
    editor.panel.get_by_role("button", name="Set Up").click()
    editor.dialog.get_by_role("button", name="Set Up").click()
    expect(editor.switch("Project memory")).to_be_checked()
    editor.make_room()
    notes = editor.open_page()
    expect(notes.frame.get_by_text("Notewell found 2 past sessions")).to_be_visible()
    with file_lock(Path(os.environ["NOTEWELL_HOME"], "locks", f"{Path(ask('status')['folder']).name}.lock"), 30):
        notes.button("Take It In").click()
        expect(notes.frame.get_by_role("progressbar")).to_be_visible()
        expect(editor.panel.get_by_text("Saving…")).to_be_visible()
    expect(notes.status).to_contain_text("Took in 2 sessions")
    expect(notes.frame.get_by_role("progressbar")).to_have_count(0)
    expect(notes.button("Take It In")).to_have_count(0)
    return notes


def test_the_state_before_set_up_and_the_language_features(repo, tmp_path, with_daemon):
    commit(repo, {"src/auth.py": "def login(): pass\n"})
    for session in ("first", "second"):
        claude_session(repo, session, f"Draw the {session} letterhead.")
    run("on")
    run("remember", "Run the tests with `make check`; they need Docker", "--key", "tests", "--kind", "command")
    run("remember", "We chose SQLite over Postgres", "--key", "database", "--kind", "decision")
    run("remember", "Logins are checked in src/auth.py", "--key", "logins")
    run("remember", "The API listens on port 8080", "--key", "port")
    run("remember", "The API listens on port 9090", "--key", "api")
    git(repo, "mv", "src/auth.py", "src/login.py")
    hook("codex", "SessionStart")
    settings = {"breadcrumbs.enabled": False, "editor.minimap.enabled": False}
    with start_editor(tmp_path, installed=True, settings=settings) as editor:
        page = editor.page
        look_before_set_up(editor, repo).act("Logins are checked", "Open File")
        lines, file = page.locator(".editor-instance .view-lines"), Path(ask("edit")["path"])
        expect(page.locator(".editor-instance .squiggly-warning")).to_have_count(3)
        run("check", "fix", "logins")
        expect(lines).to_contain_text("src/login.py")
        run("check", "keep", "api")
        expect(page.locator(".editor-instance .squiggly-warning")).to_have_count(0)
        expect(editor.status).to_have_attribute("aria-label", re.compile("The codex hook last ran"))

        lines.click()
        page.keyboard.press("Control+End")
        page.keyboard.insert_text(f"- mine :: 🚀 部署 needs {TOKEN} and ")
        # The editor saves by itself, and that brings a last round of diagnostics, which would cancel the list.
        eventually(lambda: "部署 needs" in file.read_text())
        expect(page.locator(".editor-instance .squiggly-error")).to_have_count(1)
        suggestions = page.locator(".suggest-widget.visible .monaco-list-row")

        def brackets_open_the_list():
            page.keyboard.type("[[")
            if editor.wait(suggestions.filter(has_text="database"), 10):
                return True
            for key in ("Escape", "Backspace", "Backspace"):
                page.keyboard.press(key)
            return False

        eventually(brackets_open_the_list, 90)
        page.keyboard.type("data")
        expect(suggestions).to_have_count(1)
        page.keyboard.press("Enter")
        eventually(lambda: "and [[database]]" in file.read_text())
        for key in ("End", *["ArrowLeft"] * len("database]]")):
            page.keyboard.press(key)
        page.keyboard.type("tes")
        eventually(lambda: "and [[tesdatabase]]" in file.read_text())
        editor.summon(["Escape", "Control+Space"], suggestions.filter(has_text="tests"))
        page.keyboard.press("Enter")
        eventually(lambda: "and [[tests]]" in file.read_text())
        lines.get_by_text(TOKEN).click()
        fix = page.locator(".action-widget .monaco-list-row.focused", has_text="Remove the secret")
        editor.summon(["Escape", "Control+."], fix)
        page.keyboard.press("Enter")
        expect(lines).to_contain_text("🚀 部署 needs [redacted] and [[tests]]")
        for key in ("End", *["ArrowLeft"] * 4):
            page.keyboard.press(key)
        editor.summon(
            ["Escape", "Control+K", "Control+I"], page.locator(".monaco-hover:visible", has_text="from terminal")
        )
        editor.summon(["Escape", "F12"], page.get_by_role("tab", name="environment.md"))
