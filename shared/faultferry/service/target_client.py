"""The typed client for a target site."""

import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from faultferry.errors import SiteError
from faultferry.progress import Progress, silent
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import RecordingFile
from faultferry.recordings.recording import Recording
from faultferry.service import (
    alarm_schemas,
    message_schemas,
    samples,
    schemas,
    source_schemas,
    target_schemas,
    trend_schemas,
)
from faultferry.service.alarm_schemas import Alarm, FeedbackResult
from faultferry.service.client import Client
from faultferry.service.transport import key_header


class TargetClient(Client):
    """Calls a target site's REST API. Use it in a `with` block, which closes its connections.

    Each method returns the site's answer as a pydantic model. It raises `OptionError` for an invalid argument, and
    `SiteError`, with the HTTP `status`, if the site refuses or cannot be reached.
    """

    kind = "target"

    def add_source(self, name: str, invitation: str, *, new_key: bool = False) -> target_schemas.Source:
        request = target_schemas.NewSource.parse(name=name, invitation=invitation, new_key=new_key)
        return self._post(target_schemas.Source, "sources", body=request)

    def sources(self) -> list[target_schemas.Source]:
        return self._list(target_schemas.Source, "sources")

    def offered(self, source: str) -> list[source_schemas.ModelVersion]:
        return self._list(source_schemas.ModelVersion, "sources", source, "models")

    def pull(self, source: str, name: str, version: int | None = None) -> target_schemas.PulledModel:
        request = target_schemas.PullRequest.parse(source=source, name=name, version=version)
        return self._post(target_schemas.PulledModel, "models", "pull", body=request)

    def import_model(self, source: str, path: Path) -> target_schemas.PulledModel:
        """Store a published file that was carried here by hand."""
        with path.open("rb") as file:
            return self._call(
                target_schemas.PulledModel, "POST", ("models", "import"), files={"file": file}, data={"source": source}
            )

    def models(self) -> list[target_schemas.PulledModel]:
        return self._list(target_schemas.PulledModel, "models")

    def create_asset(self, name: str, model: str, source: str | None = None, **more: object) -> target_schemas.Asset:
        """`more` may give `tags`, `silent_hours`, `speed`, `orders` and `bearing`."""
        request = target_schemas.NewAsset.parse(name=name, model=model, source=source, **more)
        return self._post(target_schemas.Asset, "assets", body=request)

    def asset(self, name: str) -> target_schemas.Asset:
        return self._get(target_schemas.Asset, "assets", name)

    def change_asset(self, name: str, **changes: object) -> target_schemas.Asset:
        """Set any of `tags`, `silent_hours`, `sensitivity`, `replaced_at`, `speed`, `orders` and `bearing`."""
        return self._patch(target_schemas.Asset, "assets", name, body=target_schemas.AssetChanges.parse(**changes))

    def delete_asset(self, name: str) -> target_schemas.Asset:
        return self._delete(target_schemas.Asset, "assets", name)

    def assets(self, **wanted: object) -> list[target_schemas.Asset]:
        """The fleet. The options are those of `FleetFilter`."""
        return self._list(
            target_schemas.Asset, "assets", limit=1000, **dict(target_schemas.FleetFilter.parse(**wanted))
        )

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

    def commission(
        self, asset: str, files: Sequence[RecordingFile], options: ReadOptions, progress: Progress = silent
    ) -> target_schemas.Commissioning:
        """Store files of the healthy machine as its baseline, and queue the job that adapts and activates."""
        return self._send_files(target_schemas.Commissioning, ("assets", asset, "commission"), files, options, progress)

    def recordings(self, asset: str, *, of_source: bool = False) -> list[schemas.StoredRecording]:
        return self._list(schemas.StoredRecording, "assets", asset, "source-recordings" if of_source else "recordings")

    def label(self, asset: str, recording_id: int, label: str | None) -> schemas.StoredRecording:
        """Make a stored recording an anchor. None clears its label."""
        anchor = target_schemas.Anchor.parse(label=label)
        return self._patch(schemas.StoredRecording, "assets", asset, "recordings", recording_id, body=anchor)

    def remove_recording(self, asset: str, recording_id: int, *, of_source: bool = False) -> schemas.StoredRecording:
        path = ("assets", asset, "source-recordings" if of_source else "recordings", recording_id)
        return self._delete(schemas.StoredRecording, *path)

    def upload_source(
        self, asset: str, files: Sequence[RecordingFile], options: ReadOptions, progress: Progress = silent
    ) -> schemas.Upload:
        """Store the source's own labelled recordings, for the non-private methods."""
        path, labels = ("assets", asset, "source-recordings"), [file.label or "" for file in files]
        return self._send_files(schemas.Upload, path, files, options, progress, label=labels)

    def adapt(self, request: target_schemas.AdaptationRequest) -> schemas.Job:
        return self._post(schemas.Job, "jobs", body=request)

    def adapt_many(self, request: target_schemas.BatchRequest) -> target_schemas.Batch:
        return self._post(target_schemas.Batch, "batches", body=request)

    def batches(self) -> list[target_schemas.Batch]:
        return self._list(target_schemas.Batch, "batches")

    def batch(self, batch_id: str) -> target_schemas.Batch:
        return self._get(target_schemas.Batch, "batches", batch_id)

    def cancel_batch(self, batch_id: str) -> target_schemas.Batch:
        return self._post(target_schemas.Batch, "batches", batch_id, "cancel")

    def wait_for_batch(self, batch_id: str, progress: Progress = silent) -> target_schemas.Batch:
        """Follow a batch until each of its jobs has ended. Its `failures` say which failed."""
        while not (batch := self.batch(batch_id)).finished:
            progress(batch.progress)
            time.sleep(0.2)
        progress(1)
        return batch

    def pools(self) -> list[target_schemas.PoolModel]:
        return self._list(target_schemas.PoolModel, "pools")

    def asset_models(self, asset: str) -> list[target_schemas.AssetModel]:
        return self._list(target_schemas.AssetModel, "assets", asset, "models")

    def asset_model(self, asset: str, number: int) -> target_schemas.AssetModel:
        return self._get(target_schemas.AssetModel, "assets", asset, "models", number)

    def weights(self, asset: str, number: int) -> bytes:
        return self._download("assets", asset, "models", number, "weights")

    def onnx(self, asset: str, number: int) -> bytes:
        return self._download("assets", asset, "models", number, "onnx")

    def activate(self, asset: str, number: int) -> target_schemas.AssetModel:
        return self._post(target_schemas.AssetModel, "assets", asset, "models", number, "activate")

    def diagnose(
        self,
        asset: str,
        files: Sequence[RecordingFile],
        options: ReadOptions,
        progress: Progress = silent,
        *,
        model: int | None = None,
        idempotency_key: str | None = None,
    ) -> target_schemas.Diagnoses:
        """Use the asset's active model, or the one with the number `model`."""
        path = ("assets", asset, "diagnose")
        return self._send_files(
            target_schemas.Diagnoses, path, files, options, progress, idempotency_key=idempotency_key, model=model
        )

    def diagnose_recording(self, asset: str, recording: Recording) -> target_schemas.Diagnoses:
        """Send the samples in the binary form, which is quicker than a file. A request may hold 64 MiB."""
        return self.diagnose_message(asset, samples.to_binary(recording))

    def diagnose_message(
        self, asset: str, content: bytes, *, received_at: datetime | None = None, idempotency_key: str | None = None
    ) -> target_schemas.Diagnoses:
        """Pass on a device's JSON or binary recording as it is. `received_at` dates one that states no time."""
        form, media_type, most = (
            ("binary", "application/octet-stream", schemas.MAX_BINARY_BYTES)
            if samples.is_binary(content)
            else ("samples", "application/json", samples.MAX_JSON_BYTES)
        )
        if len(content) > most:  # the site would close the connection, which can look like an outage
            limits = f"{samples.MAX_JSON_BYTES >> 20} MiB as JSON, or {schemas.MAX_BINARY_BYTES >> 20} MiB as binary"
            raise SiteError(413, f"The recording has {len(content):,} bytes. Send at most {limits}.")
        return self._call(
            target_schemas.Diagnoses,
            "POST",
            ("assets", asset, "diagnose", form),
            content=content,
            params=received_at and {"received_at": received_at.isoformat()},
            headers={"Content-Type": media_type} | key_header(idempotency_key),
        )

    def diagnoses(
        self, asset: str, since: datetime | str | None = None, until: datetime | str | None = None
    ) -> list[target_schemas.StoredDiagnosis]:
        """In the order in which they were recorded, from `since` on and before `until`."""
        period = target_schemas.Period.parse(since=since, until=until).model_dump(mode="json")
        return self._list(target_schemas.StoredDiagnosis, "assets", asset, "diagnoses", **period)

    def trend(
        self, asset: str, since: datetime | str | None = None, until: datetime | str | None = None
    ) -> trend_schemas.Trend:
        """Its severity and indicators over a period, by default its whole life."""
        period = target_schemas.Period.parse(since=since, until=until).model_dump(mode="json", exclude_none=True)
        return self._call(trend_schemas.Trend, "GET", ("assets", asset, "trend"), params=period)

    def spectrum(self, asset: str, diagnosis_id: int) -> trend_schemas.SpectrumComparison:
        """That of a diagnosed recording, against the baseline's."""
        return self._get(trend_schemas.SpectrumComparison, "assets", asset, "diagnoses", diagnosis_id, "spectrum")

    def alarms(self, **wanted: object) -> list[Alarm]:
        """Newest first, and by default the open ones. The options are those of `AlarmFilter`."""
        return self._list(Alarm, "alarms", limit=1000, **dict(alarm_schemas.AlarmFilter.parse(**wanted)))

    def alarm(self, alarm_id: int) -> Alarm:
        return self._get(Alarm, "alarms", alarm_id)

    def acknowledge(self, alarm_id: int, comment: str = "") -> Alarm:
        return self._post(Alarm, "alarms", alarm_id, "acknowledge", body=alarm_schemas.Comment.parse(comment=comment))

    def shelve(self, alarm_id: int, **shelving: object) -> Alarm:
        """Give `until` or `hours`, and perhaps a `comment`."""
        return self._post(Alarm, "alarms", alarm_id, "shelve", body=alarm_schemas.Shelving.parse(**shelving))

    def unshelve(self, alarm_id: int, comment: str = "") -> Alarm:
        return self._post(Alarm, "alarms", alarm_id, "unshelve", body=alarm_schemas.Comment.parse(comment=comment))

    def clear(self, alarm_id: int, comment: str = "") -> Alarm:
        return self._post(Alarm, "alarms", alarm_id, "clear", body=alarm_schemas.Comment.parse(comment=comment))

    def alarm_feedback(self, alarm_id: int, verdict: alarm_schemas.Verdict, **more: object) -> FeedbackResult:
        """`more` may give `label`, `new_fault` and `comment`."""
        feedback = alarm_schemas.Feedback.parse(verdict=verdict, **more)
        return self._post(FeedbackResult, "alarms", alarm_id, "feedback", body=feedback)

    def diagnosis_feedback(
        self, asset: str, diagnosis_id: int, verdict: alarm_schemas.Verdict, **more: object
    ) -> FeedbackResult:
        """`more` may give `label`, `new_fault` and `comment`."""
        feedback = alarm_schemas.Feedback.parse(verdict=verdict, **more)
        return self._post(FeedbackResult, "assets", asset, "diagnoses", diagnosis_id, "feedback", body=feedback)

    def name_fault(
        self, asset: str, fault: str, files: Sequence[RecordingFile], options: ReadOptions, progress: Progress = silent
    ) -> alarm_schemas.FaultNaming:
        """Teach the site a fault that the model lacks, from a few of this asset's files."""
        path = ("assets", asset, "faults")
        return self._send_files(alarm_schemas.FaultNaming, path, files, options, progress, fault=fault)

    def faults(self) -> list[alarm_schemas.NamedFault]:
        return self._list(alarm_schemas.NamedFault, "faults")

    def forget_fault(self, fault_id: int) -> alarm_schemas.NamedFault:
        return self._delete(alarm_schemas.NamedFault, "faults", fault_id)

    def tags(self) -> list[alarm_schemas.Tag]:
        return self._list(alarm_schemas.Tag, "tags")

    def change_tag(self, tag: str, sensitivity: alarm_schemas.Sensitivity | None) -> alarm_schemas.Tag:
        return self._patch(
            alarm_schemas.Tag, "tags", tag, body=alarm_schemas.TagSettings.parse(sensitivity=sensitivity)
        )

    def add_notifier(self, name: str, url: str, tags: Sequence[str] = ()) -> message_schemas.AddedNotifier:
        """For the assets with any of these tags, or else for all. A webhook's signing secret is given only here."""
        request = message_schemas.NewNotifier.parse(name=name, url=url, tags=tags)
        return self._post(message_schemas.AddedNotifier, "notifiers", body=request)

    def notifiers(self) -> list[message_schemas.Notifier]:
        return self._list(message_schemas.Notifier, "notifiers")

    def remove_notifier(self, name: str) -> message_schemas.Notifier:
        return self._delete(message_schemas.Notifier, "notifiers", name)

    def test_notifier(self, name: str) -> message_schemas.Delivery:
        return self._post(message_schemas.Delivery, "notifiers", name, "test")

    def deliveries(self, notifier: str | None = None) -> list[message_schemas.Delivery]:
        return self._list(message_schemas.Delivery, "deliveries", notifier=notifier)
