"""Real recordings with a fault in them never end as plainly healthy, wherever it lies and whatever the file lacks."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import faultferry as ff
from faultferry.cli.main import app
from support import run

RATE, WINDOW = 12_000, 2048
faults = st.sampled_from(["inner_007", "inner_021", "outer_007", "outer_021", "ball_021"])


def suite(reference, name, domain):
    """Each class's recordings."""
    by_label = {}
    with np.load(reference / "data" / f"{name}.npz") as pack:
        for key in pack:
            if key.startswith(f"{domain}/"):
                by_label.setdefault(key.split("/")[1], []).append(pack[key].astype(np.float32))
    return by_label


def trained(by_label, rate):
    return ff.train([ff.Recording(x, rate, label=label) for label, own in by_label.items() for x in own])


@pytest.fixture(scope="module")
def bearings(reference):
    return trained(suite(reference, "cwru-load", "hp0"), RATE)


@pytest.fixture(scope="module")
def runs(reference):
    """Twelve windows of each state, at another load than the model's."""
    joined = {label: np.concatenate(own) for label, own in suite(reference, "cwru-load", "hp1").items()}
    return {label: samples[: 12 * WINDOW, 0] for label, samples in joined.items()}


@pytest.fixture(scope="module")
def diagnosed(bearings, tmp_path_factory):
    def through_a_file(samples):
        np.save(path := tmp_path_factory.getbasetemp() / "hidden.npy", samples)
        return bearings.predict(bearings.manifest.layout.without_scraps(ff.read(path, rate=RATE)))

    return through_a_file


def spliced(runs, fault, *stretches):
    samples = runs["healthy"].copy()
    for start, length in stretches:
        samples[start : start + length] = runs[fault][start : start + length]
    return samples


def test_a_fault_in_every_other_window_counts(runs, diagnosed):
    (found,) = diagnosed(spliced(runs, "outer_021", *((n * WINDOW, WINDOW) for n in range(0, 12, 2))))
    assert found.state == "outer_021"


@given(faults, st.lists(st.integers(0, 11), min_size=2, max_size=4, unique=True))
def test_any_two_faulty_windows_count(runs, diagnosed, fault, windows):
    (found,) = diagnosed(spliced(runs, fault, *((n * WINDOW, WINDOW) for n in windows)))
    assert (found.state != "healthy", found.severity > 1) == (True, True)


@given(
    faults,
    st.integers(0, 10 * WINDOW),
    st.lists(st.tuples(st.integers(0, 12 * WINDOW - 1), st.integers(1, 300)), max_size=4),
)
def test_a_fault_anywhere_counts_with_gaps_anywhere(runs, diagnosed, fault, start, gaps):
    samples = spliced(runs, fault, (start, 2 * WINDOW))
    for first, length in gaps:
        samples[first : first + length] = np.nan
    assert {found.state for found in diagnosed(samples)} != {"healthy"}


@settings(max_examples=30)
@given(st.integers(0, 11 * WINDOW - 40), st.sampled_from([0.5, 3, 9.9e37]))
def test_one_knock_does_not_count(runs, diagnosed, start, size):
    samples, steps = runs["healthy"].copy(), np.arange(20)
    samples[start : start + 20] += size * np.exp(-steps / 5) * np.cos(1.5 * steps)
    assert [found.state for found in diagnosed(samples)] == ["healthy"]


@pytest.mark.parametrize("healthy_windows", [0, 8])
def test_an_overloaded_fault_is_diagnosed_and_the_overload_is_named(runs, diagnosed, healthy_windows):
    fault = runs["outer_021"].copy()
    fault[np.abs(fault) > np.quantile(np.abs(fault), 0.99)] = 9.9e37
    (found,) = diagnosed(np.concatenate([runs["healthy"][: healthy_windows * WINDOW], fault]))
    assert found.label != "healthy"
    assert found.problems[0].startswith('Channel "ch1" is overloaded in 24')


