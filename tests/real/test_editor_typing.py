"""Typing, keys and selection on the Memory page, with the screen held against the files after each action."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from notewell import Memory
from real_editor import start_editor
from support import HEAVY, TOKEN, eventually, everything_in, fill, mark, run

pytestmark = [HEAVY, pytest.mark.timeout(900)]
NOTES = ("project.md", "environment.md", "corrections.md")
# Each of its letters but the first is a key that acts on a row.
DANGEROUS = " aura rear area"


def hold_back(text):
    Memory(session=text).record("Look around", mark(text, "so be it"))


def type_while_others_save(editor, page, folder):
    keys = editor.page.keyboard
    page.go("Inbox")
    waiting = page.shows(folder, "inbox.md")
    page.act("Kestrel", "Edit and Approve")
    typed = "The courier is Kestrel"
    for number in range(3):
        with subprocess.Popen(["notewell", "remember", f"Dock d{number} is wide"], stdout=subprocess.DEVNULL) as saver:
            while saver.poll() is None:
                keys.type(DANGEROUS, delay=10)
                typed += DANGEROUS
        hold_back(f"Gate g{number} is narrow")
        waiting.append(f"Gate g{number} is narrow")
        assert page.shows(folder, "inbox.md") == sorted(waiting)
    expect(page.box).to_be_focused()
    expect(page.box).to_have_value(typed)

    page.frame.get_by_text("Ctrl+Enter saves").click()
    keys.type(DANGEROUS)
    keys.press("Escape")
    keys.type(DANGEROUS)
    keys.press("Delete")
    expect(page.aside).to_contain_text(typed[:40])
    page.aside.get_by_role("button", name="Continue").click()
    expect(page.box).to_have_value(typed)
    assert page.shows(folder, "inbox.md") == sorted(waiting)

    page.box.fill("")
    keys.press("Control+Enter")
    expect(page.frame.locator(".editing [role=alert]")).to_contain_text("empty")
    assert page.shows(folder, "inbox.md") == sorted(waiting)
    page.box.fill("The courier is Heron")
    keys.press("Control+Enter")
    expect(page.status).to_contain_text("Approved “The courier is Heron”")
    keys.type(DANGEROUS)
    assert len(page.shows(folder, "inbox.md")) == len(waiting) - 1

    keys.press("ArrowDown")
    keys.press("Home")
    keys.press("r")
    expect(page.status).to_contain_text("Rejected “Gate g2")
    assert "Gate g2 is narrow" not in page.shows(folder, "inbox.md")
    keys.press("u")
    expect(page.status).to_contain_text("Undone")
    assert "Gate g2 is narrow" in page.shows(folder, "inbox.md")
    keys.type("/aura")
    expect(page.search).to_have_value("aura")
    page.search.fill("")
    assert "The courier is Heron" in page.shows(folder, *NOTES)


def edit_a_note_that_changes_meanwhile(editor, page, folder):
    keys = editor.page.keyboard
    page.act("Tabs are wide", "Edit")
    keys.type(" and")
    run("remember", "Tabs are narrow", "--key", "tabs")
    expect(page.row("Tabs are narrow")).to_be_visible()
    run("forget", "Dock d1 is wide", "--erase")
    expect(page.row("Dock d1")).to_have_count(0)
    keys.type(" blue")
    keys.press("Control+Enter")
    expect(page.button("Save as a New Note")).to_be_visible()
    assert "Tabs are narrow" in page.shows(folder, *NOTES)
    page.button("Replace the Note Above").click()
    expect(page.box).to_have_count(0)
    assert [text for text in page.shows(folder, *NOTES) if "Tabs" in text] == ["Tabs are wide and blue"]


def close_and_reload(editor, page, folder):
    keys = editor.page.keyboard
    page.click("Ports are even")
    for key in ("F1", "Escape"):
        keys.press(key)
        expect(editor.picker).to_be_visible(visible=key == "F1")
    keys.type(DANGEROUS)
    expect(page.box).to_have_count(0)
    editor.command("Notewell: Remember")
    editor.picker.get_by_placeholder("Use pnpm").press_sequentially("Lamps are")
    eventually(lambda: b"Lamps are" in everything_in(editor.data / "User" / "workspaceStorage"))
    keys.press("Escape")
    expect(page.aside).to_contain_text("Lamps are")
    page.act("Ports are even", "Edit")
    keys.type(" and odd")
    editor.command("View: Close All Editors")
    page = editor.open_page()
    expect(page.box).to_have_value("Ports are even and odd")
    expect(page.box).to_be_focused()
    keys.type(" too")
    eventually(lambda: b"odd too" in everything_in(editor.data / "User" / "workspaceStorage"))
    editor.reload()
    page = editor.open_page()
    expect(page.box).to_have_value("Ports are even and odd too")
    assert "Ports are even" in page.shows(folder, *NOTES)
    page.frame.locator(".editing").get_by_role("button", name="Discard").click()
    page.status.get_by_role("button", name="Undo").click()
    page.button("Save").click()
    expect(page.box).to_have_count(0)
    assert "Ports are even and odd too" in page.shows(folder, *NOTES)
    editor.command("Notewell: Remember")
    expect(editor.picker.locator("input")).to_have_value("Lamps are")
    keys.type(" green")
    keys.press("Enter")
    expect(page.aside).to_have_count(0)
    assert "Lamps are green" in page.shows(folder, *NOTES)
    return page


def select_as_in_the_editors_lists(editor, page, folder):
    keys = editor.page.keyboard
    fill(folder, [(f"n{number}", f"Shelf s{number} holds crate c{number}") for number in range(70)])
    expect(page.frame.get_by_text("50 of 76")).to_be_visible()
    names = page.names()

    def are_selected(*places):
        expect(page.selected).to_have_text([re.compile(names[place]) for place in places])

    page.click(names[6])
    page.click(names[3], "Shift")
    are_selected(3, 4, 5, 6)
    keys.press("Shift+ArrowDown")
    are_selected(4, 5, 6)
    page.click(names[1], "Control")
    are_selected(1, 4, 5, 6)
    keys.press("Control+a")
    expect(page.selected).to_have_count(50)
    keys.press("Escape")
    keys.press("End")
    keys.press("Shift+ArrowDown")
    expect(page.rows).to_have_count(76)
    names = page.names()
    are_selected(49, 50)

    before = [(folder / name).read_text() for name in NOTES]
    page.button("Change Kind…").press("Enter")
    expect(editor.picker).to_contain_text("Change the kind of 2 notes")
    for key in ("ArrowDown", "Escape"):
        keys.press(key)
    page.button("Change Kind…").click()
    editor.picker.locator("input").fill("path")
    assert [(folder / name).read_text() for name in NOTES] == before
    keys.press("Enter")
    expect(page.status).to_contain_text("Changed the kind of 2 notes to path")
    assert (folder / "environment.md").read_text().count("Shelf") == 2

    page.act(names[60], "Edit")
    keys.type(" now")
    keys.press("Control+Enter")
    eventually(lambda: page.names() == [*names[:60], f"{names[60]} now", *names[61:]])
    expect(page.row(names[60])).to_be_in_viewport()

    page.click(names[61])
    keys.press("Shift+ArrowDown")
    run("undo")
    page.status.get_by_role("button", name="Undo").click()
    expect(page.button("Dismiss")).to_be_in_viewport()
    expect(page.frame.get_by_text("2 selected")).to_be_visible()
    page.button("Dismiss").click()
    page.click(names[61])
    keys.press("Shift+ArrowDown")
    keys.press("Delete")
    expect(page.status).to_contain_text("Moved 2 notes to the trash")
    assert not {*names[61:63]} & {*page.shows(folder, *NOTES)}


def erase_and_purge(editor, page, folder):
    storage = editor.data / "User" / "workspaceStorage"
    page.act("Lamps are green", "Edit")
    editor.page.keyboard.type(" or red")
    eventually(lambda: b"green or red" in everything_in(storage))
    run("forget", "Lamps are green", "--erase")
    expect(page.box).to_have_count(0)
    eventually(lambda: b"green or red" not in everything_in(storage))
    page.button("New Note").click()
    page.box.fill(TOKEN)
    eventually(lambda: TOKEN.encode() in everything_in(storage))
    page.button("Save").click()
    expect(page.button("This Is No Secret")).to_be_visible()
    eventually(lambda: TOKEN.encode() not in everything_in(storage))
    expect(page.box).to_have_value(TOKEN)
    page.button("Discard").click()
    page.act("Heron", "Forget")
    expect(page.status).to_contain_text("Heron")
    run("purge", "confirm")
    expect(page.button("Switch Memory On")).to_be_visible()
    expect(page.status).to_be_empty()
    expect(page.rows).to_have_count(0)


def test_no_typed_text_is_lost_and_no_key_acts_unasked(memory, repo, folder, tmp_path, with_daemon):
    memory.remember("Tabs are wide", key="tabs")
    memory.remember("Ports are even")
    for text in ("Invoices are kept in Parquet files", "The courier is Kestrel"):
        hold_back(text)
    with start_editor(tmp_path, installed=True) as editor:
        editor.set_up(repo)
        editor.make_room()
        page = editor.open_page()
        type_while_others_save(editor, page, folder)
        edit_a_note_that_changes_meanwhile(editor, page, folder)
        page = close_and_reload(editor, page, folder)
        select_as_in_the_editors_lists(editor, page, folder)
        erase_and_purge(editor, page, folder)
