import csv
import json
import shutil
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

from faultferry.cli.main import app
from faultferry.recordings.notes import collecting_into
from support import run


@pytest.fixture
def model_path(model, tmp_path):
    model.save(tmp_path / "m.safetensors")
    return tmp_path / "m.safetensors"


def test_train_adapt_predict_and_inspect(folders, tmp_path):
    source, adapted, table = tmp_path / "s.safetensors", tmp_path / "a.safetensors", tmp_path / "d.csv"
    assert "on held-out data" in run(app, "train", folders / "lab", "-o", source, "--rate", 500).stdout
    assert "with 0 anchors" in run(app, "adapt", source, folders / "field", "-o", adapted, "--rate", 500).stdout
    run(app, "predict", adapted, folders / "field", "--rate", 500, "-o", table)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert len(rows) == 24
    assert all(f"/{row['label']}/" in row["recording"] for row in rows)
    described = [json.loads(run(app, "inspect", path, "--json").stdout) for path in (source, adapted)]
    assert described[1]["manifest"]["parent"] == described[0]["digest"]
    assert "classifier.level_centres" in run(app, "inspect", adapted).stdout
    assert "voltage, current" in run(app, "inspect", folders / "lab", "--rate", 500).stdout


def test_labels_count_only_as_anchors(model_path, folders, tmp_path):
    shutil.copytree(folders / "field" / "jam", tmp_path / "known" / "jam")
    adapt = ["adapt", model_path, folders / "field", "-o", tmp_path / "a.safetensors", "--rate", 500, "--json"]
    assert json.loads(run(app, *adapt, "--anchors", tmp_path / "known").stdout)["anchors"] == 6
    assert "has no label" in run(app, *adapt, "--anchors", tmp_path / "known" / "jam", status=1).stderr


def test_a_name_stays_text_in_a_spreadsheet(model_path, folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(folders / "lab" / "jam" / "simulated-1.csv", "=1+1.csv")
    run(app, "predict", model_path, "=1+1.csv", "--rate", 500, "-o", "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("'=1+1.csv,jam,")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "data holds no recordings"),
        ({"a/1.npy": np.ones(900)}, "from 2 to 64 classes"),
        ({"a/1.npy": np.ones(900), "b/2.npy": np.full(900, np.nan)}, "2.npy holds no signal"),
        ({"a/1.npy": np.ones(900), "b/2.npy": np.ones(100)}, "2.npy is shorter than a window"),
        ({"a/1.npy": np.ones((900, 2)), "b/2.npy": np.ones((900, 3))}, "2.npy has 3 unnamed channels"),
    ],
)
def test_bad_data_gives_a_message_and_no_model(tmp_path, files, message):
    (tmp_path / "data").mkdir()
    for name, samples in files.items():
        (tmp_path / "data" / name).parent.mkdir()
        np.save(tmp_path / "data" / name, samples)
    result = run(app, "train", tmp_path / "data", "-o", tmp_path / "m.safetensors", "--rate", 100, status=1)
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_corrupt_model_and_a_bad_option_give_messages(model_path, folders):
    assert "rate" in run(app, "predict", model_path, folders / "lab", "--rate", -1, status=1).stderr
    model_path.write_bytes(model_path.read_bytes()[:-1] + b"?")
    assert "does not match its digest" in run(app, "predict", model_path, folders / "lab", status=1).stderr


def test_the_version_is_shown():
    assert run(app, "--version").stdout == f"FaultFerry {version('faultferry')}\n"


def test_raw_flea_data_is_pointed_to_its_converter(tmp_path):
    run_file = tmp_path / "BatchProfile_trap13_2010_09_03_09_10_18_Jam_Low.data"
    np.savetxt(run_file, np.random.default_rng(0).normal(size=(300, 2)))
    (tmp_path / "lowChannel.txt").write_text("Motor X Voltage,Motor X Current")
    assert "convert-flea" in run(app, "inspect", tmp_path, status=1).stderr
    with collecting_into(notes := []):
        run(app, "inspect", run_file, "--rate", 100)
    assert "convert-flea" in notes[0]


def test_commands_start_without_the_heavy_libraries():
    heavy = {"torch", "polars", "scipy", "matplotlib", "h5py"}
    modules = "faultferry.cli.main, faultferry_source.cli, faultferry_target.cli, faultferry_source.app"
    check = f"import sys, {modules}; print(bool({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"
