"""The typed client for both sites."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from faultferry.errors import SiteError
from faultferry.models.file import MAX_MODEL_BYTES
from faultferry.progress import Progress, silent, stretch
from faultferry.recordings.notes import tell
from faultferry.recordings.options import Excerpt, ReadOptions
from faultferry.recordings.reading import RecordingFile
from faultferry.service import schemas
from faultferry.service.settings import ADDRESS_FILE, TOKEN_FILE, Connection, SiteKind

Reply = TypeVar("Reply", bound=BaseModel)
ReplyToFiles = TypeVar("ReplyToFiles", schemas.Upload, schemas.Diagnoses)
LOOPBACK = ("127.0.0.1", "::1", "localhost")


class _FileInTransit:
    """Opens its file only while it is sent, so that a folder of thousands needs one descriptor."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self._chunks = self._read_chunks(path, progress)

    def read(self, _size: int) -> bytes:
        return next(self._chunks, b"")

    @staticmethod
    def _read_chunks(path: Path, progress: Progress) -> Iterator[bytes]:
        size = path.stat().st_size
        with path.open("rb") as file:
            while chunk := file.read(2**20):
                progress(file.tell() / size)
                yield chunk


class Client:
    kind: ClassVar[SiteKind]

    def __init__(self, url: str, token: str, *, timeout: float = 600) -> None:
        self.url = url.rstrip("/")
        self._http = httpx.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(timeout, connect=10),
            trust_env=httpx.URL(url).host not in LOOPBACK,  # a proxy has no business with a local site's token
        )

    @classmethod
    def connect(cls, connection: Connection) -> Self:
        """Take from the site's home whatever `connection` does not give."""
        home = connection.home_of(cls.kind)
        try:
            token = (connection.token_file or home / TOKEN_FILE).read_text(encoding="utf-8-sig").strip()
            return cls(str(connection.url or (home / ADDRESS_FILE).read_text()), token)
        except FileNotFoundError as error:
            raise SiteError(
                503,
                f"{error.filename} does not exist. Start the site with `faultferry-{cls.kind} serve` and give the "
                "same --home here, or give --url and --token-file.",
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def jobs(self) -> list[schemas.Job]:
        return self._list(schemas.Job, "jobs")

    def job(self, job_id: str) -> schemas.Job:
        return self._get(schemas.Job, "jobs", job_id)

    def cancel(self, job_id: str) -> schemas.Job:
        return self._post(schemas.Job, "jobs", job_id, "cancel")

    def audit(self) -> list[schemas.AuditEntry]:
        return self._list(schemas.AuditEntry, "audit")

    def wait(self, job_id: str, progress: Progress = silent) -> int:
        """Follow a job to its end, and return the number of the model that it made."""
        while (job := self.job(job_id)).state in ("queued", "running"):
            progress(job.progress)
            time.sleep(0.1)
        if job.result is None:
            raise SiteError(409, f"Job {job.id} failed: {job.error}" if job.error else f"Job {job.id} was cancelled.")
        progress(1)
        return job.result

    @contextmanager
    def _stream(self, method: str, path: Sequence[str | int], **request: Any) -> Iterator[httpx.Response]:
        try:
            url = "/".join(quote(str(part), safe="") for part in path)
            with self._http.stream(method, url, **request) as response:
                if not response.is_success:
                    problem = schemas.Problem.model_validate_json(response.read())
                    raise SiteError(response.status_code, problem.detail)
                yield response
        except httpx.HTTPError as error:
            message = f"{self.url} did not answer ({error}). Check that the site is running at that address."
            raise SiteError(503, message) from error
        except ValidationError as error:
            message = f"{self.url} did not answer as a FaultFerry {self.kind} site does. Check the address."
            raise SiteError(502, message) from error

    def _call(self, reply: type[Reply], method: str, path: Sequence[str | int], **request: Any) -> Reply:
        with self._stream(method, path, **request) as response:
            return reply.model_validate_json(response.read())

    def _get(self, reply: type[Reply], *path: str | int) -> Reply:
        return self._call(reply, "GET", path)

    def _post(self, reply: type[Reply], *path: str | int, body: BaseModel | None = None) -> Reply:
        return self._call(reply, "POST", path, json=body and body.model_dump(mode="json"))

    def _list(self, item: type[Reply], *path: str | int) -> list[Reply]:
        items: list[Reply] = []
        page_type = schemas.Page[item]  # type: ignore[valid-type]
        while True:
            page = self._call(page_type, "GET", path, params={"offset": len(items)})
            items += page.items
            if page.next_offset is None or not page.items:
                return items

    def _send_files(
        self,
        reply: type[ReplyToFiles],
        path: Sequence[str | int],
        files: Sequence[RecordingFile],
        options: ReadOptions,
        progress: Progress,
        **fields: object,
    ) -> ReplyToFiles:
        parts = [
            ("files", (file.name, _FileInTransit(file.path, stretch(progress, n / len(files), (n + 1) / len(files)))))
            for n, file in enumerate(files)
        ]
        if (size := sum(file.path.stat().st_size for file in files)) > schemas.MAX_UPLOAD_BYTES:
            # Here too, since a site learns the size of a streamed upload only as it arrives.
            limit = f"the limit of {schemas.MAX_UPLOAD_BYTES >> 20:,} MiB"
            raise SiteError(413, f"The files hold {size >> 20:,} MiB, which is over {limit}. Send less at a time.")
        if any(file.excerpt != Excerpt() for file in files):
            fields["excerpt"] = [file.excerpt.model_dump_json(exclude_none=True) for file in files]
        form = {key: value for key, value in (options.model_dump() | fields).items() if value is not None}
        result = self._call(reply, "POST", path, files=parts, data=form)
        for note in result.notes:
            tell(note)
        return result


class SourceClient(Client):
    kind = "source"

    def create_dataset(self, name: str) -> schemas.Dataset:
        return self._post(schemas.Dataset, "datasets", body=schemas.NewDataset.parse(name=name))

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
        return self._call(schemas.StoredRecording, "DELETE", ("datasets", dataset, "recordings", recording_id))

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

    def weights(self, name: str, version: int) -> bytes:
        content = bytearray()
        with self._stream("GET", ("models", name, "versions", version, "weights")) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_MODEL_BYTES:
                    raise SiteError(502, f"{name} is over the limit of {MAX_MODEL_BYTES >> 20} MiB. Tell its owner.")
        return bytes(content)

    def invite(self, name: str, models: Sequence[str]) -> schemas.InvitedPartner:
        return self._post(schemas.InvitedPartner, "partners", body=schemas.NewPartner.parse(name=name, models=models))

    def partners(self) -> list[schemas.Partner]:
        return self._list(schemas.Partner, "partners")


class TargetClient(Client):
    kind = "target"

    def add_source(self, name: str, invitation: str) -> schemas.Source:
        return self._post(schemas.Source, "sources", body=schemas.NewSource.parse(name=name, invitation=invitation))

    def sources(self) -> list[schemas.Source]:
        return self._list(schemas.Source, "sources")

    def offered(self, source: str) -> list[schemas.ModelVersion]:
        return self._list(schemas.ModelVersion, "sources", source, "models")

    def pull(self, source: str, name: str, version: int | None = None) -> schemas.PulledModel:
        request = schemas.PullRequest.parse(source=source, name=name, version=version)
        return self._post(schemas.PulledModel, "models", "pull", body=request)

    def models(self) -> list[schemas.PulledModel]:
        return self._list(schemas.PulledModel, "models")

    def create_asset(self, name: str, model: str, source: str | None = None) -> schemas.Asset:
        return self._post(schemas.Asset, "assets", body=schemas.NewAsset.parse(name=name, model=model, source=source))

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
        return self._call(schemas.StoredRecording, "DELETE", path)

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
