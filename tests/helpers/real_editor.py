"""A real VS Code (code-server) in a fresh profile with the packaged extension, driven through Chromium."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import Error, expect, sync_playwright

from support import CACHE, ROOT, eventually, need

CODE_SERVER = CACHE / "editor" / "node_modules" / "code-server"
NODE = CACHE / "node24" / "bin" / "node"
OLDEST = CACHE / "oldest-editor"
SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.welcomePage.walkthroughs.openOnInstall": False,
    "workbench.tips.enabled": False,
    "window.autoDetectColorScheme": True,
    "workbench.editor.useModal": "off",
    "git.enabled": False,
    "notewell.python": sys._base_executable,
    "notewell.wheelhouse": str(CACHE / "wheelhouse"),
}

expect.set_options(timeout=40_000)


class Page:
    """The Memory page."""

    def __init__(self, frame):
        self.frame, self.rows = frame, frame.get_by_role("row")
        self.box, self.search = frame.get_by_label("The note's text"), frame.get_by_role("searchbox")
        self.status, self.problem = frame.locator(".status"), frame.locator(".problem")
        self.aside = frame.get_by_role("group", name="Not saved")
        self.selected = frame.locator("[role=row][aria-selected=true]")
        self.reader = frame.get_by_role("region", name="Session")

    def go(self, tab):
        self.frame.get_by_role("tab", name=tab).click()

    def row(self, text):
        return self.rows.filter(has_text=text)

    def click(self, text, *modifiers):
        self.row(text).click(position={"x": 4, "y": 8}, modifiers=modifiers)

    def act(self, text, action):
        self.row(text).hover()
        self.row(text).get_by_role("button", name=action, exact=True).click()

    def button(self, name):
        return self.frame.get_by_role("button", name=name, exact=True)

    def names(self):
        return self.frame.locator("[role=row]").evaluate_all("rows => rows.map(row => row.ariaLabel)")

    def shows(self, folder, *files):
        """Waits until the rows are the bullets of these files, and returns those."""

        def bullets():
            lines = (line for name in files for line in (folder / name).read_text().splitlines())
            return sorted(line.partition(" :: ")[2] for line in lines if line.startswith("- "))

        eventually(lambda: sorted(self.names()) == bullets())
        return bullets()


class Editor:
    def __init__(self, page, url, data):
        self.page, self.url, self.data = page, url, data
        self.panel = page.frame_locator("iframe.webview[src*='webviewView']").frame_locator("#active-frame")
        self.tree = page.get_by_role("tree", name="Memory")
        self.dialog = page.locator(".monaco-dialog-box")
        self.picker = page.locator(".quick-input-widget")
        self.status = page.locator(".statusbar-item.right", has_text="Memory")
        self.answers = page.locator(".interactive-response")

    def open(self, path):
        self.page.goto(f"{self.url}?{'folder' if path.is_dir() else 'workspace'}={path}")
        self.page.locator(".monaco-workbench .statusbar").wait_for()

    def set_up(self, path):
        self.open(path)
        self.notification("Set up Notewell?").get_by_role("button", name="Set Up").click()
        expect(self.notification("Notewell is set up")).to_be_visible()

    def tab(self, name):
        """The frame of our page or approval, once it has drawn."""

        def frames():
            for frame in self.page.frames:
                with suppress(Error):
                    if frame.locator(f"body[data-page={name}] h1").count():
                        yield frame

        return eventually(lambda: next(frames(), None), 60)

    def command(self, title):
        def offer():
            self.page.keyboard.press("F1")
            self.picker.locator("input[type=text]").fill(f">{title}")
            return self.wait(self.picker.locator(".monaco-list-row.focused", has_text=title), 3)

        self.page.locator(".statusbar").click(position={"x": 500, "y": 10})
        eventually(offer, 90)
        self.page.keyboard.press("Enter")

    def summon(self, keys, popup):
        """Fresh diagnostics cancel a pop-up that is still on its way, so it is asked for until it shows."""

        def attempt():
            for key in keys:
                self.page.keyboard.press(key)
            return self.wait(popup, 5)

        eventually(attempt, 90)

    def wait(self, locator, seconds):
        with suppress(AssertionError):
            expect(locator.first).to_be_visible(timeout=seconds * 1000)
            return True
        return False

    def notification(self, text):
        return self.page.locator(".notification-toast", has_text=text).first

    def switch(self, name):
        return self.panel.get_by_role("switch", name=name, exact=True)

    def row(self, text):
        return self.tree.get_by_role("treeitem").filter(has_text=text).first

    def open_page(self, tab="Notes"):
        """By the view in the side bar."""
        self.status.click()
        self.row(tab).click()
        return Page(self.tab("page"))

    def make_room(self):
        self.command("Notifications: Clear All Notifications")
        self.command("View: Toggle Secondary Side Bar Visibility")

    def reload(self):
        self.page.reload()
        self.page.locator(".monaco-workbench .statusbar").wait_for()

    def enable_chat(self):
        """VS Code's bring-your-own-model mode, which needs no sign-in."""
        self.command("Chat: Manage Language Models")
        expect(self.page.locator(".models-widget").get_by_text("Scripted").first).to_be_visible()
        logs = self.data / "logs"
        eventually(lambda: any("GitHub.copilot-chat" in log.read_text() for log in logs.rglob("remoteexthost.log")), 90)
        expect(self.page.locator(".auxiliarybar").get_by_text("Set BYOK utility models").first).to_be_visible()
        self.command("View: Close All Editors")

    def say(self, text):
        # A notification may lie over the box.
        self.page.locator(".interactive-input-editor").first.locator(".native-edit-context, textarea").first.focus()
        self.page.keyboard.type(text + " ")
        self.page.keyboard.press("Escape")
        self.page.keyboard.press("Enter")

    def new_chat(self):
        self.page.locator(".auxiliarybar").get_by_role("button", name=re.compile("^New Chat")).first.click()
        expect(self.answers).to_have_count(0)

    def answered(self, text):
        expect(self.answers.last).to_contain_text(text)
        expect(self.page.locator(".chat-response-loading")).to_have_count(0)

    def configure(self, **settings):
        """Changes the user's settings through the editor, as an outside edit is not noticed in time."""
        self.command("Preferences: Open User Settings (JSON)")
        self.page.locator(".editor-instance .view-lines", has_text="workbench").click()
        self.page.keyboard.press("Control+A")
        content = json.dumps({**json.loads((self.data / "User" / "settings.json").read_text()), **settings})
        self.page.evaluate("text => navigator.clipboard.writeText(text)", content)
        self.page.keyboard.press("Control+V")
        self.page.keyboard.press("Control+S")
        eventually(lambda: json.loads((self.data / "User" / "settings.json").read_text() or "0") == json.loads(content))
        self.command("View: Close All Editors")


