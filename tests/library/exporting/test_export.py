import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import pytest

import faultferry as ff
from faultferry import exporting
from faultferry.cli.main import app
from faultferry.exporting import graph, to_onnx
from faultferry.models.architectures import PUBLISHED
from support import changed, run, unlabelled
from support.bearings import OTHER, OWNERS, STATES

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

pytestmark = pytest.mark.filterwarnings("ignore:.*LeafSpec:FutureWarning")

ODD_WINDOW = 245
WITHOUT_TORCH = """
import json, sys
sys.modules["torch"] = sys.modules["faultferry"] = None
import numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
probabilities, score = session.run(None, {"windows": numpy.load(sys.argv[2])})
print(json.dumps([[classes[row.argmax()], bool(value > 1)] for row, value in zip(probabilities, score)]))
"""


def windows_of(model, recordings):
    size = model.manifest.window
    pieces = [r.samples[start : start + size].T for r in recordings for start in range(0, 3 * size, size)]
    return np.array(pieces, np.float32)


def predict(model, windows):
    manifest = model.manifest
    return model.predict(ff.Recording(window.T, manifest.rate, channels=manifest.channels) for window in windows)


@cache
def session(model):
    return onnxruntime.InferenceSession(to_onnx(model))


def at_the_edge(model, windows):
    return session(model).run(None, {"windows": windows})


def assert_agrees(model, windows):
    probabilities, score = at_the_edge(model, windows)
    diagnoses = predict(model, windows)
    numbers = [model.manifest.classes.index(d.label) for d in diagnoses]
    assert (score > 1).tolist() == [d.unfamiliar for d in diagnoses]
    assert probabilities.sum(1) == pytest.approx(1, abs=1e-5)
    assert probabilities.max(1) == pytest.approx([d.confidence for d in diagnoses], abs=1e-3)
    assert probabilities[range(len(windows)), numbers] == pytest.approx(probabilities.max(1), abs=1e-6)


@pytest.fixture(scope="module")
def model(lab):
    return ff.train(lab, window=ODD_WINDOW)


@pytest.fixture(scope="module")
def adapted(model, field):
    adapted = ff.adapt(model, unlabelled(field))
    assert adapted.report.outcome == "adapted"
    return adapted


@pytest.fixture(scope="module")
def kept(model, lab):
    kept = ff.adapt(model, unlabelled(r for r in lab if r.label == "healthy"))
    assert kept.report.outcome == "kept"
    return kept


@pytest.fixture(scope="module")
def with_orders():
    baseline = [rig.run("healthy", seconds=2) for rig in (OTHER, replace(OTHER, gain=30))]
    model = ff.adapt(ff.train(OWNERS.runs()), baseline)
    assert model.report.healthy_states == 2
    return model


def test_the_command_is_quiet_and_its_file_runs_without_torch(adapted, later, tmp_path, capfd):
    adapted.save(tmp_path / "model.safetensors")
    result = run(app, "export", tmp_path / "model.safetensors", "-o", tmp_path / "model.onnx")
    assert (result.output, *capfd.readouterr()) == ("", "", "")
    np.save(tmp_path / "windows.npy", windows := windows_of(adapted, later))
    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path / "model.onnx", tmp_path / "windows.npy"]
    device = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(device.stdout) == [[d.label, d.unfamiliar] for d in predict(adapted, windows)]


@pytest.mark.parametrize("which", ["model", "adapted", "kept"])
def test_it_agrees_with_the_product(which, request, lab, later):
    model = request.getfixturevalue(which)
    windows = windows_of(model, lab + later)
    noise = np.random.default_rng(0).normal(size=windows.shape) * windows.std(2, keepdims=True)
    windows = np.concatenate([windows, windows + noise], dtype=np.float32)
    assert 0 < (at_the_edge(model, windows)[1] > 1).mean() < 1
    assert_agrees(model, windows)
    assert_agrees(model, windows[:1])


@pytest.mark.parametrize("architecture", sorted(PUBLISHED))
def test_the_other_architectures_agree_too(architecture, lab, later, monkeypatch):
    monkeypatch.setattr(exporting, "_blank_graph", graph.trace)  # in this process, which saves starting one each
    method = {"waveform-cnn": "sfuda"}.get(architecture, architecture)
    model = ff.train([changed(r, r.samples[:404]) for r in lab], method=method, window=101, epochs=1, epoch_windows=32)
    assert model.manifest.architecture == architecture
    assert_agrees(model, windows_of(model, lab + later))


