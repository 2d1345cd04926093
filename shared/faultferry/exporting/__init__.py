"""A model as one ONNX file, for devices that have no torch."""

import json
import os
import subprocess
import sys
import threading
from dataclasses import asdict
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from faultferry.errors import FaultFerryError
from faultferry.files import write_atomically
from faultferry.models.architectures import Shape
from faultferry.models.model import Model

_ONE_AT_A_TIME = threading.Lock()


def export(model: Model, path: str | os.PathLike[str]) -> None:
    """Write an ONNX file that maps raw windows to class probabilities and a novelty score, `unfamiliar_score`.

    Raises `FaultFerryError` if the `export` extra is missing or fails, and `OSError` if `path` cannot be written.
    """
    write_atomically(Path(path), to_onnx(model))


def to_onnx(model: Model) -> bytes:
    """Any thread may call this. The first model of each shape takes seconds, and later ones milliseconds."""
    if missing := [package for package in ("onnx", "onnxscript") if not find_spec(package)]:
        raise FaultFerryError(f"Exporting needs {' and '.join(missing)}. Run: pip install 'faultferry[export]'")
    import onnx

    manifest = model.manifest
    with _ONE_AT_A_TIME:
        blank = _blank_graph(Shape.of(manifest))
    file = onnx.load_model_from_string(blank)
    weights = model.network.state_dict(prefix="network.")
    for tensor in file.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name].numpy(), tensor.name))
    facts = manifest.model_dump(include={"classes", "healthy", "channels", "units", "rate", "window", "non_private"})
    facts |= {"digest": model.digest} | ({"parts": manifest.parts} if manifest.parts else {})
    onnx.helper.set_model_props(file, {key: json.dumps(fact) for key, fact in facts.items()})
    return bytes(file.SerializeToString())


@lru_cache(maxsize=16)
def _blank_graph(shape: Shape) -> bytes:
    """In a child process, since torch's exporter prints, and changes settings that all of a process's threads share."""
    command = [sys.executable, "-P", "-m", f"{__name__}.graph", json.dumps(asdict(shape))]
    child = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"
        raise FaultFerryError(f"The exporter failed ({cause}). Run: pip install --upgrade 'faultferry[export]'")
    return child.stdout
