"""Times the language server's answer to an edit, and follows its memory over 1,000 edits.

Usage: python -m benchmarks.server TVM_CHECKOUT

It reads the server's CPU time and memory from /proc, so it needs Linux.
"""

import asyncio
import os
import re
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from benchmarks.timing import REVIEWER, measure

ONNX = "python/tvm/relax/frontend/onnx/onnx_frontend.py"
SMALL = Path(__file__).parent.parent / "fixtures/demo/src/frontend/pytorch.py"
ROUNDS = 7
EDITS = 1000
KEYS_PER_BURST = 25
SECONDS_PER_KEY = 0.08
IDLE_SECONDS = 20


class Typist:
    """Edits one file in a server of its own."""

    def __init__(self, path: Path) -> None:
        self.client = LanguageClient("benchmark", "1")
        self.answers = 0
        self._uri, self._text, self._version = path.as_uri(), path.read_text(encoding="utf-8"), 0
        self._published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
        receive = self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        receive(lambda params: self._published.put_nowait(params))

    def open(self) -> None:
        item = types.TextDocumentItem(self._uri, "python", self._version, self._text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def edit(self) -> None:
        """Make an edit that gives a new text, which still parses."""
        self._version += 1
        text = f"{self._text}\nLIMIT = {self._version}\n"
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(self._version, self._uri),
                [types.TextDocumentContentChangeWholeDocument(text)],
            )
        )

    async def answer(self) -> None:
        while True:
            published = await self._published.get()
            self.answers += 1
            if not any(each.code for each in published.diagnostics):
                sys.exit(f"{self._uri} has no findings, so it may not have been checked")
            if published.version == self._version:
                return

    async def settle(self) -> None:
        """Wait for the server to finish tidying up."""
        before = None
        while before != self.cpu_seconds():
            before = self.cpu_seconds()
            await asyncio.sleep(0.2)

    def cpu_seconds(self) -> float:
        user, system = self._proc("stat").rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, field: str = "VmRSS") -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", self._proc("status"))[0]) / 1024

    def _proc(self, name: str) -> str:
        assert self.client._server
        return Path(f"/proc/{self.client._server.pid}/{name}").read_text()


@asynccontextmanager
async def editing(path: Path) -> AsyncIterator[Typist]:
    typist = Typist(path)
    await typist.client.start_io(REVIEWER, "server")
    await typist.client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    typist.client.initialized(types.InitializedParams())
    typist.open()
    await typist.answer()
    await typist.settle()
    yield typist
    await typist.client.shutdown_async(None)
    typist.client.exit(None)
    await typist.client.stop()  # type: ignore[no-untyped-call]


async def speed(path: Path) -> None:
    cold, warm = [], []
    async with editing(path) as typist:
        # Alternate the two, so that other load on the machine affects both alike.
        for _ in range(ROUNDS):
            cold.append(measure([REVIEWER, "check", "--no-cache", str(path)])[:2])
            cpu, started = typist.cpu_seconds(), time.perf_counter()
            typist.edit()
            await typist.answer()
            wall = time.perf_counter() - started
            await typist.settle()
            warm.append((typist.cpu_seconds() - cpu, wall))
        cpu = typist.cpu_seconds()
        await asyncio.sleep(IDLE_SECONDS)
        idle = (typist.cpu_seconds() - cpu) / IDLE_SECONDS
    print("| | CPU, s | Ratio | Wall, s |\n|---|---|---|---|")
    limit = median(cpu for cpu, _ in cold)
    for name, runs in {"`reviewer check --no-cache`": cold, "The server's answer": warm}.items():
        cpu, wall = map(median, zip(*runs, strict=True))
        print(f"| {name} | {cpu:.2f} | {cpu / limit:.2f} | {wall:.2f} |")
    print(f"\nIdle, the server takes {idle:.1%} of a core.\n")


async def memory(path: Path, keys_per_burst: int) -> None:
    megabytes = []
    async with editing(path) as typist:
        typist.answers = 0
        for edit in range(1, EDITS + 1):
            typist.edit()
            if edit == 1 or edit % keys_per_burst == 0:
                await typist.answer()
            else:
                await asyncio.sleep(SECONDS_PER_KEY)
            if edit in (1, EDITS // 10, EDITS // 2, EDITS):
                await typist.settle()
                megabytes.append(f"{typist.megabytes():.1f}")
        peak = f"{typist.megabytes('VmHWM'):.1f}"
    print(f"| {path.name} | {typist.answers} | {' | '.join(megabytes)} | {peak} |")


async def main(checkout: Path) -> None:
    await speed(checkout / ONNX)
    print("| File | Checks | MB after 1 edit | 100 | 500 | 1,000 | Peak |\n" + "|---" * 7 + "|")
    await memory(checkout / ONNX, KEYS_PER_BURST)
    await memory(SMALL, 1)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], ONNX).is_file():
        sys.exit(__doc__)
    asyncio.run(main(Path(sys.argv[1]).resolve()))
