"""Real recordings on which a tidy clustering gives wrong names. Every setting is the default."""

import json
from functools import cache

import numpy as np
import pytest

import faultferry as ff
from support import changed, unlabelled


@pytest.fixture(scope="module")
def pack(reference):
    @cache
    def load(name):
        with np.load(reference / "data" / f"{name}.npz") as archive:
            return json.loads(str(archive["meta"])), {key: archive[key] for key in archive if key != "meta"}

    return load


@pytest.fixture(scope="module")
def domain(pack):
    def recordings(suite, name, part=""):
        meta, arrays = pack(suite)
        keys = [key for key in arrays if key.startswith(f"{name}/") and part in key]
        return [ff.Recording(arrays[key], meta["rate"], label=key.split("/")[1], name=key) for key in keys]

    return recordings


@pytest.fixture(scope="module")
def machine(pack):
    def recordings(name, *, told):
        meta, arrays = pack(f"machines/{name}")
        return [
            ff.Recording(samples, meta["rate"], label=key.split("/")[0], name=key, **known)
            for key, samples in arrays.items()
            for known in [{"speed": float(key.split("/")[2]), "orders": meta["orders"]} if told else {}]
        ]

    return recordings


def accuracy(model, recordings):
    return np.mean([d.label == r.label for d, r in zip(model.predict(recordings), recordings, strict=True)])


def test_phases_within_recordings_are_not_taken_for_faults(domain):
    source, target = ff.train(domain("hydraulic-axis", "axis1")), domain("hydraulic-axis", "axis2")
    assert accuracy(ff.adapt(source, unlabelled(target)), target) >= max(0.9, accuracy(source, target))


@pytest.mark.parametrize(("suite", "profiles"), [("flea-sine", "sine14 sine24"), ("flea-trapezoid", "trap13 trap25")])
def test_a_healthy_runs_thermocouples_clear_no_fault_and_the_operator_is_warned_of_them(domain, suite, profiles):
    source, target = (domain(suite, profile) for profile in profiles.split())
    model, healthy = ff.train(source), next(r for r in target if r.label == "healthy")
    for fault in (r for r in target if r.label in ("jam", "spall")):
        length = min(len(fault), len(healthy))
        swapped = changed(fault, np.hstack([fault.samples[:length, :2], healthy.samples[:length, 2:]]))
        assert model.predict(swapped)[0].label == fault.label
    cautions = " ".join(ff.adapt(model, unlabelled(target)).report.cautions)
    assert [f'"{channel}"' in cautions for channel in model.manifest.channels] == [False, False, True, True]


def test_faults_of_another_size_are_not_trusted_without_orders(domain):
    def of_size(size):
        chosen = [r for r in domain("cwru-load", "hp1") if r.label == "healthy" or r.label.endswith(size)]
        return [recording.with_label(recording.label.split("_")[0]) for recording in chosen]

    report = ff.adapt(ff.train(of_size("014")), unlabelled(of_size("021"))).report
    assert not report.trusted
    assert report.to_label


@pytest.mark.parametrize("told", [False, True], ids=["blind", "with orders"])
def test_another_rig_is_trusted_only_on_the_evidence_of_its_orders(machine, told):
    target = [recording for recording in machine("hit", told=told) if recording.label != "inner"]
    adapted = ff.adapt(ff.train(machine("cwru-drive-end", told=told)), unlabelled(target))
    assert adapted.report.trusted == told
    assert not told or accuracy(adapted, target) > 0.95


@pytest.mark.parametrize("new", ["inner_007", "outer_007"])
def test_a_new_fault_stays_unfamiliar_though_it_was_adapted_on(domain, new):
    source, target = ff.train([r for r in domain("cwru-load", "hp1") if r.label != new]), domain("cwru-load", "hp2")
    for present in (target, [r for r in target if r.label in ("healthy", new)]):
        adapted = ff.adapt(source, unlabelled(present))
        before, after = (model.predict([r for r in target if r.label == new]) for model in (source, adapted))
        assert [d.unfamiliar for d in before + after] == [True] * 4
        assert not adapted.report.trusted


@pytest.mark.parametrize("level", [0.05, 0.3])
def test_a_machine_at_rest_does_not_become_healthy(domain, level):
    source, target = ff.train(domain("cwru-load", "hp1")), domain("cwru-load", "hp2")
    rng, healthy = np.random.default_rng(0), next(r for r in target if r.label == "healthy")
    rest = [ff.Recording(level * healthy.samples.std() * rng.normal(size=24_000), healthy.rate) for _ in range(3)]
    adapted = ff.adapt(source, unlabelled(r for r in target if r.label != "healthy") + rest)
    assert not adapted.report.trusted or all(d.unfamiliar for d in adapted.predict(rest))
    assert "healthy" not in [diagnosis.state for diagnosis in adapted.predict(rest)]


def test_labelling_what_is_suggested_ends_in_trust(domain):
    source, target = ff.train(domain("cranfield-load", "load_neg40")), domain("cranfield-load", "load40")
    assert source.manifest.window == 324  # one cycle
    told = set()
    while not (
        adapted := ff.adapt(source, [r if r.name in told else r.with_label(None) for r in target])
    ).report.trusted:
        assert adapted.report.to_label
        assert not told & set(adapted.report.to_label)
        told |= set(adapted.report.to_label)
    assert 0 < len(told) <= 8
    assert accuracy(adapted, target) == 1


def test_a_wrong_label_is_not_trusted(domain):
    source, target = ff.train(domain("cwru-load", "hp1")), domain("cwru-load", "hp2", "early")
    wrong = [target[0].with_label(target[-1].label), *unlabelled(target[1:])]
    assert "0 of 1 labelled" in " ".join(ff.adapt(source, wrong).report.verdict)
