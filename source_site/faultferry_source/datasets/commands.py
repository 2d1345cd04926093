"""The commands for datasets."""

from pathlib import Path

from faultferry.cli.arguments import Label, labelled_files
from faultferry.cli.output import progress_bar
from faultferry.recordings.options import ReadOptions
from faultferry.service import schemas, source_schemas
from faultferry.service.source_client import SourceClient


def create_dataset(site: SourceClient, name: str) -> source_schemas.Dataset:
    """Start an empty dataset."""
    return site.create_dataset(name)


def delete_dataset(site: SourceClient, name: str) -> source_schemas.Dataset:
    """Delete a dataset and its recordings for good. The models trained on it stay."""
    return site.delete_dataset(name)


def datasets(site: SourceClient) -> list[source_schemas.Dataset]:
    """List the datasets."""
    return site.datasets()


def upload(
    site: SourceClient,
    reading: ReadOptions,
    dataset: str,
    paths: list[Path],
    label: Label = None,
) -> schemas.Upload:
    """Store labelled recordings, from folders laid out as <label>/<files> or from manifests."""
    with progress_bar("Uploading") as progress:
        return site.upload(dataset, labelled_files(paths, label), reading, progress)


def recordings(site: SourceClient, dataset: str) -> list[schemas.StoredRecording]:
    """List a dataset's recordings."""
    return site.recordings(dataset)


def remove_recording(site: SourceClient, dataset: str, recording_id: int) -> schemas.StoredRecording:
    """Delete one of a dataset's recordings."""
    return site.remove_recording(dataset, recording_id)


COMMANDS = [create_dataset, delete_dataset, datasets, upload, recordings, remove_recording]
