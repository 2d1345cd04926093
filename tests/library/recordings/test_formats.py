import pickle
import sys
import zipfile

import h5py
import nptdms
import numpy as np
import polars as pl
import pytest
import scipy.io
import soundfile

import faultferry as ff
from faultferry.recordings import limits
from support.tables import noise, write_table

VALUES = noise(100, 2) / 1000
A, B = VALUES.T
TIME = np.arange(100) / 50


def write_mat_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in {"a": A[None], "b": B[None], "Fs": np.array([[50.0]])}.items():
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_tdms(path):
    with nptdms.TdmsWriter(path) as writer:
        timing = {"wf_increment": 0.02}
        writer.write_segment([nptdms.ChannelObject("rig", n, v.copy(), timing) for n, v in {"a": A, "b": B}.items()])


def write_lvm(path):
    header = "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tNo\n***End_of_Header***\t\n"
    segment = "\t\nChannels\t2\t\t\nDelta_X\t0.02\t0.02\t\n***End_of_Header***\t\t\t\nX_Value\ta\tb\tComment\n"
    halves = ("".join(f"\t{a}\t{b}\n" for a, b in half) for half in (VALUES[:50], VALUES[50:]))
    path.write_text(header + "".join(segment + half for half in halves) + "\n\n")


WRITERS = {
    "timed.npz": lambda path: np.savez(path, t=TIME, a=A, b=B, short=np.arange(3)),
    "matrix.npz": lambda path: np.savez_compressed(path, data=VALUES.T, sample_rate=50),
    "fields.npy": lambda path: np.save(path, np.rec.fromarrays([TIME, A, B], names="time,a,b")),
    "dated.parquet": lambda path: pl.DataFrame(
        {"a": A, "at": np.datetime64("2024-01-01", "ms") + 20 * np.arange(100), "b": B, "rig": ["x"] * 100}
    ).write_parquet(path),
    "struct.mat": lambda path: scipy.io.savemat(path, {"run": {"a": A, "b": B, "fs": 50, "note": "x"}}),
    "v73.mat": write_mat_73,
    "a.tdms": write_tdms,
    "a.lvm": write_lvm,
    "a.wav": lambda path: soundfile.write(path, VALUES, 50, "FLOAT"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_its_samples_and_rate_and_a_message_when_damaged(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    (recording,) = ff.read(path)
    assert recording.rate == 50
    assert np.array_equal(recording.samples, VALUES)
    for damaged in (b"", path.read_bytes()[:30], np.random.default_rng(0).bytes(999)):
        path.write_bytes(damaged)
        with pytest.raises(ff.FaultFerryError, match=name):
            ff.read(path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path):
    trap = Trap(tmp_path / "sprung")
    write_lvm(tmp_path / "a.lvm")
    (tmp_path / "a.lvm.pkl").write_bytes(pickle.dumps(trap))
    ff.read(tmp_path / "a.lvm")
    np.save(tmp_path / "a.npy", np.array([trap]))
    np.savez(tmp_path / "a.npz", a=np.array([trap]))
    for name in ("a.npy", "a.npz"):
        with pytest.raises(ff.FaultFerryError, match=name):
            ff.read(tmp_path / name, rate=1)
    assert not trap.path.exists()


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    write_tdms(tmp_path / "a.tdms")
    monkeypatch.setitem(sys.modules, "nptdms", None)
    with pytest.raises(ff.FaultFerryError, match=r"faultferry\[instruments\]"):
        ff.read(tmp_path / "a.tdms")


def test_what_is_past_a_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with write_table(tmp_path / "long.csv", a=[1, 2] * 40_000).open("ab") as file:
        file.truncate(limits.MAX_BYTES // 2)
    np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.int8, (limits.MAX_VALUES + 1,))
    np.save(tmp_path / "wide.npy", noise(100, 65))
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w") as archive:
        archive.writestr("a.csv", "1")
        archive.infolist()[0].file_size = limits.MAX_BYTES + 1
    for path in tmp_path.iterdir():
        with pytest.raises(ff.FaultFerryError, match=f"{path.name}.* the limit of"):
            ff.read(path, rate=1)
        path.unlink()
