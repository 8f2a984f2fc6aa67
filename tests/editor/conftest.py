import pytest_asyncio
from lsp_editor import Editor
from lsprotocol import types
from pytest_lsp import client_capabilities


@pytest_asyncio.fixture
async def start(workspace, tmp_path):
    """Start an editor. The server runs in another project, whose settings must not count."""
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "reviewer.toml").write_text('exclude = ["*"]\n')
    editors = []

    async def start(capabilities=None, encoding="utf-16"):
        capabilities = capabilities or client_capabilities("neovim@v0.11")
        capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
        editors.append(editor := Editor(workspace.root))
        await editor.start(capabilities, elsewhere)
        return editor

    yield start
    for editor in editors:
        await editor.stop()
        assert editor.pop_ups == []


@pytest_asyncio.fixture
async def editor(start):
    return await start()
