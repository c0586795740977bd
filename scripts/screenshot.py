"""Draws docs/vscode.png in a real editor, from a throwaway memory. Run scripts/build-vsix first."""

import os
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "helpers"))

from notewell import Memory  # noqa: E402
from real_editor import start_editor  # noqa: E402
from support import BASE_CONFIG, claude_session, git, make_repo, mark, run  # noqa: E402


def learn(repo: Path) -> None:
    def chat(agent: str, prompt: str, said: str, note: str, kind: str, when: str = "") -> None:
        answer = mark(note, said, kind) + (when and f" [when: {when}]")
        Memory(repo, source=f"hook:{agent}", session=prompt).record(f"{prompt} {said}", answer)

    claude_session(repo, "old", "Webhooks get three retries. More than that double-charged a customer.", days=96)
    run("on")
    run("import", "--all")
    run("remember", "Run the tests with `make check`; they need Docker", "--kind", "command")
    chat(
        "vscode",
        "Add the date picker.",
        "we use pnpm here",
        "Install packages with `pnpm`, never `npm`",
        "constraint",
        'run "npm install"',
    )
    chat(
        "codex",
        "Fix the rounding on invoices.",
        "Keep all money in integer cents",
        "Money is stored as integer cents",
        "decision",
    )
    said, rule = "Don't ever edit a migration that has shipped", "Never edit a shipped migration; add a new one"
    chat("claude-code", "Rename the orders column.", said, rule, "constraint", 'edit "db/migrations/**"')
    for number in range(3):
        Memory(repo, session=f"call {number}").guard(files=["db/migrations/007_orders.sql"])
    Memory(repo, session="call").guard(commands=["npm install dayjs"])


def main(scratch: Path) -> None:
    for name in ("user", "notewell"):
        (scratch / name).mkdir(mode=0o700)
    os.environ.clear()
    os.environ.update(HOME=str(scratch / "user"), NOTEWELL_HOME=str(scratch / "notewell"))
    os.environ["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    (scratch / "notewell" / "config.toml").write_text(BASE_CONFIG)
    os.chdir(repo := make_repo(scratch / "shop", {"db/migrations/007_orders.sql": ""}))
    learn(repo)
    git(scratch, "init", "-q", "--bare", "memory.git")
    remote = "git@example.com:you/memory.git"
    git(scratch, "config", "--global", f"url.{scratch}/memory.git.insteadOf", remote)
    run("config", "--global", "sync.remote", remote)
    run("sync")
    with start_editor(scratch, installed=True) as editor:
        editor.page.set_viewport_size({"width": 1280, "height": 760})
        editor.page.emulate_media(color_scheme="dark")
        editor.set_up(repo)
        editor.make_room()
        editor.open_page().row("shipped migration").hover()
        time.sleep(2)
        editor.page.screenshot(path=ROOT / "docs" / "vscode.png", clip={"x": 0, "y": 34, "width": 1280, "height": 696})
    run("daemon", "stop")


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder))
