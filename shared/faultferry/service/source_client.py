"""The typed client for a source site."""

import math
from collections.abc import Sequence

from faultferry.progress import Progress, silent
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import RecordingFile
from faultferry.service import schemas, source_schemas
from faultferry.service.client import Client


class SourceClient(Client):
    """Calls a source site's REST API. Use it in a `with` block, which closes its connections.

    Each method returns the site's answer as a pydantic model. It raises `OptionError` for an invalid argument, and
    `SiteError`, with the HTTP `status`, if the site refuses or cannot be reached.
    """

    kind = "source"

    def create_dataset(self, name: str) -> source_schemas.Dataset:
        return self._post(source_schemas.Dataset, "datasets", body=source_schemas.NewDataset.parse(name=name))

    def delete_dataset(self, name: str) -> source_schemas.Dataset:
        return self._delete(source_schemas.Dataset, "datasets", name)

    def datasets(self) -> list[source_schemas.Dataset]:
        return self._list(source_schemas.Dataset, "datasets")

    def upload(
        self, dataset: str, files: Sequence[RecordingFile], options: ReadOptions, progress: Progress = silent
    ) -> schemas.Upload:
        """Store all of the labelled files, or none."""
        path, labels = ("datasets", dataset, "recordings"), [file.label or "" for file in files]
        return self._send_files(schemas.Upload, path, files, options, progress, label=labels)

    def recordings(self, dataset: str) -> list[schemas.StoredRecording]:
        return self._list(schemas.StoredRecording, "datasets", dataset, "recordings")

    def remove_recording(self, dataset: str, recording_id: int) -> schemas.StoredRecording:
        return self._delete(schemas.StoredRecording, "datasets", dataset, "recordings", recording_id)

    def train(self, request: source_schemas.TrainingRequest) -> schemas.Job:
        return self._post(schemas.Job, "jobs", body=request)

    def models(self, most_pages: float = math.inf) -> list[source_schemas.ModelVersion]:
        return self._list(source_schemas.ModelVersion, "models", most_pages=most_pages, limit=50)

    def model(self, name: str, version: int) -> source_schemas.ModelVersion:
        return self._get(source_schemas.ModelVersion, "models", name, "versions", version)

    def latest(self, name: str) -> source_schemas.ModelVersion:
        return self._get(source_schemas.ModelVersion, "models", name)

    def disclosure(self, name: str, version: int) -> source_schemas.Disclosure:
        return self._get(source_schemas.Disclosure, "models", name, "versions", version, "disclosure")

    def publish(
        self, name: str, version: int, *, digest: str | None = None, override: str | None = None
    ) -> source_schemas.ModelVersion:
        """`override` is the reason to publish a version whose disclosure has a refusal."""
        approval = source_schemas.Approval.parse(digest=digest, override=override)
        return self._post(source_schemas.ModelVersion, "models", name, "versions", version, "publish", body=approval)

    def withdraw(self, name: str, version: int) -> source_schemas.ModelVersion:
        return self._post(source_schemas.ModelVersion, "models", name, "versions", version, "withdraw")

    def weights(self, name: str, version: int) -> bytes:
        return self._download("models", name, "versions", version, "weights")

    def invite(self, name: str, models: Sequence[str], days: float | None = None) -> source_schemas.InvitedPartner:
        request = source_schemas.NewPartner.parse(name=name, models=models, days=days)
        return self._post(source_schemas.InvitedPartner, "partners", body=request)

    def revoke_partner(self, name: str) -> source_schemas.Partner:
        return self._delete(source_schemas.Partner, "partners", name)

    def partners(self) -> list[source_schemas.Partner]:
        return self._list(source_schemas.Partner, "partners")