@pytest.mark.parametrize("wander", [0, 0.5], ids=["steady", "speed channel"])
def test_it_reads_orders_as_the_product_does(with_orders, wander, monkeypatch):
    monkeypatch.setattr(exporting, "_blank_graph", graph.trace)
    runs, window = OTHER.runs(STATES * 2, seed=1, seconds=0.8, wander=wander), with_orders.manifest.window
    conformed = np.stack([signal[:window].T for signal in with_orders.manifest.layout.conform(runs)])
    inputs = {
        "windows": conformed,
        "spans": np.stack([run.samples[:, :1].T for run in runs]),
        "span_rates": np.full(len(runs), OTHER.rate, np.float32),
        "speeds": np.stack([run.samples[:, 1] if wander else np.full(len(run), OTHER.rpm, np.float32) for run in runs]),
        "orders": np.float32([[OTHER.orders[part.lower()] for part in with_orders.manifest.parts]] * len(runs)),
    }
    probabilities, score = session(with_orders).run(None, inputs)
    assert probabilities.argmax(1).tolist() == [0, 1, 2] * 2
    assert (score < 1).all()
    first = [diagnosis.timeline[0].confidence for diagnosis in with_orders.predict(runs)]
    assert probabilities.max(1) == pytest.approx(first, abs=0.01)
    # A speed of 0 means that none is known.
    probabilities, _ = session(with_orders).run(None, inputs | {"speeds": 0 * inputs["speeds"]})
    assert probabilities.max(1) == pytest.approx([d.confidence for d in predict(with_orders, conformed)], abs=1e-3)
    assert (session(with_orders).run(None, inputs | {"speeds": np.nan * inputs["speeds"]})[1] > 1).all()


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda x: 0 * x, id="dead"),
        pytest.param(lambda x: 0 * x + x.mean(), id="stuck"),
        pytest.param(lambda x: x.clip(*np.quantile(x, [0.2, 0.8])), id="clipped"),
        pytest.param(lambda x: 1000 * x, id="too large"),
        pytest.param(lambda x: x / 1000, id="too small"),
        pytest.param(lambda x: 1e30 * x, id="overflowing"),
        pytest.param(lambda x: np.where(np.arange(len(x)) == 7, np.nan, x), id="not a number"),
        pytest.param(lambda x: np.where(np.arange(len(x)) == 7, -np.inf, x), id="infinite"),
    ],
)
def test_a_broken_sensor_is_never_plainly_healthy(damage, adapted, later):
    healthy = windows_of(adapted, [r for r in later if r.label == "healthy"])[0]
    windows = np.stack([healthy] * (len(healthy) + 1))
    for channel, samples in enumerate(healthy):
        windows[channel, channel] = damage(samples)
    probabilities, score = at_the_edge(adapted, windows)
    assert (score[:-1] == graph.BROKEN_SENSOR_SCORE).all()
    assert probabilities[:-1] == pytest.approx(1 / probabilities.shape[1], abs=1e-3)
    assert score[-1] < 1
    assert probabilities[-1].argmax() == adapted.manifest.healthy_number


def test_the_file_describes_itself_and_not_this_machine(adapted, tmp_path):
    ff.export(adapted, tmp_path / "model.onnx")
    content, manifest = (tmp_path / "model.onnx").read_bytes(), adapted.manifest
    onnx.checker.check_model(file := onnx.load_from_string(content), full_check=True)
    assert {entry.key: json.loads(entry.value) for entry in file.metadata_props} == {
        "classes": list(manifest.classes),
        "healthy": "healthy",
        "channels": list(manifest.channels),
        "units": manifest.units,
        "rate": manifest.rate,
        "window": manifest.window,
        "non_private": False,
        "digest": adapted.digest,
    }
    for trace in (sys.prefix, ff.__path__[0], '.py"', "site-packages", "stack_trace"):
        assert trace.encode() not in content


def test_means_and_spectra_are_taken_in_double_precision(model):
    """In single precision, onnxruntime calls every long window of a signal with a large offset unfamiliar."""
    inferred = onnx.shape_inference.infer_shapes(onnx.load_from_string(to_onnx(model))).graph
    kinds = {value.name: value.type.tensor_type.elem_type for value in inferred.value_info}
    used = {(node.op_type, kinds[node.input[0]]) for node in inferred.node if node.op_type in ("ReduceMean", "DFT")}
    assert used == {("ReduceMean", onnx.TensorProto.DOUBLE), ("DFT", onnx.TensorProto.DOUBLE)}


def test_threads_get_their_own_models(model, adapted, kept):
    models = [model, adapted, kept]
    alone = [to_onnx(each) for each in models]
    assert len(set(alone)) == len(models)
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(to_onnx, models * 4)) == alone * 4


@pytest.mark.parametrize("package", ["onnx", "onnxscript"])
def test_a_missing_extra_names_the_fix(package, model, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ff.FaultFerryError, match=rf"needs {package}\. Run: pip install 'faultferry\[export\]'"):
        ff.export(model, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_the_command_does_not_overwrite_the_model(model, tmp_path):
    model.save(path := tmp_path / "model.safetensors")
    assert "is the model itself" in run(app, "export", path, "-o", path, status=1).output
    assert ff.load(path).digest == model.digest
