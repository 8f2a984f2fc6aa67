"""A repository that holds the installed TVM's own frontend, and edits to it."""

import json
import re
import shutil
from pathlib import Path

from workspace import Workspace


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
