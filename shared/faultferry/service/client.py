"""The typed client for both sites."""

import time
from collections.abc import Sequence
from pathlib import Path

from faultferry.errors import SiteError
from faultferry.progress import Progress, silent
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import RecordingFile
from faultferry.service import schemas
from faultferry.service.transport import Transport, body_of


class Client(Transport):
    def jobs(self) -> list[schemas.Job]:
        return self._list(schemas.Job, "jobs")

    def job(self, job_id: str) -> schemas.Job:
        return self._get(schemas.Job, "jobs", job_id)

    def cancel(self, job_id: str) -> schemas.Job:
        return self._post(schemas.Job, "jobs", job_id, "cancel")

    def audit(self) -> list[schemas.AuditEntry]:
        return self._list(schemas.AuditEntry, "audit")

    def create_token(self, name: str, role: schemas.StaffRole, days: float | None = None) -> schemas.IssuedToken:
        return self._post(schemas.IssuedToken, "tokens", body=schemas.NewToken.parse(name=name, role=role, days=days))

    def tokens(self) -> list[schemas.Token]:
        return self._list(schemas.Token, "tokens")

    def revoke_token(self, name: str) -> schemas.Token:
        return self._delete(schemas.Token, "tokens", name)

    def wait(self, job_id: str, progress: Progress = silent) -> int:
        """Follow a job to its end, and return the number of the model that it made."""
        while (job := self.job(job_id)).state in ("queued", "running"):
            progress(job.progress)
            time.sleep(0.1)
        if job.result is None:
            raise SiteError(409, f"Job {job.id} failed: {job.error}" if job.error else f"Job {job.id} was cancelled.")
        progress(1)
        return job.result


class SourceClient(Client):
    kind = "source"

    def create_dataset(self, name: str) -> schemas.Dataset:
        return self._post(schemas.Dataset, "datasets", body=schemas.NewDataset.parse(name=name))

    def delete_dataset(self, name: str) -> schemas.Dataset:
        return self._delete(schemas.Dataset, "datasets", name)

    def datasets(self) -> list[schemas.Dataset]:
        return self._list(schemas.Dataset, "datasets")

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

    def train(self, request: schemas.TrainingRequest) -> schemas.Job:
        return self._post(schemas.Job, "jobs", body=request)

    def models(self) -> list[schemas.ModelVersion]:
        return self._list(schemas.ModelVersion, "models")

    def model(self, name: str, version: int) -> schemas.ModelVersion:
        return self._get(schemas.ModelVersion, "models", name, "versions", version)

    def latest(self, name: str) -> schemas.ModelVersion:
        return self._get(schemas.ModelVersion, "models", name)

    def publish(self, name: str, version: int) -> schemas.ModelVersion:
        return self._post(schemas.ModelVersion, "models", name, "versions", version, "publish")

    def withdraw(self, name: str, version: int) -> schemas.ModelVersion:
        return self._post(schemas.ModelVersion, "models", name, "versions", version, "withdraw")

    def weights(self, name: str, version: int) -> bytes:
        with self._stream("GET", ("models", name, "versions", version, "weights")) as response:
            return body_of(response)

    def invite(self, name: str, models: Sequence[str], days: float | None = None) -> schemas.InvitedPartner:
        request = schemas.NewPartner.parse(name=name, models=models, days=days)
        return self._post(schemas.InvitedPartner, "partners", body=request)

    def revoke_partner(self, name: str) -> schemas.Partner:
        return self._delete(schemas.Partner, "partners", name)

    def partners(self) -> list[schemas.Partner]:
        return self._list(schemas.Partner, "partners")


