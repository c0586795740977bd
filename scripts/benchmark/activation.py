"""How long the extension takes to activate where memory is off, as VS Code itself reports it."""

import os
import re
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests" / "helpers"))

from real_editor import start_editor


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"HOME": folder, "NOTEWELL_HOME": f"{folder}/notewell"}
        Path(folder, "project").mkdir()
        with start_editor(Path(folder), installed=True) as editor:
            for _ in range(5):
                editor.open(Path(folder, "project"))
                editor.status.wait_for()
                editor.command("Developer: Show Running Extensions")
                row = editor.page.locator(".runtime-extensions-editor .monaco-list-row", has_text="Notewell")
                print(*re.findall(r"Activation: \d+ms", row.inner_text()))


if __name__ == "__main__":
    main()
