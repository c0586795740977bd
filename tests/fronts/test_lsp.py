"""The language server, through pygls's own client."""

import ast
import asyncio
from contextlib import asynccontextmanager

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

from notewell import wire
from support import TOKEN, Rpc, commit, git

WIDE = "- deploy :: 🚀 部署 é \x0c goes to [[site]] and [[sitte]]"


class Editor:
    def __init__(self, client, encoding):
        self.client, self.encoding, self.texts, self.published = client, encoding, {}, {}

    def open(self, path, text=None):
        self.texts[path] = text = path.read_text() if text is None else text
        self.client.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(path.as_uri(), "markdown", 1, text))
        )

    def position(self, path, before):
        """Just after the first place where `before` stands."""
        head = self.texts[path][: self.texts[path].index(before) + len(before)]
        size = {"utf-8": 1, "utf-16": 2}[self.encoding]
        return types.Position(head.count("\n"), len(head.split("\n")[-1].encode(self.codec)) // size)

    @property
    def codec(self):
        return self.encoding + "-le" * (self.encoding == "utf-16")

    def cut(self, path, span):
        """The text before a range, in it, and after it."""
        lines, size = self.texts[path].split("\n"), {"utf-8": 1, "utf-16": 2}[self.encoding]
        start, end = (
            len("".join(f"{line}\n" for line in lines[: at.line]))
            + len(lines[at.line].encode(self.codec)[: at.character * size].decode(self.codec))
            for at in (span.start, span.end)
        )
        return self.texts[path][:start], self.texts[path][start:end], self.texts[path][end:]

    async def ask(self, method, path, before=None, **more):
        more |= {"position": self.position(path, before)} if before else {}
        params = types.METHOD_TO_TYPES[f"textDocument/{method}"][2]
        params = params(text_document=types.TextDocumentIdentifier(path.as_uri()), **more)
        return await self.client.protocol.send_request_async(f"textDocument/{method}", params)

    async def diagnostics(self, path):
        while path.as_uri() not in self.published:
            await asyncio.sleep(0.02)
        return self.published.pop(path.as_uri())

    async def fixes(self, path, diagnostic):
        actions = await self.ask("codeAction", path, range=diagnostic.range, context=types.CodeActionContext([]))
        return {action.title: action for action in actions}

    def mended(self, path, action):
        (edit,) = action.edit.changes[path.as_uri()]
        before, _, after = self.cut(path, edit.range)
        return before + edit.new_text + after


@asynccontextmanager
async def start(root, encoding="utf-16"):
    editor = Editor(LanguageClient("test", "1"), encoding)
    editor.client.feature("textDocument/publishDiagnostics")(lambda p: editor.published.update({p.uri: p.diagnostics}))
    editor.client.feature("memory/changed")(lambda _: None)
    await editor.client.start_io("notewell", "lsp")
    kinds = types.ClientCodeActionLiteralOptions(types.ClientCodeActionKindOptions([types.CodeActionKind.QuickFix]))
    features = types.TextDocumentClientCapabilities(
        document_symbol=types.DocumentSymbolClientCapabilities(hierarchical_document_symbol_support=True),
        code_action=types.CodeActionClientCapabilities(code_action_literal_support=kinds),
    )
    general = types.GeneralClientCapabilities(position_encodings=[encoding])
    wishes = types.ClientCapabilities(general=general, text_document=features)
    async with asyncio.timeout(90):
        await editor.client.initialize_async(types.InitializeParams(wishes, root_uri=root.as_uri()))
        editor.client.initialized(types.InitializedParams())
        yield editor
        await editor.client.shutdown_async(None)
        editor.client.exit(None)
        await editor.client.stop()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8"])
def test_links_can_be_completed_followed_and_traced(memory, folder, repo, daemon, encoding):
    memory.remember("The **site** is built with Astro", key="site", kind="tooling")
    memory.remember("See [[site]]\nfor more", key="guide")
    page, other, guide = folder / "project.md", folder / "environment.md", folder / "topics" / "guide.md"

    async def story():
        async with start(repo, encoding) as editor:
            editor.open(page, f"# Memory\r\n## Facts\r\n{WIDE}\r\n- draft :: 😀 see [[si\r\n## Decisions\r\n")
            (item,) = (await editor.ask("completion", page, "see [[si")).items
            assert (editor.cut(page, item.text_edit.range)[1], item.text_edit.new_text) == ("si", "site]]")
            assert not (await editor.ask("completion", page, "goes")).items
            (place,) = await editor.ask("definition", page, "to [[s")
            assert (place.uri, place.range.start.line) == (other.as_uri(), memory.get("site").note.line - 1)
            hover = (await editor.ask("hover", page, "to [[s")).contents
            assert (hover.kind, "**site**" in hover.value, "from api, branch main" in hover.value) == (
                "plaintext",
                1,
                1,
            )
            editor.open(other)
            places = await editor.ask("references", other, "- si", context=types.ReferenceContext(False))
            assert [place.uri for place in places] == [guide.as_uri()]
            places = await editor.ask("references", page, "to [[s", context=types.ReferenceContext(True))
            assert [place.uri for place in places] == [each.as_uri() for each in (other, page, guide)]
            assert editor.cut(page, places[1].range)[1] == "site"
            outline = await editor.ask("documentSymbol", page)
            assert [(each.name, [child.name for child in each.children]) for each in outline] == [
                ("Facts", ["deploy", "draft"]),
                ("Decisions", []),
            ]

    asyncio.run(story())


def test_a_client_gets_only_the_forms_that_it_declared_and_the_kinds_that_it_asked_for(memory, folder, daemon):
    document = {"uri": (folder / "project.md").as_uri()}
    text = f"## Facts\n- login :: Use {TOKEN} there\n"
    line = {"start": {"line": 1, "character": 0}, "end": {"line": 2, "character": 0}}

    def actions(**context):
        return editor.call(
            "textDocument/codeAction", textDocument=document, range=line, context={"diagnostics": [], **context}
        )

    with Rpc() as editor:
        editor.call("initialize", capabilities={})
        opened = {**document, "languageId": "markdown", "version": 1, "text": text}
        editor.send({"method": "textDocument/didOpen", "params": {"textDocument": opened}})
        symbols = editor.call("textDocument/documentSymbol", textDocument=document)
        assert [(each["name"], each.get("containerName")) for each in symbols] == [("Facts", None), ("login", "Facts")]
        assert [action["command"] for action in actions(only=["quickfix"])] == ["notewell.server.allow"]
        assert actions(only=["refactor"]) == []


def test_each_problem_has_a_fix(memory, folder, repo, daemon):
    memory.remember("The site is built with Astro", key="site", kind="tooling")
    page, text = folder / "project.md", f"## Facts\n{WIDE}\n- site :: 🎉 Twice\n- login :: 😀 Use {TOKEN} there\n"

    async def story():
        async with start(repo) as editor:
            editor.open(page, text)
            found = {each.code: each for each in await editor.diagnostics(page)}
            marked = {code: editor.cut(page, each.range)[1] for code, each in found.items()}
            assert marked == {"secret": TOKEN, "duplicate-key": "site", "broken-link": "sitte"}
            assert found["broken-link"].severity == types.DiagnosticSeverity.Hint
            assert TOKEN not in str([found, await editor.ask("documentSymbol", page)])
            for code, title, old, new in (
                ("secret", "Remove the secret", TOKEN, "[redacted]"),
                ("duplicate-key", "Rename it to site_2", "- site ::", "- site_2 ::"),
                ("duplicate-key", "Delete this note", "- site :: 🎉 Twice\n", ""),
                ("broken-link", "Link to site", "sitte", "site"),
                ("broken-link", "Make it plain text", "[[sitte]]", "sitte"),
            ):
                assert editor.mended(page, (await editor.fixes(page, found[code]))[title]) == text.replace(old, new)
            memory.remember("Now it exists", key="sitte", kind="path")
            while "broken-link" in [each.code for each in await editor.diagnostics(page)]:
                pass

    asyncio.run(story())


def test_it_is_silent_in_other_markdown_and_in_team_files_until_they_are_on(memory, folder, repo):
    text = f"- a :: [[nowhere]] {TOKEN}\n- a :: again\n"
    commit(repo, {"project.md": text, "memory/x/project.md": text, ".notewell/note.md": text})
    others, team = [repo / "project.md", repo / "memory/x/project.md", folder / "MEMORY.md"], repo / ".notewell/note.md"

    async def story():
        async with start(repo) as editor:
            for path in [*others, team]:
                editor.open(path, text)
                assert await editor.ask("completion", path, "[[") is None
                assert await editor.ask("documentSymbol", path) is None
            editor.open(folder / "project.md")
            assert not await editor.diagnostics(folder / "project.md")
            assert not editor.published
            memory.config("scopes.team", True)
            assert {each.code for each in await editor.diagnostics(team)} == {"secret", "broken-link"}

    asyncio.run(story())


def test_stale_and_conflicting_notes_are_marked_and_mended(memory, folder, repo, daemon):
    commit(repo, {"a.py": "print(1)"})
    for key, text in {"code": "Start at a.py", "one": "The port is 80", "two": "The port is 81"}.items():
        memory.remember(text, key=key)
    git(repo, "mv", "a.py", "b.py")
    page = folder / "project.md"

    async def story():
        async with start(repo) as editor:
            editor.open(page)
            first, second, stale = await editor.diagnostics(page)
            assert (first.code, "The port is 80" in first.message, second.code) == ("conflict", True, "conflict")
            mended = editor.mended(page, (await editor.fixes(page, stale))["Use the new path"])
            assert mended == page.read_text().replace("a.py", "b.py")
            # This client reads an action that has a command as a bare command, with the real one as its text.
            keep = types.Command(**ast.literal_eval((await editor.fixes(page, first))["Keep both"].command))
            await editor.client.workspace_execute_command_async(
                types.ExecuteCommandParams(keep.command, keep.arguments)
            )
            while [each.code for each in await editor.diagnostics(page)] != ["stale"]:
                pass

    asyncio.run(story())


@pytest.mark.parametrize(("sent", "later"), [("- see [[]]", "Something else"), ("- see [[te]]", "- see [[tes]]")])
def test_a_completion_fits_though_the_user_types_on(memory, folder, daemon, sent, later):
    memory.remember("Run make check", key="tests")
    document = {"uri": (folder / "project.md").as_uri(), "languageId": "markdown", "version": 1}
    asked = {"textDocument": document, "position": {"line": 0, "character": 8}}
    messages = [
        {"method": "textDocument/didOpen", "params": {"textDocument": {**document, "text": sent}}},
        {"method": "textDocument/completion", "params": asked, "id": 2},
        {
            "method": "textDocument/didChange",
            "params": {"textDocument": document, "contentChanges": [{"text": later}]},
        },
    ]
    with Rpc() as editor:
        editor.call("initialize", capabilities={})
        editor.send(b"".join(wire.frame({"jsonrpc": "2.0", **message}) for message in messages))
        (item,) = editor.reply()["result"]["items"]
    assert item["textEdit"] == {"range": {"start": asked["position"], "end": asked["position"]}, "newText": "tests"}


@pytest.mark.parametrize(
    ("text", "before", "trigger", "completed"),
    [
        ("- see [[teapot]] now", "[[te", "Invoked", "- see [[tests]] now"),
        ("- see [[teapot]] now", "[[te", None, "- see [[tests]] now"),
        ("- see [[tea 🚀#top|it]]", "[[", "Invoked", "- see [[tests#top|it]]"),
        ("- see [[te and [[more]]", "[[te", "Invoked", "- see [[tests]] and [[more]]"),
        ("- see [[te[[more]]", "[[te", "Invoked", "- see [[tests]][[more]]"),
        # The client has only the brackets after the cursor, and sent what was typed later.
        ("- see [[te]]", "[[", "TriggerCharacter", "- see [[testste]]"),
        ("- see [[tes]]", "[[t", "TriggerForIncompleteCompletions", "- see [[testses]]"),
    ],
)
def test_a_completion_that_is_asked_for_replaces_the_target(memory, folder, repo, text, before, trigger, completed):
    memory.remember("Run make check", key="tests")
    page = folder / "project.md"
    context = types.CompletionContext(types.CompletionTriggerKind[trigger]) if trigger else None

    async def story():
        async with start(repo) as editor:
            editor.open(page, text)
            (item,) = (await editor.ask("completion", page, before, context=context)).items
            head, _, tail = editor.cut(page, item.text_edit.range)
            assert head + item.text_edit.new_text + tail == completed

    asyncio.run(story())


def test_the_quick_fixes_that_are_commands(memory, folder, repo, daemon):
    memory.remember("The port is 79", key="one")
    memory.correct("The port is 80", key="one")
    memory.remember("The port is 81", key="two")
    page = folder / "corrections.md"
    page.write_text(page.read_text() + "- page :: The password page is marzipan4471\n")

    async def story():
        async with start(repo) as editor:
            editor.open(page)
            found = {each.code: each for each in await editor.diagnostics(page)}
            for code, title in (("conflict", "Delete this note"), ("secret", "This is no secret")):
                fix = types.Command(**ast.literal_eval((await editor.fixes(page, found[code]))[title].command))
                await editor.client.workspace_execute_command_async(
                    types.ExecuteCommandParams(fix.command, fix.arguments)
                )

    asyncio.run(story())
    assert sorted(note.text for note in memory.show().notes) == ["The password page is marzipan4471", "The port is 81"]
