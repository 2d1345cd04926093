from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch

import faultferry as ff
from faultferry.methods.table import METHODS
from faultferry.options import MethodName
from support import changed, unlabelled, window_accuracy


def noise(labels, length=2000):
    rng = np.random.default_rng(0)
    return [ff.Recording(rng.normal(size=length), 100, label=label, name=f"{n}.npy") for n, label in enumerate(labels)]


@pytest.fixture
def brief(monkeypatch):
    for name in ("sfuda", "shot"):
        monkeypatch.setitem(METHODS, name, replace(METHODS[name], epochs=2))


def test_every_public_name_loads():
    assert all(getattr(ff, name).__name__ == name for name in ff.__all__)


def test_every_method_can_be_chosen():
    assert set(METHODS) == set(get_args(MethodName))


@pytest.mark.usefixtures("brief")
@pytest.mark.parametrize("method", ["guarded", "sfuda", "shot"])
@pytest.mark.slow
def test_adapting_changes_the_features_and_not_one_bit_of_the_classifier(method, lab, field, tmp_path):
    source = ff.train(lab, method=method, window=128 if method == "guarded" else 32)
    digest = source.digest
    adapted = ff.adapt(source, unlabelled(field))
    adapted.save(tmp_path / "adapted.safetensors")
    before, after = source.to_file().tensors, ff.load(tmp_path / "adapted.safetensors").to_file().tensors
    same = {name: before[name].tobytes() == after[name].tobytes() for name in before}
    assert {same[name] for name in same if name.startswith("classifier.")} == {True}
    assert False in {same[name] for name in same if name.startswith("features.") and name.endswith(".weight")}
    assert source.digest == digest == adapted.manifest.parent
    assert method == "guarded" or not adapted.report.trusted


@pytest.mark.usefixtures("brief")
@pytest.mark.parametrize("method", ["guarded", "sfuda"])
@pytest.mark.slow
def test_a_seed_gives_the_same_model_twice(method, lab, field):
    def digest(seed):
        return ff.adapt(ff.train(lab, method=method, window=32, seed=seed), unlabelled(field[:4]), seed=seed).digest

    state = torch.get_rng_state()
    assert digest(5) == digest(5) != digest(6)
    assert torch.equal(state, torch.get_rng_state())


def test_the_papers_recipe_learns_an_easy_case(monkeypatch):
    monkeypatch.setitem(METHODS, "sfuda", replace(METHODS["sfuda"], epochs=5))
    tones = [
        changed(recording, recording.samples[:, 0] + 3 * np.sin(np.arange(2000) * step))
        for recording, step in zip(noise("ab"), (0.3, 1.5), strict=True)
    ]
    adapted = ff.adapt(ff.train(tones, method="sfuda", window=64), unlabelled(tones))
    assert window_accuracy(tones, adapted.predict(tones)) > 0.95


def test_adapting_recovers_from_a_simulated_shift(model, adapted, later):
    assert window_accuracy(later, model.predict(later)) < 0.9
    assert window_accuracy(later, adapted.predict(later)) > 0.95
    assert (adapted.report.outcome, adapted.report.anchors) == ("adapted", 0)


def test_adapting_again_starts_from_the_source_model(model, adapted, later):
    assert ff.adapt(adapted, unlabelled(later)).digest == ff.adapt(model, unlabelled(later)).digest


def test_held_out_accuracy_shows_labels_that_mean_nothing():
    model = ff.train(noise("ab", 20_000))
    held_out = model.manifest.held_out
    assert model.examination.split == {"a": "time", "b": "time"}
    assert held_out.accuracy < 0.75
    assert "caps what adaptation can reach" in held_out.warnings()[0]


def test_recordings_one_window_long_are_enough():
    model = ff.train(noise(["Normal", "jam"] * 4, 100))
    assert (model.manifest.window, model.manifest.healthy) == (100, "Normal")
    assert len(model.predict(noise([None], 100))[0].timeline) == 1


@pytest.mark.parametrize(
    ("recordings", "options", "message"),
    [
        ([], {}, "from 2 to 64 classes"),
        (noise("aa"), {}, '"a", as in 0.npy'),
        (noise(["a", None]), {}, "1.npy has no label"),
        (noise("ab", 100), {"window": 256}, "0.npy is shorter than a window"),
        (noise("ab"), {"healthy": "fine"}, "`healthy` one of: a, b"),
        (noise("ab"), {"method": "best"}, "method.*guarded"),
        (noise("ab"), {"windw": 64}, "windw"),
    ],
)
def test_bad_training_input_is_explained(recordings, options, message):
    with pytest.raises(ff.FaultFerryError, match=message):
        ff.train(recordings, **options)


def test_bad_adaptation_input_is_explained(model, field):
    with pytest.raises(ff.FaultFerryError, match="no recordings"):
        ff.adapt(model, [])
    with pytest.raises(ff.FaultFerryError, match='label "rust"'):
        ff.adapt(model, [field[0].with_label("rust")])
    with pytest.raises(ff.FaultFerryError, match="train with sfuda too"):
        ff.adapt(model, field, method="sfuda")


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has CUDA")
def test_asking_for_absent_cuda_is_explained(lab):
    with pytest.raises(ff.FaultFerryError, match="no CUDA device"):
        ff.train(lab, device="cuda")


def test_anchors_and_the_healthy_class_are_found_however_they_are_spelled(lab):
    model = ff.train([each.with_label("OK" if each.label == "healthy" else each.label) for each in lab])
    assert model.manifest.healthy == "OK"
    assert ff.adapt(model, [lab[2].with_label("Position Sensor")]).report.anchors == 1
