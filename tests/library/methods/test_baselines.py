import json
from typing import get_args

import numpy as np
import pytest
import torch
from pydantic import ValidationError

import faultferry as ff
from faultferry.cli.main import app
from faultferry.methods.baselines.table import BASELINES
from faultferry.models.manifest import Manifest
from faultferry.models.published.cross_sensor import Embedding, ZScore
from faultferry.options import BaselineName
from support import run, unlabelled, window_accuracy

BRIEF = {"epochs": 3, "epoch_windows": 8}


def tones(seed, steps=(0.3, 1.5), length=400):
    rng = np.random.default_rng(seed)
    return [
        ff.Recording(rng.normal(size=length) + 3 * np.sin(np.arange(length) * step), 100, label=label)
        for label, step in zip(("healthy", "jam"), steps, strict=True)
    ]


SOURCE, TARGET = tones(0), unlabelled(tones(1))


@pytest.fixture(scope="module")
def pulled():
    return ff.train(SOURCE, window=32)


def non_private(model, method, target=TARGET, **options):
    return ff.adapt(model, target, method=method, source=SOURCE, non_private=True, **BRIEF | options)


def weights(model):
    return torch.cat([parameter.flatten() for parameter in model.network.parameters()])


def test_the_table_holds_every_baseline():
    assert set(BASELINES) == set(get_args(BaselineName))


@pytest.mark.parametrize("method", BASELINES)
def test_a_baseline_gives_a_marked_model_that_diagnoses_like_any_other(method, pulled, tmp_path):
    adapted = non_private(pulled, method)
    adapted.save(tmp_path / "m.safetensors")
    loaded = ff.load(tmp_path / "m.safetensors")
    assert (loaded.manifest.non_private, loaded.report.non_private, loaded.report.trusted) == (True, True, False)
    assert (loaded.manifest.method, loaded.manifest.parent) == (method, pulled.digest)
    assert loaded.report.outcome == ("adapted" if BASELINES[method].terms else "kept")
    assert loaded.predict(TARGET) == adapted.predict(TARGET)


def test_each_set_of_terms_trains_another_model_from_the_same_start():
    start = ff.train(SOURCE, method="sfuda", window=32, **BRIEF)
    assert torch.equal(weights(start), weights(ff.train(SOURCE, method="cnn", window=32, **BRIEF)))
    methods = [name for name, baseline in BASELINES.items() if baseline.starts_from == "sfuda"]
    models = [non_private(start, name) for name in methods]
    assert len({weights(model).detach().numpy().tobytes() for model in models}) == len(methods) == 7
    assert not torch.equal(models[-1].network.classifier[0].weight, start.network.classifier[0].weight)


@pytest.mark.parametrize("method", ["deep-coral", "dan-mmd", "dant-st", "transformer-jmmd"])
@pytest.mark.parametrize("length", [32, 32 + 64])
def test_unequal_batches_and_batches_of_one_window_train(method, length, pulled):
    adapted = non_private(pulled, method, unlabelled(tones(1, length=length)[:1]), epochs=1, epoch_windows=65)
    assert adapted.report.windows == length - 31
    assert weights(adapted).isfinite().all()


def test_transformer_jmmd_learns_an_easy_case(pulled):
    adapted = non_private(pulled, "transformer-jmmd", epochs=15, epoch_windows=256)
    assert window_accuracy(tones(2), adapted.predict(tones(2))) > 0.9


def test_a_baseline_learns_from_anchors(pulled):
    shifted = tones(1, steps=(2.8, 0.8))  # each tone is nearer the other class's
    adapted = non_private(pulled, "cnn-jmmd", shifted, epochs=30, epoch_windows=256)
    assert window_accuracy(shifted, adapted.predict(shifted)) > 0.9


def test_batch_norm_statistics_are_those_of_the_final_weights(pulled):
    raised = [ff.Recording(recording.samples + 30, 100, label=recording.label) for recording in SOURCE]
    adapted = ff.adapt(pulled, unlabelled(raised), method="dan", source=raised, non_private=True, **BRIEF)
    _, convolution, norm, *_ = adapted.network.features
    expected = 30 * convolution.weight.sum((1, 2, 3)) + convolution.bias
    torch.testing.assert_close(norm.running_mean, expected, atol=0.5, rtol=0.02)


def test_long_windows_are_cut_to_the_papers_128_samples():
    model = ff.train(SOURCE, method="enhanced-transformer", window=256, **BRIEF)
    assert len(model.predict(tones(1, length=256))[0].timeline) == 2
    with pytest.raises(ValidationError, match="too long"):
        Manifest.model_validate(model.manifest.model_dump() | {"window": 65_536})


def test_the_input_is_z_scored_and_given_sinusoidal_positions():
    scored = ZScore()(torch.tensor([[[1.0, 3.0], [7.0, 7.0]]]))
    assert scored.tolist() == [[[-1, 1], [0, 0]]]
    angle = 100 / 10_000 ** (6 / 16)
    assert Embedding(1, 128).positions[100, 6:8].tolist() == pytest.approx([np.sin(angle), np.cos(angle)], abs=1e-5)


def test_the_mark_outlasts_adapting_again(pulled):
    assert not pulled.manifest.non_private
    again = ff.adapt(non_private(pulled, "dan"), TARGET, method="sfuda", **BRIEF)
    assert again.manifest.non_private
    assert again.report.non_private


@pytest.mark.parametrize(
    "change", [{"label_weight": 0}, {"information_weight": 1}, {"learning_rate": 0.001}, {"epochs": 2}]
)
def test_the_options_that_can_be_swept_change_sfuda(change):
    start = ff.train(SOURCE, method="sfuda", window=32, **BRIEF)
    assert ff.adapt(start, TARGET, **BRIEF | change).digest != ff.adapt(start, TARGET, **BRIEF).digest


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "dan", "source": SOURCE}, "acknowledge that with `non_private`"),
        ({"method": "dan", "non_private": True}, "Give them with `source`"),
        ({"source": SOURCE, "non_private": True}, "guarded method uses no source recordings"),
        ({"method": "dan", "source": SOURCE[:1], "non_private": True}, "hold healthy. .*: healthy, jam"),
        ({"method": "dan", "source": TARGET, "non_private": True}, "has no label"),
        ({"method": "dan", "source": SOURCE, "non_private": True, "label_weight": 0}, "dan method has no label_weight"),
    ],
)
def test_a_bad_request_is_explained(pulled, options, message):
    with pytest.raises(ff.FaultFerryError, match=message):
        ff.adapt(pulled, TARGET, **options)


def test_the_command_needs_the_acknowledgement(model, folders, tmp_path):
    model.save(source := tmp_path / "s.safetensors")
    adapt = ["adapt", source, folders / "field", "-o", tmp_path / "a.safetensors", "--rate", 500, "--epochs", 1]
    adapt += ["--method", "cnn-jmmd", "--source", folders / "lab"]
    assert "--non-private" in run(app, *adapt, status=1).stderr
    assert not (tmp_path / "a.safetensors").exists()
    assert "Non-private" in run(app, *adapt, "--non-private").stdout
    assert json.loads(run(app, "inspect", tmp_path / "a.safetensors", "--json").stdout)["manifest"]["non_private"]