class TargetClient(Client):
    kind = "target"

    def add_source(self, name: str, invitation: str, *, new_key: bool = False) -> schemas.Source:
        request = schemas.NewSource.parse(name=name, invitation=invitation, new_key=new_key)
        return self._post(schemas.Source, "sources", body=request)

    def sources(self) -> list[schemas.Source]:
        return self._list(schemas.Source, "sources")

    def offered(self, source: str) -> list[schemas.ModelVersion]:
        return self._list(schemas.ModelVersion, "sources", source, "models")

    def pull(self, source: str, name: str, version: int | None = None) -> schemas.PulledModel:
        request = schemas.PullRequest.parse(source=source, name=name, version=version)
        return self._post(schemas.PulledModel, "models", "pull", body=request)

    def import_model(self, source: str, path: Path) -> schemas.PulledModel:
        """Store a published file that was carried here by hand."""
        with path.open("rb") as file:
            return self._call(
                schemas.PulledModel, "POST", ("models", "import"), files={"file": file}, data={"source": source}
            )

    def models(self) -> list[schemas.PulledModel]:
        return self._list(schemas.PulledModel, "models")

    def create_asset(self, name: str, model: str, source: str | None = None) -> schemas.Asset:
        return self._post(schemas.Asset, "assets", body=schemas.NewAsset.parse(name=name, model=model, source=source))

    def delete_asset(self, name: str) -> schemas.Asset:
        return self._delete(schemas.Asset, "assets", name)

    def assets(self) -> list[schemas.Asset]:
        return self._list(schemas.Asset, "assets")

    def upload(
        self,
        asset: str,
        files: Sequence[RecordingFile],
        options: ReadOptions,
        progress: Progress = silent,
        *,
        anchors: Sequence[RecordingFile] = (),
    ) -> schemas.Upload:
        """Store all of the files, or none. Only the labels of `anchors` are sent."""
        labels = [""] * len(files) + [file.label or schemas.OWN_LABELS for file in anchors]
        path = ("assets", asset, "recordings")
        return self._send_files(schemas.Upload, path, [*files, *anchors], options, progress, anchor=labels)

    def recordings(self, asset: str, *, of_source: bool = False) -> list[schemas.StoredRecording]:
        return self._list(schemas.StoredRecording, "assets", asset, "source-recordings" if of_source else "recordings")

    def remove_recording(self, asset: str, recording_id: int, *, of_source: bool = False) -> schemas.StoredRecording:
        path = ("assets", asset, "source-recordings" if of_source else "recordings", recording_id)
        return self._delete(schemas.StoredRecording, *path)

    def upload_source(
        self, asset: str, files: Sequence[RecordingFile], options: ReadOptions, progress: Progress = silent
    ) -> schemas.Upload:
        """Store the source's own labelled recordings, for the non-private methods."""
        path, labels = ("assets", asset, "source-recordings"), [file.label or "" for file in files]
        return self._send_files(schemas.Upload, path, files, options, progress, label=labels)

    def adapt(self, request: schemas.AdaptationRequest) -> schemas.Job:
        return self._post(schemas.Job, "jobs", body=request)

    def asset_models(self, asset: str) -> list[schemas.AssetModel]:
        return self._list(schemas.AssetModel, "assets", asset, "models")

    def asset_model(self, asset: str, number: int) -> schemas.AssetModel:
        return self._get(schemas.AssetModel, "assets", asset, "models", number)

    def activate(self, asset: str, number: int) -> schemas.AssetModel:
        return self._post(schemas.AssetModel, "assets", asset, "models", number, "activate")

    def diagnose(
        self,
        asset: str,
        files: Sequence[RecordingFile],
        options: ReadOptions,
        progress: Progress = silent,
        *,
        model: int | None = None,
    ) -> schemas.Diagnoses:
        """Use the asset's active model, or the one with the number `model`."""
        return self._send_files(schemas.Diagnoses, ("assets", asset, "diagnose"), files, options, progress, model=model)

    def diagnoses(self, asset: str) -> list[schemas.StoredDiagnosis]:
        return self._list(schemas.StoredDiagnosis, "assets", asset, "diagnoses")
