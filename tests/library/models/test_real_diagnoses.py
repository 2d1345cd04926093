"""Diagnoses of NASA FLEA's raw files, which hold a fault that starts part-way and an actuator that is not driven."""

import re

import numpy as np
import pytest

import faultferry as ff

CHANNELS = ("Motor {} Voltage", "Motor {} Current", "Motor {} Temperature", "Nut {} Temperature")
DRIVEN = {"Nominal": "Y", "Position": "Y", "Jam": "X", "Spall": "X"}


@pytest.fixture(scope="module")
def flea(reference):
    def read(profile, state, actuator=None):
        """The recording, and the time at which its fault starts."""
        (path,) = (reference / "recordings" / "flea").rglob(f"*_{profile}_*_{state}_*.data")
        names = (path.parents[1] / "lowChannel.txt").read_text().strip().split(",")
        columns = [names.index(channel.format(actuator or DRIVEN[state])) for channel in CHANNELS]
        onset = re.search(r"_t\+([\d.]+)_", path.name)
        return ff.Recording(np.loadtxt(path, usecols=columns), 100), float(onset[1]) if onset else 0

    return read


@pytest.fixture(scope="module")
def flea_model(flea):
    runs = {state: flea("trap13", state) for state in DRIVEN}
    return ff.train([ff.Recording(run.samples[round(onset * 100) :], 100, label=s) for s, (run, onset) in runs.items()])


@pytest.mark.parametrize("profile", ["trap14", "trap24", "trap25"])
def test_a_fault_that_starts_part_way_decides_the_diagnosis(flea, flea_model, profile):
    recording, onset = flea(profile, "Position")
    (diagnosis,) = flea_model.predict(recording)
    assert diagnosis.label == "Position"
    assert {window.label for window in diagnosis.timeline if window.start > onset} == {"Position"}


@pytest.mark.parametrize(("state", "idle"), [("Nominal", "X"), ("Jam", "Y")])
def test_an_undriven_actuator_is_stopped(flea, flea_model, state, idle):
    (diagnosis,) = flea_model.predict(flea("trap14", state, idle)[0])
    assert (diagnosis.state, diagnosis.unfamiliar) == ("STOPPED", True)
    assert diagnosis.confidence < 0.5
