"""NASA's FLEA actuator data as it is downloaded, turned into `<profile>/<label>/<files>`."""

import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from faultferry.errors import OptionError, RecordingError, map_all
from faultferry.files import write_csv
from faultferry.recordings.finding import FLEA_NAMES, RecordingFile
from faultferry.recordings.formats import explaining_failure
from faultferry.recordings.formats.text import open_text, read_text
from faultferry.recordings.notes import listed, tell
from faultferry.recordings.options import Excerpt, ReadOptions
from faultferry.recordings.recording import Recording
from faultferry.recordings.signals import signals_of
from faultferry.recordings.stretches import recordings_of

LABELS = {"Nominal": "healthy", "Jam": "jam", "Spall": "spall", "Position": "position_sensor"}
DRIVEN_BY_X = ("Jam", "Spall")  # the other runs drive actuator Y
CHANNELS = (
    "voltage=Motor {0} Voltage,current=Motor {0} Current,"
    "motor_temperature=Motor {0} Temperature,nut_temperature=Nut {0} Temperature"
)

_RUN = re.compile(
    r"BatchProfile_(?P<profile>[A-Za-z0-9]\w*?)_\d{4}(?:_\d\d){5}_(?P<state>[A-Za-z]+)"
    r"(?:_t\+(?P<injected>\d+(?:\.\d+)?))?.*_Low\.data"
)


def convert_flea(folder: Path, output: Path) -> dict[str, dict[str, int]]:
    """Write all of the 100 Hz runs or none. Returns how many recordings each profile has of each label."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise OptionError(f"{output} already exists. Give -o a new or empty folder.")
    paths = sorted(folder.rglob("*.data"))
    runs = {path: run for path in paths if (run := _RUN.fullmatch(path.name))}
    if not runs:
        raise RecordingError(f"{folder} holds no BatchProfile_*_Low.data file. Give the folder that FLEA unpacks to.")
    if others := [path.name for path in paths if path not in runs]:
        tell(f"Passed over, as they are not the 100 Hz runs of a profile: {listed(others)}.")
    output.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.absolute().parent, prefix=".") as temporary:
        staged = Path(temporary, "flea")
        map_all(lambda path: _convert(path, runs[path], staged), runs)
        staged.replace(output)
    return {
        profile.name: dict(Counter(path.parent.name for path in sorted(profile.glob("*/*"))))
        for profile in sorted(output.iterdir())
    }


def _convert(path: Path, run: re.Match[str], output: Path) -> None:
    label = LABELS.get(run["state"], run["state"].lower())
    folder = output / run["profile"] / label
    folder.mkdir(parents=True, exist_ok=True)
    recordings = _read_run(path, run)
    for warning in recordings[0].warnings:
        tell(f"{path.name}: {warning}")
    for number, recording in enumerate(recordings, 1):
        times = np.arange(len(recording)) / recording.rate
        rows = ([time, *values] for time, values in zip(times.round(6), recording.samples, strict=True))
        part = f"-{number}" if len(recordings) > 1 else ""
        write_csv(folder / f"{path.stem}{part}.csv", [["time (s)", *recording.channels], *rows])


def _read_run(path: Path, run: re.Match[str]) -> list[Recording]:
    names_file = next(
        (folder / FLEA_NAMES for folder in path.absolute().parents if (folder / FLEA_NAMES).exists()), None
    )
    if names_file is None:
        raise RecordingError(f"{path} has no {FLEA_NAMES} in a folder above it. Unpack the whole download.")
    with explaining_failure(str(path)), open_text(names_file) as file:
        names = file.read().strip().split(",")
        (table,) = read_text(path)
    if len(names) != len(table.columns):
        raise RecordingError(
            f"{path} has {len(table.columns)} columns, but {names_file} names {len(names)}. Unpack both again."
        )
    for column, name in zip(table.columns, names, strict=True):
        column.name = name
    options = ReadOptions(channels=CHANNELS.format("X" if run["state"] in DRIVEN_BY_X else "Y"))
    # Before its injection, a fault's run shows no fault.
    excerpt = Excerpt.parse(start=run["injected"])
    return recordings_of(
        signals_of(table, options, str(path)), RecordingFile(path, str(path), excerpt=excerpt), options
    )
