"""Recordings sent as a multipart form."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from fastapi import UploadFile
from pydantic import Field, Json, PrivateAttr

from faultferry.errors import SiteError, map_all
from faultferry.methods.training_set import required_label
from faultferry.recordings.notes import collecting_into
from faultferry.recordings.options import Excerpt, ReadOptions
from faultferry.recordings.reading import RecordingFile, read_files
from faultferry.recordings.recording import Recording
from faultferry.service.schemas import OWN_LABELS

Item = TypeVar("Item")


class FilesForm(ReadOptions):
    files: list[UploadFile]
    excerpt: list[Json[Excerpt]] = Field(
        [], description="What a manifest says of each file, as JSON with any of start, end, rate and channels."
    )
    _notes: list[str] = PrivateAttr([])

    @property
    def notes(self) -> list[str]:
        """What `read` left out."""
        return self._notes

    def read(self, labels: Sequence[str] = ()) -> list[Recording]:
        """`labels` has one for each file, one for them all, or none. An empty label is no label."""
        labels = self._for_each_file(labels or [""], "labels")
        excerpts = self._for_each_file(self.excerpt or [Excerpt()], "excerpts")
        with tempfile.TemporaryDirectory() as folder, collecting_into(self._notes):
            saved = []
            for number, (upload, label, excerpt) in enumerate(zip(self.files, labels, excerpts, strict=True)):
                path = Path(folder, str(number))  # the sender's file name never becomes a path
                with path.open("wb") as file:
                    shutil.copyfileobj(upload.file, file)
                name, is_own = upload.filename or "unnamed file", label == OWN_LABELS
                given = "" if is_own else label or None
                saved.append(RecordingFile(path, name, given, excerpt=excerpt, needs_label=is_own))
            return read_files(saved, self)

    def _for_each_file(self, items: Sequence[Item], what: str) -> list[Item]:
        if len(items) not in (1, len(self.files)):
            raise SiteError(422, f"There are {len(items)} {what} for {len(self.files)} files. Give one, or one each.")
        return list(items) * (len(self.files) // len(items))


class LabelledFiles(FilesForm):
    label: list[str] = Field(
        [], description="One for all the files, or one for each in order. A zip or a label column needs none."
    )

    def read_labelled(self) -> list[Recording]:
        recordings = self.read([label or OWN_LABELS for label in self.label or [""]])
        map_all(required_label, recordings)
        return recordings
