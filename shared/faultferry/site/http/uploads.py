"""Recordings sent as a multipart form."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import UploadFile
from pydantic import AfterValidator, Field, Json, PrivateAttr

from faultferry.errors import SiteError, map_all
from faultferry.methods.training_set import required_label
from faultferry.recordings.notes import collecting_into
from faultferry.recordings.options import ReadOptions, RotationOptions
from faultferry.recordings.reading import RecordingFile, read_files
from faultferry.recordings.recording import Recording
from faultferry.recordings.rotation import Speed
from faultferry.recordings.rotation_text import parse_orders
from faultferry.recordings.times import WrittenTime
from faultferry.service.schemas import OWN_LABELS, FileFacts
from faultferry.site.http.spool import Spool

Item = TypeVar("Item")


class FilesForm(ReadOptions):
    files: list[UploadFile]
    # It arrives as a list, since a form keeps only the last of any other field that is repeated.
    orders: Annotated[list[str], AfterValidator(parse_orders)] = Field(  # type: ignore[assignment]
        [], validate_default=True, description=f"{ReadOptions.model_fields['orders'].description} May be repeated."
    )
    recorded_at: list[WrittenTime] = Field(
        [], description="The time of the first sample: one for each file, or one for them all. By default, the file's."
    )
    excerpt: list[Json[FileFacts]] = Field(
        [],
        description="For each file, JSON with any of start, end, rate, channels, speed, orders, bearing, "
        "recorded_at and modified_at.",
    )
    _notes: list[str] = PrivateAttr([])

    @property
    def notes(self) -> list[str]:
        """What `read` left out."""
        return self._notes

    @property
    def rotation(self) -> RotationOptions:
        return self

    @property
    def labels(self) -> list[str]:
        """One for each file, one for them all, or none. An empty label is no label."""
        return []

    def read(self, usual_speed: Speed | None = None) -> list[Recording]:
        labels = self._for_each_file(self.labels or [""], "labels")
        excerpts = self._for_each_file(self.excerpt or [FileFacts()], "excerpts")
        if self.recorded_at:
            times = zip(excerpts, self._for_each_file(self.recorded_at, "times"), strict=True)
            excerpts = [excerpt.model_copy(update={"recorded_at": time}) for excerpt, time in times]
        with tempfile.TemporaryDirectory() as folder, collecting_into(self._notes):
            saved = []
            for number, (upload, label, excerpt) in enumerate(zip(self.files, labels, excerpts, strict=True)):
                path = Path(folder, str(number))  # the sender's file name never becomes a path
                upload.file.seek(0)  # a manifest may list one file many times
                with path.open("wb") as file:
                    shutil.copyfileobj(upload.file, file)
                modified = excerpt.modified_at.timestamp() if excerpt.modified_at else 0
                os.utime(path, (modified, modified))  # which dates a file that states no time
                name, is_own = upload.filename or "unnamed file", label == OWN_LABELS
                given = "" if is_own else label or None
                saved.append(RecordingFile(path, name, given, excerpt=excerpt, needs_label=is_own))
            return read_files(saved, self, on_read=Spool().add, usual_speed=usual_speed)

    def _for_each_file(self, items: Sequence[Item], what: str) -> list[Item]:
        if len(items) not in (1, len(self.files)):
            raise SiteError(422, f"There are {len(items)} {what} for {len(self.files)} files. Give one, or one each.")
        return list(items) * (len(self.files) // len(items))


class LabelledFiles(FilesForm):
    label: list[str] = Field(
        [], description="One for all the files, or one for each in order. A zip or a label column needs none."
    )

    @property
    def labels(self) -> list[str]:
        return [label or OWN_LABELS for label in self.label or [""]]

    def read(self, usual_speed: Speed | None = None) -> list[Recording]:
        recordings = super().read(usual_speed)
        map_all(required_label, recordings)
        return recordings
