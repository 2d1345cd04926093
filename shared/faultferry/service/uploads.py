"""Recordings sent as a multipart form."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fastapi import UploadFile

from faultferry.errors import SiteError
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import RecordingFile, read_files
from faultferry.recordings.recording import Recording


class FilesForm(ReadOptions):
    files: list[UploadFile]

    def read(self, labels: Sequence[str] = ()) -> list[Recording]:
        """`labels` has one for each file, one for them all, or none. An empty label is no label."""
        if len(labels) <= 1:
            labels = list(labels or [""]) * len(self.files)
        if len(labels) != len(self.files):
            raise SiteError(422, f"There are {len(labels)} labels for {len(self.files)} files. Give one, or one each.")
        with tempfile.TemporaryDirectory() as folder:
            saved = []
            for number, (upload, label) in enumerate(zip(self.files, labels, strict=True)):
                path = Path(folder, str(number))  # the sender's file name never becomes a path
                with path.open("wb") as file:
                    shutil.copyfileobj(upload.file, file)
                saved.append(RecordingFile(path, upload.filename or "unnamed file", label or None))
            return read_files(saved, self)
