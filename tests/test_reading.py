import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import faultferry as ff

VALUES = np.array([[1.5, -2], [3, 4e-3], [5, 6]], np.float32)


def test_folders_give_labels_and_stray_files_are_passed_over(tmp_path):
    for path in ("jam/a.npy", "jam/day2/b.npy", "healthy/c.npy", "loose.npy", ".trash/d.npy", "jam/._a.npy"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / path, VALUES)
    (tmp_path / "jam" / "README.md").write_text("notes")
    assert [recording.label for recording in ff.read(tmp_path, rate=10)] == ["healthy", "jam", "jam", None]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,-2\n3,4e-3\n5,6\n",
        '\ufeff"a","b"\r\n1.5,-2\r\n3,0.004\r\n\r\n5,6',
        "Time, a, b\n0,1.5,-2\n0.1,3,4e-3\n0.2,5,6\n",
        ",a,b\n0,1.5,-2\n1,3,4e-3\n2,5,6\n",
    ],
)
def test_a_csv_gives_its_signals_only(tmp_path, text):
    (tmp_path / "run.CSV").write_bytes(text.encode())
    (recording,) = ff.read(tmp_path / "run.CSV", rate=10)
    assert recording.channels == ("a", "b")
    assert np.array_equal(recording.samples, VALUES)


@given(seed=st.integers(0, 999), rows=st.integers(2, 40), columns=st.integers(1, 5), header=st.booleans())
def test_csv_and_npy_read_back_what_was_written(tmp_path_factory, seed, rows, columns, header):
    folder = tmp_path_factory.mktemp("table")
    values = np.random.default_rng(seed).normal(scale=100, size=(rows, columns)).astype(np.float32)
    np.save(folder / "a.npy", values)
    np.savetxt(folder / "a.csv", values, delimiter=",", header=",".join("vwxyz"[:columns]) * header, comments="")
    first, second = ff.read(folder, rate=10)
    assert np.array_equal(first.samples, values)
    assert np.array_equal(second.samples, values)


def test_channels_are_picked_renamed_and_named(tmp_path):
    (tmp_path / "named.csv").write_text("a,b\n1.5,-2\n3,4e-3\n5,6\n")
    np.save(tmp_path / "bare.npy", VALUES)
    (picked,) = ff.read(tmp_path / "named.csv", rate=10, channels="current=B")
    assert picked.channels == ("current",)
    assert np.array_equal(picked.samples[:, 0], VALUES[:, 1])
    assert ff.read(tmp_path / "bare.npy", rate=10, channels="x,y")[0].channels == ("x", "y")


def test_every_bad_file_is_named_at_once(tmp_path):
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "words.csv").write_text("a,b\n1,2\n#REF!,4\n")
    (tmp_path / "gap.csv").write_text("a,b\n1,2\n3,nan\n")
    (tmp_path / "cut.npy").write_bytes(b"\x93NUMPY")
    np.save(tmp_path / "pickled.npy", np.array([{}], dtype=object))
    np.save(tmp_path / "cube.npy", np.zeros((2, 2, 2)))
    with pytest.raises(ff.FaultFerryError) as caught:
        ff.read(tmp_path, rate=10)
    assert [path.name for path in tmp_path.iterdir() if path.name not in str(caught.value)] == []
    assert "sample 2 of channel 2" in str(caught.value)


def test_the_rate_is_never_guessed(tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    with pytest.raises(ff.FaultFerryError, match=r"a\.npy.*--rate"):
        ff.read(tmp_path)


@pytest.mark.parametrize("rate", [0, -1, float("nan"), float("inf"), None])
def test_a_recording_needs_a_real_rate(rate):
    with pytest.raises(ff.FaultFerryError, match="positive number"):
        ff.Recording(VALUES, rate)
