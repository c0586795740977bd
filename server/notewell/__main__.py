"""The `notewell` command. What agents start often skips the command-line library and its imports."""

from __future__ import annotations

import os
import sys


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        # Agents, git and our own files spell paths in UTF-8, whatever the locale is.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    arguments, options = [], {}
    words = iter(sys.argv[1:])
    for word in words:
        name, sign, value = word.partition("=")
        if name in ("--home", "--project"):
            options[name] = value if sign else next(words, "")
        else:
            arguments.append(word)
    if arguments[:1] == ["hook"] and arguments[1:] not in (["--help"], ["-h"]):
        from notewell.fronts.hooks import entry

        entry.main([word for word in arguments[1:] if not word.startswith("-")][:2], options.get("--home"))
    elif arguments[:1] == ["late-hook"]:
        from notewell.fronts.hooks import hook

        hook.keep_late(arguments[3:], options.get("--home"), float(arguments[1]), arguments[2])
    elif arguments in (["mcp"], ["mcp", "--no-index"]):
        from notewell.fronts.relays import mcp
        from notewell.notes.store.home import find_home

        mcp.serve(find_home(options.get("--home")), options.get("--project"), index=len(arguments) == 1)
    elif arguments in (["lsp"], ["lsp", "--stdio"]):
        from notewell.fronts.relays import lsp
        from notewell.notes.store.home import find_home

        lsp.serve(find_home(options.get("--home")))
    else:
        from notewell.fronts.terminal import cli

        cli.main()


if __name__ == "__main__":
    main()
