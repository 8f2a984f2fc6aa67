"""A small editor on pytest-lsp's client, talking to the real command."""

import asyncio
import re
from collections import defaultdict
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path
from pytest_lsp import LanguageClient
from workspace import COMMAND

# It only keeps a broken server from hanging the suite.
PATIENCE_SECONDS = 60
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def offset(text, position, encoding):
    """The index of a position, worked out from the specification and not by pygls."""
    starts = [0, *(each.end() for each in re.finditer(r"\r\n|\r|\n", text))]
    codec, width = _CODECS[encoding]
    if not text:
        return 0
    start = starts[position.line]
    before = text[start:].encode(codec)[: position.character * width].decode(codec)
    assert not re.search(r"[\r\n]", before)
    return start + len(before)


def edited(text, edits, encoding="utf-16"):
    spans = [
        (offset(text, e.range.start, encoding), offset(text, e.range.end, encoding)) for e in edits
    ]
    for (start, end), edit in reversed(list(zip(spans, edits, strict=True))):
        text = text[:start] + edit.new_text + text[end:]
    return text


class Editor:
    """Files are named relative to `root`. `texts` holds the buffers, and nothing is saved."""

    def __init__(self, root):
        self.root = root
        self.client = LanguageClient()
        self.texts, self.versions = {}, defaultdict(int)
        self.pop_ups, self.log = [], []
        self.published = defaultdict(asyncio.Queue)
        for method, receive in {
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: lambda p: self.published[p.uri].put_nowait(p),
            types.WINDOW_SHOW_MESSAGE: lambda p: self.pop_ups.append(p.message),
            types.WINDOW_LOG_MESSAGE: lambda p: self.log.append(p.message),
        }.items():
            self.client.feature(method)(receive)

    async def start(self, capabilities, cwd):
        await self.client.start_io(*COMMAND, "server", cwd=cwd)
        folders = [types.WorkspaceFolder(each.as_uri(), each.name) for each in (cwd, self.root)]
        params = types.InitializeParams(capabilities, workspace_folders=folders)
        server = (await self.client.initialize_session(params)).capabilities
        self.encoding = server.position_encoding
        assert server.code_action_provider.resolve_provider, "or no editor asks for an edit"

    async def stop(self):
        """Returns the server's exit status."""
        if not self.client.stopped:
            await asyncio.wait_for(self.client.shutdown_session(), PATIENCE_SECONDS)
            await self.client.stop()
        return self.client._server.returncode

    def uri(self, name):
        return name if ":" in name else (self.root / name).as_uri()

    def type(self, name, text=None):
        """Open the file if need be, and replace its text."""
        if text is None:
            text = (self.root / name).read_bytes().decode()
        self.versions[name] += 1
        uri, version = self.uri(name), self.versions[name]
        if name in self.texts:
            document = types.VersionedTextDocumentIdentifier(version, uri)
            changes = [types.TextDocumentContentChangeWholeDocument(text)]
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(document, changes)
            )
        else:
            item = types.TextDocumentItem(uri, "python", version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[name] = text

    def close(self, name):
        del self.texts[name]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self._document(name)))

    async def next_published(self, name):
        return await asyncio.wait_for(self.published[self.uri(name)].get(), PATIENCE_SECONDS)

    async def findings(self, name):
        """The next that are published for the buffer as it is now."""
        while (params := await self.next_published(name)).version != self.versions[name]:
            pass
        return list(params.diagnostics)

    async def rules(self, name):
        return [each.code for each in await self.findings(name)]

    async def check(self, name, text=None):
        self.type(name, text)
        return await self.findings(name)

    def underlined(self, name, finding):
        text, (start, end) = self.texts[name], (finding.range.start, finding.range.end)
        return text[offset(text, start, self.encoding) : offset(text, end, self.encoding)]

    async def hover(self, name, position):
        params = types.HoverParams(self._document(name), position)
        return await asyncio.wait_for(
            self.client.text_document_hover_async(params), PATIENCE_SECONDS
        )

    async def actions(self, name, line, only=None):
        """Those for a cursor at the start of a line, which counts from 0."""
        cursor = types.Range(types.Position(line, 0), types.Position(line, 0))
        params = types.CodeActionParams(
            self._document(name), cursor, types.CodeActionContext([], only)
        )
        request = self.client.text_document_code_action_async(params)
        return list(await asyncio.wait_for(request, PATIENCE_SECONDS))

    async def apply(self, action):
        edit = action.edit or (await self.client.code_action_resolve_async(action)).edit
        for change in edit.document_changes:
            if isinstance(change, types.CreateFile):
                Path(to_fs_path(change.uri)).touch(exist_ok=False)
                continue
            path = Path(to_fs_path(change.text_document.uri))
            name = path.relative_to(self.root).as_posix()
            assert change.text_document.version == (self.versions[name] or None)
            text = self.texts[name] if name in self.texts else path.read_bytes().decode("utf-8-sig")
            self.type(name, edited(text, change.edits, self.encoding))

    def _document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))
