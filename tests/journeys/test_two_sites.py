"""The main job, with both sites as real processes."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files
from faultferry.service.source_schemas import TrainingRequest
from faultferry.service.target_schemas import AdaptationRequest
from faultferry_source.cli import app as source_app
from faultferry_target.cli import app as target_app
from support import run


def test_real_actuator_data_crosses_from_sine14_to_sine33(source, target, flea_sine, name):
    owner, operator, reading = source.client, target.client, ReadOptions(rate=100)
    owner.create_dataset(name)
    owner.upload(name, find_files(flea_sine / "sine14"), reading)
    owner.publish(name, owner.wait(owner.train(TrainingRequest(dataset=name, window=256)).id), override="test data")
    operator.add_source(name, owner.invite(name, [name]).invitation)
    operator.pull(name, name)
    operator.create_asset(name, name)
    files = find_files(flea_sine / "sine33")
    assert {recording.label for recording in operator.upload(name, files, reading).added} == {None}
    adapted = operator.activate(name, operator.wait(operator.adapt(AdaptationRequest(asset=name)).id))
    assert (adapted.report.outcome, adapted.report.anchors) == ("adapted", 0)

    diagnoses = operator.diagnose(name, files, reading).diagnoses
    assert [diagnosis.label for diagnosis in diagnoses] == [file.label for file in files]
    right = [window.label == file.label for file, d in zip(files, diagnoses, strict=True) for window in d.timeline]
    assert np.mean(right) >= 0.95


def test_the_whole_story_from_the_command_line(source, target, folders, name, tmp_path):
    def owner(*arguments):
        return run(source_app, *arguments, "--home", source.home).stdout

    def operator(*arguments, stdin=None):
        site = ["--url", target.url, "--token-file", target.home / "admin.token"]
        return run(target_app, *arguments, *site, stdin=stdin).stdout

    owner("create-dataset", name)
    assert "Stored 24" in owner("upload", name, folders / "lab", "--rate", 500)
    assert "private until you publish" in owner("train", name)
    assert "signed and published" in owner("publish", name, 1, "--override", "test data")
    operator("add-source", name, "-", stdin=owner("invite", name, "--model", name))
    assert name in operator("offered", name)
    operator("pull", name, name)
    operator("create-asset", name, "--model", name)
    operator("upload", name, folders / "field", "--rate", 500)
    job = json.loads(operator("adapt", name, "--no-wait", "--json"))
    assert "succeeded" in operator("watch", job["id"])
    assert "Verdict" in operator("report", name)
    assert f"Model 2 of {name} is active" in operator("activate", name, 2)
    diagnoses = json.loads(operator("diagnose", name, folders / "field" / "spall", "--rate", 500, "--json"))
    assert {diagnosis["label"] for diagnosis in diagnoses} == {"spall"}
    for listing in ("datasets", "models", "partners", "jobs"):
        assert name in owner(listing)
    for listing in ("sources", "models", "assets", "jobs"):
        assert name in operator(listing)
    assert "simulated-3.csv" in owner("recordings", name)
    assert "simulated-3.csv" in operator("recordings", name)


def test_a_command_says_how_to_find_the_site(tmp_path):
    assert "faultferry-target serve" in run(target_app, "assets", "--home", tmp_path, status=1).stderr


def demo(*arguments, folder):
    command = [sys.executable, "-m", "faultferry", "demo", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=True).stdout


def accuracies(output):
    return [float(figure) for figure in re.findall(r"adapting +accuracy ([\d.]+)%", output)]


@pytest.mark.sites
def test_the_demo_shows_a_real_shift_on_data_that_it_calls_simulated(tmp_path):
    output = demo(folder=tmp_path)
    before, after = accuracies(output)
    assert before + 10 < after
    assert "SIMULATED" in output
    assert re.search(r"one file of [\d,]+ bytes", output)
    assert "Verdict" in output
    days = re.findall(r"^  day +\d+ +severity [\d.]+ +(.*)", output, re.M)
    assert days[:3] == ["healthy"] * 3
    assert "Model 2 is active" in output
    assert sum("ALARM raised" in day for day in days) == 1
    assert days[-1].startswith("spall")


@pytest.mark.usefixtures("pulled")
def test_the_demo_runs_on_running_sites_and_on_files_that_split(source, target, folders, tmp_path):
    sites = ["--source-site", source.url, source.home / "admin.token"]
    sites += ["--target-site", target.url, target.home / "admin.token", "--override", "test data"]
    manifest = ["file,label"]
    for file in find_files(folders / "field"):
        header, *rows = file.path.read_text().splitlines()
        (tmp_path / f"{len(manifest)}.csv").write_text("\n".join([header, *rows, "nan,nan,nan,nan", *rows]))
        manifest.append(f"{len(manifest)}.csv,{file.label}")
    (tmp_path / "manifest.csv").write_text("\n".join(manifest))
    output = demo("--source", folders / "lab", "--target", "manifest.csv", "--rate", 500, *sites, folder=tmp_path)
    assert "with 0 anchors" in output
    assert accuracies(output)[1] > 90
