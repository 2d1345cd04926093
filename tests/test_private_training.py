import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from opacus.accountants import PRVAccountant
from scipy.stats import kstest

import faultferry as ff
from faultferry.methods.training_set import TrainingSet
from faultferry.models.manifest import Guarantee
from faultferry.models.results import Examination
from faultferry.privacy import budget, training
from faultferry.privacy.budget import Budget
from faultferry.progress import silent
from faultferry.recordings import simulator
from faultferry.recordings.layout import Layout
from faultferry.recordings.windows import Windows
from support import LAB, changed, unlabelled, window_accuracy

MEANS = Budget.means


@pytest.fixture(scope="module")
def plenty():
    return simulator.simulate(LAB, simulator.STATES * 48, seed=4)


def releases_of(recordings, replayed=None):
    """Train, and give the model with each release. With `replayed`, training is told those in their place."""
    releases = []

    def means(self, share, *groups):
        told = MEANS(self, share, *groups)
        sums = torch.stack([budget._clipped(rows).sum(0) for rows in groups])
        releases.append({"told": told, "sums": sums, "budget": self, "share": share})
        return replayed[len(releases) - 1]["told"] if replayed else told

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Budget, "means", means)
        return ff.train(recordings, epsilon=3), releases


def test_the_whole_file_follows_from_the_noisy_releases(lab, field):
    model, releases = releases_of(lab)
    others = [changed(own, 50 * other.samples) for own, other in zip(lab, reversed(field), strict=True)]
    assert releases_of(others, releases)[0].digest == model.digest


@settings(max_examples=8)
@given(st.integers(0, 23), st.integers(0, 10), st.sampled_from([0, 1e-9, 3, 1e9]))
def test_one_window_moves_each_release_by_no_more_than_its_noise_allows(lab, number, window, gain):
    _, releases = releases_of(lab)
    samples = lab[number].samples.copy()
    samples[256 * window :][:256] = gain * np.random.default_rng(0).normal(size=(256, 4))
    _, neighbours = releases_of([*lab[:number], changed(lab[number], samples), *lab[number + 1 :]], releases)
    moves = {}
    for one, other in zip(releases, neighbours, strict=True):
        move = (one["sums"] - other["sums"]).norm()
        assert move <= 2.001
        moves[one["budget"]] = max(moves.get(one["budget"], 0), move)
    assert min(moves.values()) < 1e-3  # it was trained on or tested on, and not both


@pytest.mark.filterwarnings("ignore")
def test_another_accountant_finds_the_stated_epsilon(lab):
    model, releases = releases_of(lab)
    assert model.manifest.privacy == Guarantee(unit="window", epsilon=3, delta=1e-5)
    for spent in {release["budget"] for release in releases}:
        accountant = PRVAccountant()
        for release in (release for release in releases if release["budget"] is spent):
            accountant.step(noise_multiplier=spent.noise(release["share"], 1) / 2, sample_rate=0.99999)
        assert accountant.get_epsilon(1e-5, eps_error=0.05) == pytest.approx(3, abs=0.1)


def test_the_noise_has_the_stated_size_and_a_budget_runs_out():
    spent = Budget(4)
    noise = spent.means(0.25, torch.zeros(10, 40_000))
    assert noise.std() == pytest.approx(2 * 4 / math.sqrt(0.25) / 10, rel=0.03)
    assert kstest(noise[0] / spent.noise(0.25, 10), "norm").pvalue > 1e-9
    with pytest.raises(RuntimeError, match="overspent"):
        spent.means(0.8, torch.zeros(10, 1))


def test_the_noise_reaches_far_enough_to_hide_a_window_at_the_largest_epsilon():
    """A release that one window can move past the noise's farthest value gives that window away."""
    spent = Budget.of(Guarantee(epsilon=100, delta=1e-5), bytes)  # all zeros, the least likely draw
    farthest = spent.means(1, torch.zeros(1, 1)).abs().item()
    assert 7 < (farthest - 2) / spent.noise(1, 1) < math.inf


def test_the_seed_does_not_give_the_noise(lab):
    assert ff.train(lab, epsilon=3, seed=0).digest != ff.train(lab, epsilon=3, seed=0).digest


def test_enough_simulated_data_gives_a_model_that_diagnoses_and_adapts(plenty, lab, field, tmp_path):
    ff.train(plenty, epsilon=8).save(tmp_path / "private.safetensors")
    model = ff.load(tmp_path / "private.safetensors")
    assert not model.manifest.held_out.cautions
    assert window_accuracy(lab, model.predict(lab)) > 0.9
    assert model.predict(changed(lab[0], 0 * lab[0].samples))[0].unfamiliar
    assert ff.adapt(model, unlabelled(field)).manifest.privacy is None


def test_too_little_data_is_said_and_never_trusted(lab, field):
    model = ff.train(lab[:8], epsilon=0.3)
    assert "noise can drown" in model.manifest.held_out.cautions[0]
    assert not ff.adapt(model, unlabelled(field)).report.trusted


def test_what_would_break_the_guarantee_is_refused(lab):
    first = lab[0]
    numbered = [changed(r, np.c_[r.samples, np.ones(len(r))], channels=[*r.channels, "run"]) for r in lab]
    for recordings, options, message in [
        ([*lab, changed(first, first.samples[100:], name="again")], {}, "again repeats samples of simulated-0"),
        ([*lab[1:], changed(first, first.samples, rate=1000)], {}, "recordings of one rate"),
        (numbered, {}, "--channels voltage,current"),
        (lab, {"method": "sfuda"}, "no private training"),
    ]:
        with pytest.raises(ff.FaultFerryError, match=message):
            ff.train(recordings, epsilon=3, **options)


@pytest.mark.parametrize("unit", [30, 35, 40])
def test_one_window_of_a_lone_recording_changes_one_tested_window_at_most(monkeypatch, unit):
    """A class with one recording is held out by time, from a sample that need not start a window."""
    tested = []

    def examine(network, held, split):
        tested.append(np.concatenate([*Windows.covering(held.signals["jam"], 256).batches()]))
        return Examination(confusion={}, split=split)

    monkeypatch.setattr(training, "examine", examine)
    monkeypatch.setattr(training, "fit_privately", lambda *_: None)
    signal = np.random.default_rng(0).normal(size=(41 * 256, 1)).astype(np.float32)
    neighbour = signal.copy()
    neighbour[256 * unit :][:256] += 1
    for each in (signal, neighbour):
        data = TrainingSet(Layout(("ch1",), 500, 256), None, {"jam": [each]})
        training.train_privately(None, data, Guarantee(epsilon=3, delta=1e-5), 0, silent)
    assert len(tested[0]) >= 10
    assert (tested[0] != tested[1]).any((1, 2)).sum() <= 1
