import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import faultferry as ff
from faultferry.methods.training_set import TrainingSet
from faultferry.options import TrainOptions
from faultferry.recordings.layout import Layout
from support.tables import noise, write_table

A, B = noise(1000, 2).T
ROWS = np.arange(1000)


def test_only_signals_become_channels(tmp_path, caplog):
    sparse = ["1.5"] * 9 + [""] * 991
    others = {"n": ROWS + 7, "Run No": ROWS // 500, "Fault_Type": ROWS // 800, "rig": ["x"] * 1000, "peak": sparse}
    (recording,) = ff.read(write_table(tmp_path / "a.csv", time=ROWS / 100, T=A, target=B, **others))
    assert recording.channels == ("T", "target")
    assert list(recording.left_out) == ["time", *others]
    assert "Used T, target. Left out time (time), n (a counter), Run No (bookkeeping)" in caplog.text
    assert ff.read(tmp_path / "a.csv", channels="run no")[0].channels == ("Run No",)


@pytest.mark.parametrize(
    ("title", "times", "given_rate", "rate"),
    [
        ("time", (ROWS / 12_000).round(5), None, 12_000),
        ("timestamp", 1.7e9 + ROWS / 200, None, 200),
        ("time_ms", ROWS * 4, None, 250),
        ("x [us]", ROWS * 50, None, 20_000),
        ("time", ROWS / 10 + A / 20_000, None, 10),
        ("time", ROWS / 100, 50, 100),
        ("time", ROWS / 20, 20_000, 20_000),
        ("time", ROWS * 10, 100, 100),
    ],
)
def test_a_time_column_gives_the_rate(tmp_path, title, times, given_rate, rate):
    (recording,) = ff.read(write_table(tmp_path / "a.csv", **{title: times}, a=A), rate=given_rate)
    assert (recording.rate, recording.channels) == (pytest.approx(rate, rel=1e-3), ("a",))


@pytest.mark.parametrize("column", [{}, {"time": ROWS}, {"time": ROWS * 10}, {"x": ROWS / 100}, {"t (s)": ROWS // 300}])
def test_the_rate_is_never_guessed(tmp_path, column):
    with pytest.raises(ff.FaultFerryError, match=r"a\.csv needs a sampling rate.*`rate`"):
        ff.read(write_table(tmp_path / "a.csv", **column, a=A))


@given(st.lists(st.tuples(st.integers(256, 400), st.integers(1, 30), st.booleans()), min_size=2, max_size=4))
def test_gaps_and_missing_values_split_a_file_and_lose_nothing(tmp_path_factory, stretches):
    times, values, expected, now = [], [], [], 0
    for number, (length, pause, is_written) in enumerate(stretches):
        expected.append((now, noise(length, 1, number)))
        values += [*expected[-1][1][:, 0], *[np.nan] * pause * is_written]
        times += range(now, now + length + pause * is_written)
        now += length + pause
    path = write_table(tmp_path_factory.getbasetemp() / "gaps.csv", time=np.array(times) / 100, a=values)
    for recording, (start, samples) in zip(ff.read(path), expected, strict=True):
        assert np.array_equal(recording.samples, samples)
        assert recording.name.endswith(f"[{start / 100:g}-{(start + len(samples)) / 100:g} s]")
        assert recording.rate == 100
        assert any("split" in warning for warning in recording.warnings)


def test_a_scrap_before_a_hole_is_left_out_and_reported(tmp_path, caplog):
    (recording,) = ff.read(write_table(tmp_path / "a.csv", a=[*A[:20], "n/a", 9.9e37, *A[22:]], b=B), rate=100)
    assert np.array_equal(recording.samples[:, 1], B[22:])
    assert "missing values, which are left out: 0.2-0.22 s" in caplog.text
    assert "too short for a window are left out: 0-0.2 s" in caplog.text


def test_channels_are_picked_renamed_and_named(tmp_path):
    named = write_table(tmp_path / "named.csv", **{"X1_DE (g)": A, "X1_FE": B})
    (picked,) = ff.read(named, rate=10, channels="fan=x1 fe,*")
    assert (picked.channels, picked.units) == (("fan", "X1_DE"), {"X1_DE": "g"})
    assert np.array_equal(picked.samples[:, 0], B)
    for choice, message in {"a=X1*": "matches X1_DE, X1_FE", "speed": "it has: X1_DE, X1_FE"}.items():
        with pytest.raises(ff.FaultFerryError, match=message):
            ff.read(named, rate=10, channels=choice)
    np.save(bare := tmp_path / "bare.npy", np.stack([ROWS / 100, A, B], 1))
    assert ff.read(bare, rate=100, channels="x,y")[0].channels == ("x", "y")
    assert ff.read(bare, channels="time,x,y")[0].rate == 100
    assert np.array_equal(ff.read(bare, rate=100, channels="y=ch2")[0].samples[:, 0], B)


@pytest.mark.parametrize(
    ("given_unit", "value", "unit", "converted"),
    [("g", 2, "m/s^2", 19.6133), ("MA", 250, "A", 0.25), ("°F", 212, "degC", 100), ("counts", 3, "Counts", 3)],
)
def test_another_unit_is_converted(given_unit, value, unit, converted):
    recording = ff.Recording(np.full(32, value), 1, channels=["x"], units={"x": given_unit})
    assert Layout(("a",), 1, 32, {"a": unit}).conform([recording])[0] == pytest.approx(converted, rel=1e-5)


def test_training_records_units_and_refuses_one_of_another_kind():
    def data(*units):
        recordings = [ff.Recording(A, 1, label=unit, units={"ch1": unit}) for unit in units]
        return TrainingSet.of(recordings, TrainOptions())

    assert data("V", "mV").layout.units == {"ch1": "V"}
    with pytest.raises(ff.FaultFerryError, match="in g, which cannot be converted to the V"):
        data("V", "g")


def test_a_column_that_is_constant_in_every_recording_is_not_learned_from():
    def data(channels):
        samples = {
            "jam": [A, np.ones(1000), B],
            "Jam": [B, np.ones(1000), A],
            "ok": [A, np.zeros(1000), np.zeros(1000)],
        }
        recordings = [ff.Recording(np.stack(v, 1), 1, label=label, channels=channels) for label, v in samples.items()]
        return TrainingSet.of(recordings, TrainOptions())

    named = data(["current", "zustand", "dead when ok"])
    assert (named.layout.channels, list(named.signals)) == (("current", "dead when ok"), ["jam", "ok"])
    with pytest.raises(ff.FaultFerryError, match="`channels` ch1,ch3"):
        data(None)


def test_training_warns_of_a_slow_level_that_gives_the_class():
    def recording(n):
        samples = np.stack([A * (1 + n), 20 + n + B / 5000, 20 + ROWS / 100], 1)
        return ff.Recording(samples, 1, label=str(n), channels=["shake", "room", "drift"], name="secret.csv")

    (warning,) = TrainingSet.of([recording(0), recording(1)], TrainOptions(healthy="0")).warnings()
    assert '"room"' in warning
    assert "secret" not in warning


def test_a_spreadsheets_days_are_not_taken_for_seconds(tmp_path):
    path = write_table(tmp_path / "a.csv", time=46_095.6 + np.arange(1000) / 86_400, x=noise(1000, 1)[:, 0])
    with pytest.raises(ff.FaultFerryError, match="`rate`"):
        ff.read(path)
    assert [(each.rate, len(each), each.channels) for each in ff.read(path, rate=1)] == [(1, 1000, ("x",))]
