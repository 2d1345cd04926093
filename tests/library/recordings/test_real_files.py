import json

import numpy as np
import pytest

import faultferry as ff
from faultferry.cli.main import app
from faultferry.methods.training_set import TrainingSet
from faultferry.options import TrainOptions
from support import run


@pytest.fixture
def real(reference):
    return reference / "recordings"


@pytest.mark.parametrize(
    ("name", "options", "rate", "shape"),
    [
        ("mat/cwru_IR007_0.mat", {"rate": 12_000}, 12_000, (121_265, 3)),
        ("mat/cwru_IR007_0.mat", {"rate": 12_000, "channels": "accel=*_DE_time"}, 12_000, (121_265, 1)),
        ("mat/uestc_N_1200_5.mat", {}, 20_000, (139_264, 1)),
        ("text/tektronix.csv", {}, 500, (10_000, 1)),
        ("text/picoscope.csv", {}, 781_250, (7817, 1)),
        ("text/cassy.txt", {}, 10, (6609, 4)),
        ("text/hydraulic_actuator.txt", {"rate": 1000}, 1000, (3000, 14)),
        ("lvm/long_single_header_multi_ch.lvm", {}, 1 / 0.000977, (16_384, 3)),
        ("lvm/multi_time_column.lvm", {}, 51_200, (3, 2)),
        ("lvm/short.lvm", {}, 25_600, (10, 2)),
        ("lvm/with_comments.lvm", {}, 1, (9, 3)),
        ("tdms/raw1.tdms", {}, 50_000, (2000, 7)),
        ("tdms/Digital_Input.tdms", {"group": "*All Data"}, 2000, (20_000, 1)),
        ("uff/Sample_UFF58b_bin.uff", {}, 65_536, (79_292, 1)),
        ("uff/binary8byte.uff", {}, 100, (250, 1)),
        ("wav/machine_sound.wav", {}, 16_000, (160_000, 1)),
    ],
)
def test_instruments_files_open(real, name, options, rate, shape):
    (recording,) = ff.read(real / name, **options)
    assert (recording.rate, recording.samples.shape) == (pytest.approx(rate, rel=1e-4), shape)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mat/cwru_IR007_0.mat", "`rate`"),
        ("text/hydraulic_actuator.txt", "`rate`"),
        ("mat/v73_mixed_types.mat", "no signal, only: .*secondvar"),
        ("tdms/Digital_Input.tdms", "`group`.*2000 Hz.*40 Hz.*0.8 Hz"),
        ("uff/sample_dataset58_psd.uff", "not a spectrum"),
    ],
)
def test_a_file_that_needs_more_says_what(real, name, message):
    with pytest.raises(ff.FaultFerryError, match=message):
        ff.read(real / name)


def test_cranfields_bookkeeping_is_not_learned_from(real):
    recordings = ff.read(real / "text" / "cranfield_normal_head.csv", label_column="run")
    assert [(r.label, r.rate, len(r)) for r in recordings] == [("1", 25, 324)] * 5 + [("2", 25, 324)] * 5
    assert TrainingSet.of(recordings, TrainOptions()).layout.channels == ("set_point", "position_error", "current")


def test_fleas_ambient_temperature_gives_a_warning(real):
    recordings = []
    for path in (real / "flea").rglob("*.data"):
        assert [(r.rate, len(r.channels)) for r in ff.read(path)] == [(100, 13)]
        (recording,) = ff.read(path, channels="load=ch6,ambient=ch19")
        recordings.append(recording.with_label(path.name.split("_")[8]))
    (warning,) = TrainingSet.of(recordings, TrainOptions()).warnings()
    assert '"ambient"' in warning


def test_flea_goes_from_its_download_to_an_adapted_model(real, tmp_path):
    data, source, adapted = tmp_path / "flea", tmp_path / "s.safetensors", tmp_path / "a.safetensors"
    counts = json.loads(run(app, "convert-flea", real / "flea", "-o", data, "--json").stdout)
    assert counts["trap25"] == {"healthy": 1, "jam": 1, "position_sensor": 1, "spall": 1}
    for label, pattern, columns, first in [("jam", "Jam", (10, 7), 0), ("position_sensor", "Position", (11, 8), 1222)]:
        raw = np.loadtxt(next((real / "flea").rglob(f"*trap13*{pattern}*")), np.float32, usecols=columns)
        assert np.array_equal(ff.read(data / "trap13" / label, channels="voltage,current")[0].samples, raw[first:])
    assert "already exists" in run(app, "convert-flea", real / "flea", "-o", data, status=1).stderr
    run(app, "train", data / "trap13", "-o", source)
    run(app, "adapt", source, data / "trap25", "-o", adapted)
    diagnoses = json.loads(run(app, "predict", adapted, data / "trap25", "--json").stdout)
    assert sum(f"/{diagnosis['label']}/" in diagnosis["recording"] for diagnosis in diagnoses) >= 3
