"""Turns files' old and new bytes into an edit for the editor to apply."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher

from lsprotocol import types
from pygls.workspace import PositionCodec

from reviewer.editor.buffers import BOM, decode, split_lines
from reviewer.editor.files import BufferTree
from reviewer.fixing.writer import Change


class EditBuilder:
    def __init__(self, client: types.ClientCapabilities, codec: PositionCodec) -> None:
        edits = client.workspace.workspace_edit if client.workspace else None
        operations = (edits.resource_operations if edits else None) or ()
        self._creates_files = types.ResourceOperationKind.Create in operations
        # Neovim announces only the operations, which are a part of `documentChanges`.
        self._takes_versions = bool(operations or (edits and edits.document_changes))
        self._codec = codec

    def can_express(self, changes: Sequence[Change], files: BufferTree) -> bool:
        for path, old, _ in changes:
            if old is None and not self._creates_files:
                return False
            # It was edited since, or has a character that its encoding would turn into `?`.
            if (buffer := files.buffer(path)) and (old is None or decode(old) != buffer.text):
                return False
        return True

    def build(self, changes: Sequence[Change], files: BufferTree) -> types.WorkspaceEdit:
        created = [types.CreateFile(each.path.as_uri()) for each in changes if each.old is None]
        documents, edits = [], {}
        for change in changes:
            old, new = decode(change.old or b""), decode(change.new)
            if buffer := files.buffer(change.path):
                document = types.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version)
            else:
                document = types.OptionalVersionedTextDocumentIdentifier(change.path.as_uri())
                old, new = old.removeprefix(BOM), new.removeprefix(BOM)  # The editor will hide it.
            edits[document.uri] = self._line_edits(split_lines(old), split_lines(new))
            documents.append(types.TextDocumentEdit(document, edits[document.uri]))
        if self._takes_versions:
            return types.WorkspaceEdit(document_changes=[*created, *documents])
        return types.WorkspaceEdit(changes=edits)

    def _line_edits(self, old: list[str], new: list[str]) -> list[types.TextEdit]:
        """Only the lines that differ, so that the cursor, marks and folds stay where they are."""

        def start_of(line: int) -> types.Position:
            if line < len(old):
                return types.Position(line, 0)
            return types.Position(line - 1, self._codec.client_num_units(old[-1]))

        # Neovim leaves a blank line after text added at the very end, unless the edit takes in
        # the last line's break. In an empty file, other editors clamp that to the start.
        if old == [""]:
            first_line = types.Range(types.Position(0, 0), types.Position(1, 0))
            return [types.TextEdit(first_line, "".join(new))]
        edits = []
        for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                back = 1 if old[start:] == [""] else 0
                replaced = types.Range(start_of(start - back), start_of(end))
                edits.append(types.TextEdit(replaced, "".join(new[first - back : last])))
        return edits
