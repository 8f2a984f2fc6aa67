"""A repository that holds the installed TVM's own frontend, and edits to it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from workspace import COMMAND, Workspace

ONNX = "onnx/onnx_frontend.py"
_HIDDEN = "PyTorch is hidden from a script that does not name it"


class TvmTree(Workspace):
    def __init__(self, root, installed, options=()):
        super().__init__(root)
        self.frontend = root / "python/tvm" / Path(*installed.parts[-2:])
        self._options = options
        shutil.copytree(installed, self.frontend, ignore=shutil.ignore_patterns("__pycache__"))
        self.commit()

    def prepend(self, file, function, *lines):
        """Put `lines` first in a function, and return the number of the first."""
        path = self.frontend / file
        text = path.read_text(encoding="utf-8")
        head = re.search(rf"(?ms)^( *)def {function}\(.*?:\n", text)
        added = "".join(f"{head[1]}    {line}\n" for line in lines)
        path.write_text(text[: head.end()] + added + text[head.end() :], encoding="utf-8")
        return text.count("\n", 0, head.end()) + 1

    def replace(self, file, old, new):
        path = self.frontend / file
        text = path.read_text(encoding="utf-8")
        assert old in text
        path.write_text(text.replace(old, new), encoding="utf-8")

    def plant_converter(self, operator, *lines):
        """Give an ONNX operator a converter with this body, in place of any that it has."""
        name, table = f"Planted{operator}", "\ndef _get_convert_map():"
        head = "    @classmethod\n    def _impl_v1(cls, bb, inputs, attr, params):\n"
        body = "".join(f"        {line}\n" for line in lines)
        self.replace(ONNX, table, f"\nclass {name}(OnnxOpConverter):\n{head}{body}\n{table}")
        path = self.frontend / ONNX
        text = re.sub(f'(?m)^ +"{operator}": \\w+,\n', "", path.read_text(encoding="utf-8"))
        path.write_text(text, encoding="utf-8")
        self.replace(ONNX, '"Elu": Elu,\n', f'"Elu": Elu,\n        "{operator}": {name},\n')

    def passes(self, script):
        """Whether a failure's script, given as text, passes on this tree's frontend."""
        return self._passes(script, *COMMAND, "reproduce")

    def passes_on_installed(self, script):
        return self._passes(script, sys.executable)

    def _passes(self, script, *command):
        (self.root / "script.py").write_text(script, encoding="utf-8")
        environment = dict(os.environ)
        if "torch" not in script:  # TVM imports it if it can, which takes seconds.
            hiding = Workspace(self.root.with_name("without-torch"))
            hiding.write({"torch.py": f"raise ImportError({_HIDDEN!r})"})
            paths = str(hiding.root), environment.get("PYTHONPATH")
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        done = subprocess.run(
            [*command, "script.py"], cwd=self.root, env=environment, capture_output=True, text=True
        )
        assert done.returncode in (0, 1) and _HIDDEN not in done.stderr, done.stderr
        return done.returncode == 0

    def onnx_model(self, name, graph):
        """Save a graph, given in ONNX's own syntax, and return the argument that names it."""
        import onnx.parser

        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> {name} {graph}')
        onnx.save(model, self.root / f"{name}.onnx")
        return f"--model={name}.onnx"

    def validate(self, *arguments):
        """The JSON report, with the exit status and the progress lines added."""
        result = self.run("validate", "--output-format", "json", *self._options, *arguments)
        assert result.stdout, result.stderr
        return json.loads(result.stdout) | {"status": result.exit_code, "progress": result.stderr}

    def probe(self, *arguments):
        """The JSON report, with the exit status added."""
        result = self.run("probe", "--output-format", "json", *self._options, *arguments)
        assert result.stdout, result.stderr
        return json.loads(result.stdout) | {"status": result.exit_code}
