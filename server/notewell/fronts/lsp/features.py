"""The language features, as the Language Server Protocol words them. Other Markdown gets no answer."""

from __future__ import annotations

import asyncio
from bisect import bisect_right
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from notewell.errors import NotewellError
from notewell.fronts.commands import methods
from notewell.fronts.lsp import navigation
from notewell.fronts.lsp.page import Page, open_page
from notewell.fronts.lsp.problems import Fix, Problem, problems
from notewell.log import log_failure
from notewell.notes.changes import rechecking
from notewell.notes.format.markdown import split_lines
from notewell.notes.format.text import one_line
from notewell.notes.privacy.secrets import redact_note
from notewell.notes.project.opening import Caller
from notewell.notes.project.runtime import Runtime
from notewell.notes.store.files import read_text

R = TypeVar("R")

_PAUSE_SECONDS = 0.2
_KEEP, _ALLOW, _FORGET = "notewell.server.keepById", "notewell.server.allow", "notewell.server.forget"
_SEVERITIES = {"secret": types.DiagnosticSeverity.Error, "broken-link": types.DiagnosticSeverity.Hint}


class _Positions:
    """Turns offsets into positions and back. pygls's own splits lines where no editor does."""

    def __init__(self, text: str, units: Callable[[str], int]) -> None:
        self._lines = split_lines(text)
        if not text or text.endswith(("\n", "\r")):
            self._lines.append("")
        self._starts = [0, *accumulate(map(len, self._lines[:-1]))]
        self._units = units

    def offset(self, position: types.Position) -> int:
        number = min(position.line, len(self._lines) - 1)
        widths = accumulate(map(self._units, self._lines[number].rstrip("\r\n")))
        return self._starts[number] + sum(width <= position.character for width in widths)

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self._position(start), self._position(end))

    def _position(self, offset: int) -> types.Position:
        number = bisect_right(self._starts, offset) - 1
        return types.Position(number, self._units(self._lines[number][: offset - self._starts[number]]))