def test_a_fault_whose_peaks_are_missing_counts_in_a_long_file(runs, diagnosed):
    fault = runs["outer_021"][: 3 * WINDOW].copy()
    fault[np.abs(fault) > np.median(np.abs(fault))] = np.nan
    (found,) = diagnosed(np.concatenate([*[runs["healthy"]] * 5, fault]))
    assert (found.unfamiliar, found.problems[0][:32]) == (True, "5% of the file was not diagnosed")


def test_a_part_that_is_too_short_for_the_model_does_not_cost_the_whole_file(runs, tmp_path):
    labelled = [ff.Recording(runs[label], RATE, label=label) for label in ("healthy", "outer_021")]
    ff.train(labelled, window=4096).save(tmp_path / "m")
    np.save(tmp_path / "a.npy", np.where(np.arange(12 * WINDOW) == 3000, np.nan, runs["outer_021"]))
    shown = run(app, "predict", tmp_path / "m", tmp_path / "a.npy", "--rate", RATE).stdout
    assert "outer_021" in shown
    assert "12% of the file was not diagnosed" in shown


@pytest.mark.parametrize("factor", [9.81, 1 / 9.81, 1e-3])
def test_a_slip_of_the_unit_neither_clears_a_fault_nor_stops_the_machine(reference, factor):
    model = trained(suite(reference, "hydraulic-axis", "axis3"), 1000)
    of_axes = [suite(reference, "hydraulic-axis", axis) for axis in ("axis1", "axis2", "axis3")]
    faulty = [x for by_label in of_axes for label, own in by_label.items() if label != "healthy" for x in own]
    assert {"healthy", "STOPPED"}.isdisjoint(
        d.state for d in model.predict([ff.Recording(factor * x, 1000) for x in faulty])
    )


def test_white_noise_at_the_healthy_level_is_unfamiliar(reference):
    by_label = suite(reference, "hit-speed", "rpm900")
    noise = by_label["healthy"][0].std() * np.random.default_rng(0).normal(size=(20, 12_288))
    found = trained(by_label, 25_600).predict([ff.Recording(each, 25_600) for each in noise])
    assert {(each.unfamiliar, each.stopped) for each in found} == {(True, False)}


def test_a_noise_floor_is_a_stopped_machine_unless_the_shaft_turns(bearings, runs, diagnosed):
    floor = np.random.default_rng(0).normal(scale=0.002, size=16 * WINDOW) + 0.002 * np.sin(np.arange(16 * WINDOW) / 38)
    (stopped,) = diagnosed(floor)
    assert (stopped.state, stopped.severity, stopped.problems) == ("STOPPED", 0, [])
    assert diagnosed(np.concatenate([runs["inner_021"][: 3 * WINDOW], floor]))[0].state == "inner_021"
    assert diagnosed(np.concatenate([runs["healthy"], floor[: 3 * WINDOW]]))[0].state == "healthy"
    with_speeds = [
        ff.Recording(np.c_[floor, 0 * floor + rpm], RATE, channels=["a", "rpm"], speed="rpm") for rpm in (0, 1750)
    ]
    assert [each.stopped for each in bearings.predict(with_speeds)] == [True, False]


@pytest.mark.parametrize(("rate", "length"), [(500_000.5, 500), (500_000.5, 600_000), (250_000.1, 750_000)])
def test_no_rate_makes_resampling_costly(model, rate, length):
    recording = ff.Recording(np.ones((length, 4), np.float32), rate, channels=model.manifest.channels)
    model.manifest.layout.conform([ff.Recording(recording.samples[:500], 750, channels=recording.channels)])  # imports
    tracemalloc.start()
    try:
        found = len(model.manifest.layout.conform([recording])[0])
    except ff.FaultFerryError:
        found = 0
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found == pytest.approx(length * 500 / rate, abs=2)
    assert peak < 2**20 + 4 * recording.samples.nbytes


def test_one_knock_in_a_recording_that_is_given_twice_is_still_one(bearings, runs):
    recording = ff.Recording(spliced(runs, "outer_021", (5 * WINDOW + 500, 1000)), RATE)
    assert [each.state for each in bearings.predict([recording, recording])] == ["healthy"] * 2
