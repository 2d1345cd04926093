"""The `faultferry` command. Commands reach torch through `ff`, which loads it only when it is needed."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import faultferry as ff
from faultferry.cli.arguments import Anchors, CsvOutput, ModelOutput, anchor_files, files_under
from faultferry.cli.benchmark import benchmark
from faultferry.cli.commands import command, new_app
from faultferry.cli.demo import demo
from faultferry.cli.output import progress_bar
from faultferry.cli.recording_commands import add_recording_commands
from faultferry.errors import OptionError
from faultferry.models.manifest import Manifest
from faultferry.models.results import Diagnosis, Report
from faultferry.options import AdaptOptions, TrainOptions
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files, read_files
from faultferry.service.diagnoses_csv import write_csv

app = new_app("Train a fault classifier, and adapt it to another machine's unlabelled recordings.")
command(app)(demo)


@command(app)
def train(
    reading: ReadOptions,
    options: TrainOptions,
    data: Annotated[Path, Argument(help="A folder laid out as <label>/<files>, a zip of one, or a manifest.")],
    output: ModelOutput,
) -> Manifest:
    """Train a source model on labelled recordings."""
    _check_output(output)
    recordings = read_files(find_files(data), reading)
    with progress_bar("Training") as progress:
        model = ff.train(recordings, progress=progress, **options.model_dump())
    model.save(output)
    return model.manifest


@command(app)
def adapt(
    reading: ReadOptions,
    options: AdaptOptions,
    model: Path,
    data: Path,
    output: ModelOutput,
    anchors: Anchors = None,
    source: Annotated[Path | None, Option(help="The source's labelled recordings, for a non-private method.")] = None,
) -> Report | None:
    """Adapt a model to recordings. Folder names are not taken as labels, except under --anchors."""
    _check_output(output)
    labelled = anchor_files(anchors)
    anchored = {file.path.resolve() for file in labelled}
    unlabelled = [replace(file, label=None) for file in find_files(data) if file.path.resolve() not in anchored]
    recordings = read_files(unlabelled + labelled, reading)
    shared = read_files(find_files(source), reading) if source else None
    with progress_bar("Adapting") as progress:
        adapted = ff.adapt(ff.load(model), recordings, source=shared, progress=progress, **dict(options))
    adapted.save(output)
    return adapted.report


@command(app)
def predict(reading: ReadOptions, model: Path, paths: list[Path], output: CsvOutput = None) -> list[Diagnosis]:
    """Diagnose recordings."""
    loaded = ff.load(model)
    diagnoses = loaded.predict(loaded.manifest.layout.without_scraps(read_files(files_under(paths), reading)))
    if output:
        write_csv(output, diagnoses)
    return diagnoses


@command(app)
def export(model: Path, output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")]) -> None:
    """Write a model as one ONNX file, which diagnoses raw windows without torch or FaultFerry."""
    _check_output(output)
    if output.exists() and output.samefile(model):
        raise OptionError(f"{output} is the model itself. Give -o another name, such as {model.stem}.onnx.")
    ff.export(ff.load(model), output)


command(app)(benchmark)
add_recording_commands(app)


def _check_output(path: Path) -> None:
    """Before the work, not after it."""
    if path.is_dir() or not path.parent.is_dir():
        raise OptionError(f"{path} cannot be written. Give -o a file name in a folder that exists.")
