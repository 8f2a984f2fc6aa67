"""Answers requests for code actions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.workspace import PositionCodec

from reviewer.editor.actions import FIX_ALL, Action, fix_all, quick_fixes
from reviewer.editor.buffers import Buffer
from reviewer.editor.diagnostics import diagnostic
from reviewer.editor.edits import EditBuilder
from reviewer.editor.session import Result, Session

QUICK_FIX_KIND = "quickfix"
FIX_ALL_KIND = "source.fixAll.reviewer"


class Menu:
    """An editor may apply an edit without comparing its versions with those of the buffers.

    So one that can ask for an action's edit when it is chosen gets none before then.
    """

    def __init__(
        self, session: Session, client: types.ClientCapabilities, codec: PositionCodec
    ) -> None:
        self._session = session
        self._codec = codec
        self._edits = EditBuilder(client, codec)
        support = client.text_document.code_action if client.text_document else None
        lazy = support.resolve_support if support else None
        self._resolves = lazy is not None and "edit" in lazy.properties

    async def offer(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        buffer, only = self._session.buffer(params.text_document.uri), params.context.only
        if not buffer or not (result := await self._session.result(buffer)):
            return []
        lines = [params.range.start.line, params.range.end.line]
        actions: list[Action] = []
        if not only or _is_among(QUICK_FIX_KIND, only):
            actions += self._expressible(await self._quick_fixes(result, lines), buffer)
        if only and _is_among(FIX_ALL_KIND, only):
            actions += await self._fix_all(result)
        elif not only and self._resolves and any(each.is_safe_fix for each in actions):
            actions.append(Action(FIX_ALL, []))  # It takes several checks, so `resolve` builds it.
        return [self._item(each, buffer, lines) for each in self._expressible(actions, buffer)]

    async def resolve(self, item: types.CodeAction) -> types.CodeAction:
        data = item.data or {}
        buffer = self._session.buffer(data["uri"])
        is_unchanged = buffer and buffer.version == data["version"]
        if buffer and is_unchanged and (result := await self._session.result(buffer)):
            if item.kind == FIX_ALL_KIND:
                actions = await self._fix_all(result)
            else:
                actions = await self._quick_fixes(result, data["lines"])
            for action in self._expressible(actions, buffer):
                if (action.title, _finding_id(action)) == (item.title, data["finding"]):
                    item.edit = self._edits.build(action.changes, self._session.files(buffer))
                    return item
        raise JsonRpcException(
            "The code has changed since this was offered.", types.LSPErrorCodes.ContentModified
        )

    async def _quick_fixes(self, result: Result, lines: list[int]) -> list[Action]:
        first, last = (line + 1 for line in lines)
        findings = tuple(
            each
            for each in result.findings.diagnostics
            if each.span.start.line <= last and first <= each.span.end.line
        )
        if not findings:
            return []
        build = partial(quick_fixes, result.buffer, findings)
        return await self._session.actions(result, findings, build)

    async def _fix_all(self, result: Result) -> list[Action]:
        if not result.findings.diagnostics:
            return []
        return await self._session.actions(result, FIX_ALL, partial(fix_all, result.buffer))

    def _expressible(self, actions: list[Action], buffer: Buffer) -> list[Action]:
        files = self._session.files(buffer)
        return [each for each in actions if self._edits.can_express(each.changes, files)]

    def _item(self, action: Action, buffer: Buffer, lines: list[int]) -> types.CodeAction:
        item = types.CodeAction(action.title, FIX_ALL_KIND)
        item.data = {
            "uri": buffer.uri,
            "version": buffer.version,
            "lines": lines,
            "finding": _finding_id(action),
        }
        if action.finding:
            item.kind = QUICK_FIX_KIND
            item.diagnostics = [diagnostic(action.finding, buffer, self._codec)]
            item.is_preferred = action.is_safe_fix
        if not self._resolves:
            item.edit = self._edits.build(action.changes, self._session.files(buffer))
        return item


def _is_among(kind: str, kinds: Sequence[str]) -> bool:
    """Kinds nest: `source` stands for `source.fixAll` too."""
    return any(f"{kind}.".startswith(f"{each}.") for each in kinds)


def _finding_id(action: Action) -> str:
    """Copies of one statement share a fingerprint, hence the position."""
    if not (finding := action.finding):
        return ""
    return "{}:{}:{}".format(finding.fingerprint, *finding.span.start)
