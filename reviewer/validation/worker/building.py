"""Takes an exported model through the frontend, and on to artifacts on disk."""

from __future__ import annotations

import importlib
import json
import shutil
from pathlib import Path

from . import channel, nvcc, recording, serving
from .routes import MODULE_ROUTES


def build(export: str, artifacts: dict[str, str], unless_ir: str | None = None) -> None:
    """`artifacts` has a folder for each target: "llvm", or an architecture such as "sm_90".

    Only the first will be run. Nothing is compiled if the IR turns out to be `unless_ir`.
    """
    source = Path(export)
    manifest = json.loads((source / "manifest.json").read_text())
    backend = importlib.import_module(f".{manifest['ir']}", __package__)
    route = MODULE_ROUTES[manifest["ir"]][manifest["route"]]
    importer = route.importer()
    channel.stage("import")
    with recording.afresh(lambda hits: channel.tell(hits=hits)):
        converted = importer(*route.read(source, manifest))
    serving.require_served()
    identity = backend.identify(converted)
    channel.tell(ir=identity)
    if identity == unless_ir or not artifacts:
        return

    channel.stage("compile")
    channel.tell(operators=backend.count_operators(converted))
    for number, (target, name) in enumerate(artifacts.items()):
        folder, architecture = Path(name), None if target == "llvm" else target
        folder.mkdir(parents=True)
        if number:
            channel.stage(f"compile for {target}")
        if architecture:
            nvcc.prepare()
        backend.compile_to(folder, converted, architecture)
        if architecture and number:
            nvcc.require_device_code(folder / "model.so")
        for file in ("inputs.npz", "expected.npz"):
            shutil.copy(source / file, folder)
        (folder / "manifest.json").write_text(json.dumps({**manifest, "target": target}))
        channel.tell(compiled=list(artifacts)[: number + 1])
