import copy
import json
import math

import numpy as np
import pytest
import torch
from opacus.accountants import PRVAccountant
from opacus.accountants.analysis.gdp import delta_eps_mu
from scipy.stats import kstest

import faultferry as ff
from faultferry.models.guarded.orders import LINES, OrderConvolution
from faultferry.models.manifest import Guarantee
from faultferry.privacy import budget
from faultferry.privacy.accounting import mu_of, recording_epsilon
from faultferry.privacy.budget import Budget, Units
from faultferry.privacy.impacts import part_shares
from faultferry.recordings import simulator
from support import LAB, changed, unlabelled, window_accuracy

MEANS = Budget.means
KINDS = ["no orders", "nominal speed", "measured speed"]


@pytest.fixture(scope="module")
def plenty():
    return simulator.simulate(LAB, simulator.STATES * 16, seed=4)


def recorded(kind, seed=0, gain=1):
    """Four healthy recordings and two with impacts, of 34 windows and a bit, so that both ways to hold out are used."""
    rng, recordings = np.random.default_rng(seed), []
    for label in ["healthy"] * 4 + ["spall"] * 2:
        impacts = (label == "spall") * 8 * (np.arange(34 * 64 + 9) % 20 == 0)
        samples = gain * np.c_[rng.normal(size=len(impacts)) + impacts, 1500 + rng.normal(size=len(impacts))]
        speed = {"no orders": None, "nominal speed": 1500, "measured speed": "speed"}[kind]
        orders = speed and {"outer": 4, "inner": 5.5}
        recordings.append(ff.Recording(samples, 2000, label=label, channels=["x", "speed"], speed=speed, orders=orders))
    return recordings


def with_samples(recording, samples):
    other = copy.copy(recording)
    other.samples = samples.astype(np.float32)
    return other


def releases_of(recordings, replayed=None, **options):
    """Train, and give the model with each release. With `replayed`, training is told those in their place."""
    releases = []

    def means(self, share, *groups):
        told = MEANS(self, share, *groups)
        sums = torch.stack([budget._clipped(rows).sum(0) for rows in groups])
        releases.append({"told": told, "sums": sums, "noise": self.noise(share, 1), "rows": [*map(len, groups)]})
        return replayed[len(releases) - 1]["told"] if replayed else told

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Budget, "means", means)
        return ff.train(recordings, epsilon=3, window=64, **options), releases


@pytest.mark.parametrize("unit", ["window", "recording"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_whole_file_follows_from_the_noisy_releases(kind, unit):
    model, releases = releases_of(recordings := recorded(kind), privacy_unit=unit)
    assert bool(model.manifest.parts) == (kind != "no orders")
    # These have their impacts in the other class, and a measured speed that is too slow to show any.
    others = [*map(with_samples, recordings, (each.samples for each in reversed(recorded(kind, 1, 1e-3))))]
    assert releases_of(others, releases, privacy_unit=unit)[0].digest == model.digest


@pytest.mark.parametrize("unit", ["window", "recording"])
@pytest.mark.parametrize("kind", KINDS)
def test_one_unit_moves_each_release_by_no_more_than_its_noise_allows(kind, unit):
    _, releases = releases_of(recordings := recorded(kind), privacy_unit=unit)
    rng, largest = np.random.default_rng(0), 0
    for number, window, gain in [(0, 0, 1e9), (2, 17, 0), (4, 16, 1e9), (5, 17, 1e-9), (5, 33, 1e9)]:
        samples, neighbours = recordings[number].samples.copy(), list(recordings)
        replaced = samples[64 * window :][:64] if unit == "window" else samples
        replaced[:] = gain * rng.normal(size=replaced.shape)
        neighbours[number] = with_samples(recordings[number], samples)
        others = releases_of(neighbours, releases, privacy_unit=unit)[1]
        assert [each["rows"] for each in others] == [each["rows"] for each in releases]
        *trained, tested = ((one["sums"] - other["sums"]).norm() for one, other in zip(releases, others, strict=True))
        assert min(max(trained), tested) < 1e-3  # it was trained on or tested on, and not both
        largest = max(largest, *trained, tested)
    assert 1 < largest <= 2.001


@pytest.mark.filterwarnings("ignore")
def test_another_accountant_finds_the_stated_epsilon():
    model, (*trained, tested) = releases_of(recorded("nominal speed"))
    assert model.manifest.privacy == Guarantee(unit="window", epsilon=3, delta=1e-5)
    for releases in (trained, [tested]):
        accountant = PRVAccountant()
        for release in sorted(releases, key=lambda release: release["noise"]):
            accountant.step(noise_multiplier=release["noise"] / 2, sample_rate=0.99999)
        assert accountant.get_epsilon(1e-5, eps_error=0.05) == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(("windows", "epsilon"), [(1, 1), (10, 14.4), (50, 146)])
def test_a_recording_costs_more_than_the_sum_of_its_windows(windows, epsilon):
    guarantee = Guarantee(epsilon=1, delta=1e-5)
    found = recording_epsilon(guarantee, windows)
    assert found == pytest.approx(epsilon, rel=0.005)
    assert delta_eps_mu(eps=found, mu=windows * mu_of(guarantee)) == pytest.approx(1e-5, rel=0.01)
    assert found < recording_epsilon(guarantee, 10**6) < math.inf
    assert recording_epsilon(guarantee.model_copy(update={"unit": "recording"}), windows) == 1


def test_noise_seldom_gives_the_healthy_class_impacts():
    lines, units = torch.zeros(10, 1, 3 * LINES), Units([np.arange(5)] * 2)
    entropy = np.random.default_rng(0).bytes
    draws = [part_shares(OrderConvolution(1, 3), lines, 0, units, Budget(4, entropy)) for _ in range(100)]
    healthy, other = (torch.stack(draws)[:, :, 0] < 1).sum(0)
    assert healthy <= 2 < other


def test_a_private_model_names_faults_on_another_rig(reference):
    source, target = (np.load(reference / "data" / "machines" / f"{name}.npz") for name in ("cwru-drive-end", "mfpt"))

    def runs(pack):
        meta, keys = json.loads(str(pack["meta"])), [key.split("/") for key in pack if key != "meta"]
        return [
            ff.Recording(pack["/".join(k)], meta["rate"], label=k[0], speed=float(k[2]), orders=meta["orders"])
            for k in keys
        ]

    diagnoses = ff.train(runs(source), epsilon=8).predict(tested := runs(target))
    assert [each.label for each in diagnoses] == [each.label for each in tested]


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
        (numbered, {}, "`channels` voltage,current"),
        (lab, {"method": "sfuda"}, "no private training"),
        (lab, {"epsilon": None, "privacy_unit": "recording"}, "give `epsilon` too"),
    ]:
        with pytest.raises(ff.FaultFerryError, match=message):
            ff.train(recordings, **{"epsilon": 3, **options})
