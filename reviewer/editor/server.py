"""Connects the protocol's messages to a session."""

from __future__ import annotations

import asyncio
import os
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NoReturn

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from reviewer import __version__
from reviewer.editor.buffers import Buffer
from reviewer.editor.diagnostics import diagnostic, not_checked
from reviewer.editor.findings import Findings
from reviewer.editor.menu import FIX_ALL_KIND, QUICK_FIX_KIND, Menu
from reviewer.editor.session import Session
from reviewer.engine.discovery import absolute
from reviewer.engine.registry import find_rule
from reviewer.report import rule_page


class Server(LanguageServer):
    def __init__(self) -> None:
        # Ask for whole texts: pygls misplaces a partial change that comes after a form feed.
        super().__init__("reviewer", __version__, types.TextDocumentSyncKind.Full)
        # The session keeps the texts. pygls's own handler would leak a future with each edit.
        del self.protocol.fm.builtin_features[types.TEXT_DOCUMENT_DID_CHANGE]
        self.session = Session(self.publish)
        self.checking: asyncio.Task[NoReturn] | None = None
        self.exit_status = 1

    @cached_property
    def menu(self) -> Menu:
        return Menu(self.session, self.client_capabilities, self.workspace.position_codec)

    def publish(self, buffer: Buffer, findings: Findings) -> None:
        for error in findings.errors:
            self._log(f"{buffer.path}: {error}")
        codec = self.workspace.position_codec
        shown = [diagnostic(each, buffer, codec) for each in findings.diagnostics]
        if findings.blocker:
            shown.append(not_checked(findings.blocker))
        self.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(buffer.uri, shown, buffer.version)
        )

    def report_server_error(self, error: Exception, source: object) -> None:
        """Replaces the handler of pygls, which would show a pop-up."""
        self._log(str(error))

    def _log(self, message: str) -> None:
        self.window_log_message(types.LogMessageParams(types.MessageType.Log, message))


server = Server()


def serve() -> NoReturn:
    # The protocol gets copies of the streams, so a rule pack that prints or reads cannot harm it.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with suppress(BrokenPipeError):
        server.start_io(requests, answers)
    os._exit(server.exit_status)  # A usual exit would wait for the check in progress.


@server.feature(types.INITIALIZED)
def _initialized(params: types.InitializedParams) -> None:
    server.checking = asyncio.create_task(server.session.keep_checking())


@server.feature(types.SHUTDOWN)
def _shutdown(params: None) -> None:
    server.exit_status = 0
    if server.checking:
        server.checking.cancel()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: types.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    # Other schemes, such as `git:` for a file's old version, must not stand in for the file.
    if path := to_fs_path(document.uri):
        server.session.put(Buffer(document.uri, absolute(path), document.version, document.text))


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: types.DidChangeTextDocumentParams) -> None:
    if buffer := server.session.buffer(params.text_document.uri):
        text = params.content_changes[-1].text if params.content_changes else buffer.text
        server.session.put(replace(buffer, version=params.text_document.version, text=text))


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.session.close(uri)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    buffer = server.session.buffer(params.text_document.uri)
    if not buffer or not (result := server.session.current(buffer)):
        return None
    codec = server.workspace.position_codec
    ranges = ((each.rule, buffer.range(each.span, codec)) for each in result.findings.diagnostics)
    rules = dict.fromkeys(rule for rule, at in ranges if at.start <= params.position < at.end)
    pages = "\n---\n\n".join(rule_page.render(find_rule(name)) for name in rules)
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, pages)) if pages else None


@server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION,
    types.CodeActionOptions([QUICK_FIX_KIND, FIX_ALL_KIND], resolve_provider=True),
)
async def _code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    return await server.menu.offer(params)


@server.feature(types.CODE_ACTION_RESOLVE)
async def _resolve(item: types.CodeAction) -> types.CodeAction:
    return await server.menu.resolve(item)