@contextmanager
def start_editor(scratch, model_url="", *, installed=False, trust=False, settings=None, oldest=False):
    """With `installed`, this checkout's `notewell` is on the editor's PATH. The `oldest` has no chat and no models."""
    need(CACHE / "editor" / "stamp", "install-editor")
    vsix = need(ROOT / "dist" / "notewell.vsix", "build-vsix")
    data, extensions = scratch / "editor", scratch / "extensions"
    chosen = {**SETTINGS, **(settings or {})}
    # In a remote window, settings of the machine's scope belong in the machine's file.
    machine = {name: chosen[name] for name in ("notewell.python", "notewell.wheelhouse")}
    for place, values in (("User", chosen), ("Machine", machine)):
        (data / place).mkdir(parents=True)
        (data / place / "settings.json").write_text(json.dumps(values))
    shutil.copytree(ROOT / "tests/helpers/editor" / "provider", extensions / "test.scripted-1.0.0")
    environment = {name: os.environ[name] for name in ("HOME", "NOTEWELL_HOME")}
    environment["NOTEWELL_PATIENCE"] = os.environ.get("NOTEWELL_PATIENCE", "1")
    path = f"{Path(sys.executable).parent}:" * installed + f"{NODE.parent}:/usr/bin:/bin"
    environment |= {"PATH": path, "EXTENSIONS_GALLERY": "{}", "SCRIPTED_MODEL": model_url, "LANG": "C.UTF-8"}
    # VS Code takes its PATH from a login shell, and the system's profile sets that anew.
    environment["SHELL"] = "/bin/bash"
    Path(environment["HOME"], ".bash_profile").write_text(f"export PATH={shlex.quote(path)}\n")
    program = [NODE, CODE_SERVER / "out/node/entry.js"]
    if oldest:
        program = [need(OLDEST / "bin/node", "install-editor"), OLDEST / "share/code-server/out/node/entry.js"]
    command = [*program, "--user-data-dir", data, "--extensions-dir", extensions]
    subprocess.run([*command, "--install-extension", vsix], env=environment, check=True, capture_output=True)
    command += ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check"]
    command += ["--disable-proxy", *([] if trust else ["--disable-workspace-trust"])]
    log = scratch / "editor.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output, start_new_session=True)
    try:
        url = eventually(lambda: re.search(r"listening on (http://\S+)", log.read_text()), 60)[1]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            window = browser.new_context(
                viewport={"width": 1400, "height": 860}, permissions=["clipboard-read", "clipboard-write"]
            )
            window.set_default_timeout(40_000)
            editor = Editor(window.new_page(), url, data)
            try:
                yield editor
            except BaseException:
                editor.page.screenshot(path=scratch / "failure.png")
                raise
        assert Path(environment["NOTEWELL_HOME"], "runtime").exists() != installed
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
