"""The set-up in docs/editors.md, in a real Neovim, which has its own way of applying edits."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from workspace import REPOSITORY, Workspace

FRONTEND = "src/frontend/pytorch.py"
FIX_THE_TRY = """
vim.cmd.edit(arg[1])
local function findings() return #vim.diagnostic.get(0) end
assert(vim.wait(60000, function() return findings() == 3 end))
vim.api.nvim_win_set_cursor(0, { 9, 0 })
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
assert(vim.wait(60000, function() return findings() == 2 end))
vim.cmd.wall()
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="needs nvim")
@pytest.mark.parametrize("settings", ["", 'exclude = ["common.py"]'], ids=["edit", "create"])
def test_a_fix_saves_what_the_command_writes(workspace, tmp_path, monkeypatch, settings):
    shutil.copytree(REPOSITORY / "fixtures/demo", workspace.root, dirs_exist_ok=True)
    crlf = workspace.read(FRONTEND).replace("\n", "\r\n").encode()
    workspace.write({"reviewer.toml": settings, FRONTEND: crlf})
    twin = Workspace(shutil.copytree(workspace.root, tmp_path / "twin"))
    page = (REPOSITORY / "docs/editors.md").read_text(encoding="utf-8")
    (script := tmp_path / "fix.lua").write_text(
        re.search(r"(?s)```lua\n(.*?)```", page)[1] + FIX_THE_TRY
    )
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))

    subprocess.run(["nvim", "--clean", "-l", script, FRONTEND], cwd=workspace.root, check=True)

    twin.fix("--select", "infer-value-try")
    assert workspace.snapshot() == twin.snapshot()