class Features:
    """Create it before the server handles `initialize`."""

    def __init__(self, runtime: Runtime, in_thread: Callable[..., Awaitable[Any]], server: LanguageServer) -> None:
        self._runtime, self._in_thread, self._server = runtime, in_thread, server
        self._checks: dict[str, asyncio.Task[None]] = {}
        self._flagged: set[str] = set()
        self._answer(types.TEXT_DOCUMENT_COMPLETION, self._complete, types.CompletionOptions(trigger_characters=["["]))
        self._answer(types.TEXT_DOCUMENT_DEFINITION, self._define)
        self._answer(types.TEXT_DOCUMENT_REFERENCES, self._refer)
        self._answer(types.TEXT_DOCUMENT_HOVER, self._hover)
        self._answer(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, self._outline)
        self._answer(
            types.TEXT_DOCUMENT_CODE_ACTION, self._mend, types.CodeActionOptions([types.CodeActionKind.QuickFix])
        )
        for method in (types.TEXT_DOCUMENT_DID_OPEN, types.TEXT_DOCUMENT_DID_CHANGE, types.TEXT_DOCUMENT_DID_CLOSE):
            server.feature(method)(lambda params: self._check_soon(params.text_document.uri))

        server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(lambda _: self._follow())

        async def call(method: str, **params: str) -> None:
            try:
                await in_thread(methods.call, str(runtime.home), method, {"caller": {"source": "editor"}, **params})
            except NotewellError as error:
                server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, str(error)))

        @server.command(_KEEP)
        async def keep(cwd: str, id: str) -> None:
            await call("check", cwd=cwd, action="keep", id=id)

        @server.command(_FORGET)
        async def forget(cwd: str, id: str) -> None:
            await call("forget", cwd=cwd, id=id)

        @server.command(_ALLOW)
        async def allow(cwd: str, text: str) -> None:
            await call("allow", cwd=cwd, text=text)

    def check_all(self) -> None:
        for document in list(self._server.workspace.text_documents.values()):
            self._check_soon(document.uri)

    def _follow(self) -> None:
        for root in self._roots():
            rechecking.in_background(Caller(self._runtime, root, "editor"))

    def _roots(self) -> list[str]:
        workspace = self._server.workspace
        roots = [*(to_fs_path(folder.uri) for folder in workspace.folders.values()), workspace.root_path]
        return [*dict.fromkeys(filter(None, roots))]

    def _answer(self, method: str, job: Callable[[Page, _Positions, Any], object], options: object = None) -> None:
        async def handle(params: Any) -> object:
            return await self._with_page(params.text_document.uri, lambda page, where: job(page, where, params))

        self._server.feature(method, options)(handle)

    async def _with_page(self, uri: str, job: Callable[[Page, _Positions], R]) -> R | None:
        path = to_fs_path(uri) if uri.startswith("file:") else None
        if not (path and path.lower().endswith(".md")):
            return None
        roots = self._roots()

        # The user types on, and the request's positions are in the text as it stands now.
        typed = self._typed(Path(path))

        def work() -> R | None:
            text = self._read(Path(path)) if typed is None else typed
            with open_page(self._runtime, Path(path), text, roots) as page:
                return job(page, self._positions(text)) if page else None

        try:
            result: R | None = await self._in_thread(work)
        except Exception as error:
            log_failure("a language feature", error)
            return None
        return result

    def _check_soon(self, uri: str) -> None:
        if waiting := self._checks.pop(uri, None):
            waiting.cancel()
        self._checks[uri] = asyncio.get_running_loop().create_task(self._check(uri))

    async def _check(self, uri: str) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        found = None
        if any(document.uri == uri for document in self._server.workspace.text_documents.values()):
            found = await self._with_page(
                uri, lambda page, where: [_diagnostic(each, where) for each in problems(page)]
            )
        if found is not None or uri in self._flagged:
            self._flagged = self._flagged | {uri} if found else self._flagged - {uri}
            self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found or []))
        del self._checks[uri]

    def _complete(self, page: Page, where: _Positions, params: types.CompletionParams) -> types.CompletionList:
        offset = where.offset(params.position)
        start, previews, has_more = navigation.completions(page, offset)
        link = next((link for link in page.links if link.start == start), None)
        closing = "" if link or page.text.startswith("]]", offset) else "]]"
        # While the user types, a client may send text that is ahead of the position. Where that text has the rest
        # of a target, the editor has the closing brackets, so only a completion that was asked for replaces it.
        invoked = types.CompletionTriggerKind.Invoked
        is_asked = params.context.trigger_kind == invoked if params.context else offset > start
        span = where.range(start, link.end if link and is_asked else offset)
        items = [
            types.CompletionItem(
                key, kind=types.CompletionItemKind.Reference, detail=text, text_edit=types.TextEdit(span, key + closing)
            )
            for key, text in previews.items()
        ]
        return types.CompletionList(has_more, items)

    def _define(self, page: Page, where: _Positions, params: types.DefinitionParams) -> list[types.Location]:
        spots = navigation.definitions(page, where.offset(params.position), self._read)
        return self._locations(spots, params.text_document.uri, where)

    def _refer(self, page: Page, where: _Positions, params: types.ReferenceParams) -> list[types.Location]:
        offset = where.offset(params.position)
        spots = navigation.references(page, offset, self._read, params.context.include_declaration)
        return self._locations(spots, params.text_document.uri, where)

    def _hover(self, page: Page, where: _Positions, params: types.HoverParams) -> types.Hover | None:
        text = navigation.hover(page, where.offset(params.position))
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text)) if text else None

    def _outline(
        self, page: Page, where: _Positions, params: types.DocumentSymbolParams
    ) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
        top = self._symbols(page, where)
        if self._can("document_symbol", "hierarchical_document_symbol_support"):
            return top
        uri = params.text_document.uri
        return [
            types.SymbolInformation(
                location=types.Location(uri, each.range),
                name=each.name,
                kind=each.kind,
                container_name=None if each is parent else parent.name,
            )
            for parent in top
            for each in [parent, *(parent.children or ())]
        ]

    def _symbols(self, page: Page, where: _Positions) -> list[types.DocumentSymbol]:
        top: list[types.DocumentSymbol] = []
        children = top
        for part in page.parts:
            span = where.range(part.start, part.start + len(page.text[part.start : part.end].rstrip()))
            if not part.text:
                children = []
                top.append(
                    types.DocumentSymbol(part.section, types.SymbolKind.Namespace, span, span, children=children)
                )
                continue
            note = page.saved(part)
            key, text = (note.key, note.text) if note else redact_note(part.key, part.text, page.view.project.allowed)
            children.append(types.DocumentSymbol(key, types.SymbolKind.Key, span, span, one_line(text, 80)))
            if children is not top:
                top[-1].range = types.Range(top[-1].range.start, span.end)
        return top

    def _mend(
        self, page: Page, where: _Positions, params: types.CodeActionParams
    ) -> list[types.CodeAction] | list[types.Command]:
        if params.context.only is not None and not {"", types.CodeActionKind.QuickFix.value} & {*params.context.only}:
            return []
        start, end = where.offset(params.range.start), where.offset(params.range.end)
        here = [problem for problem in problems(page) if problem.start <= end and start <= problem.end]
        uri = params.text_document.uri
        actions = [_action(page, uri, problem, fix, where) for problem in here for fix in problem.fixes]
        if self._can("code_action", "code_action_literal_support"):
            return actions
        return [action.command for action in actions if action.command]

    def _can(self, feature: str, capability: str) -> bool:
        declared = getattr(self._server.client_capabilities.text_document, feature, None)
        return bool(getattr(declared, capability, None))

    def _locations(self, spots: list[navigation.Spot], uri: str, where: _Positions) -> list[types.Location]:
        paths = {spot.path for spot in spots if spot.path}
        others = {path: (from_fs_path(str(path)) or "", self._positions(self._read(path))) for path in paths}
        places = [(others[spot.path] if spot.path else (uri, where), spot) for spot in spots]
        return [types.Location(name, positions.range(spot.start, spot.end)) for (name, positions), spot in places]

    def _positions(self, text: str) -> _Positions:
        return _Positions(text, self._server.workspace.position_codec.client_num_units)

    def _typed(self, path: Path) -> str | None:
        documents = list(self._server.workspace.text_documents.values())
        return next((str(document.source) for document in documents if Path(document.path) == path), None)

    def _read(self, path: Path) -> str:
        if (typed := self._typed(path)) is not None:
            return typed
        with suppress(OSError, NotewellError):
            return read_text(path)
        return ""


def _diagnostic(problem: Problem, where: _Positions) -> types.Diagnostic:
    return types.Diagnostic(
        range=where.range(problem.start, problem.end),
        message=problem.message,
        severity=_SEVERITIES.get(problem.code, types.DiagnosticSeverity.Warning),
        code=problem.code,
        source="notewell",
    )


def _action(page: Page, uri: str, problem: Problem, fix: Fix, where: _Positions) -> types.CodeAction:
    action = types.CodeAction(fix.title, types.CodeActionKind.QuickFix, [_diagnostic(problem, where)])
    if fix.keep:
        action.command = types.Command(fix.title, _KEEP, arguments=[page.view.project.caller.cwd, fix.keep.id])
    elif fix.forget:
        action.command = types.Command(fix.title, _FORGET, arguments=[page.view.project.caller.cwd, fix.forget.id])
    elif fix.allows:
        action.command = types.Command(fix.title, _ALLOW, arguments=[page.view.project.caller.cwd, fix.text])
    else:
        action.edit = types.WorkspaceEdit({uri: [types.TextEdit(where.range(fix.start, fix.end), fix.text)]})
    return action
