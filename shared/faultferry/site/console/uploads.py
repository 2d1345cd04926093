"""Files and folders that were dropped on a page, as the form that a REST route takes."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import TypeVar

from fastapi import UploadFile
from starlette.datastructures import UploadFile as Part

from faultferry.recordings.finding import RecordingFile, find_files
from faultferry.recordings.notes import collecting_into
from faultferry.service import schemas
from faultferry.site.console.failures import FieldsError
from faultferry.site.console.rendering import counted
from faultferry.site.console.visits import Visit
from faultferry.site.http.app import MAX_FILES
from faultferry.site.http.uploads import FilesForm

Files = TypeVar("Files", bound=FilesForm)

LONGEST_NAME = 600


@contextmanager
def uploaded_files(visit: Visit, kind: type[Files], *, labelled: bool = False) -> Iterator[Files]:
    """A folder is understood as the command line understands it. Its subfolders are labels only if `labelled`."""
    uploads = [each for each in visit.form.getlist("files") if not isinstance(each, str) and each.filename]
    if not uploads:
        raise FieldsError({"files": "Choose some files or a folder, or drop them here."})
    times = visit.form.getlist("modified_at")  # which the script adds, to date the files that state no time
    modified = dict(zip(uploads, times, strict=False))
    with ExitStack() as stack, collecting_into(notes := list[str]()):
        if any("/" in str(upload.filename) or _is_manifest(upload) for upload in uploads):
            found = _find(uploads, Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve())
        else:
            found = [(RecordingFile(Path(), str(upload.filename)), upload) for upload in uploads]
        files, facts = [], []
        for file, upload in found:
            files.append(UploadFile(upload.file, filename=file.name))
            facts.append(
                json.dumps(file.excerpt.model_dump(mode="json") | {"modified_at": modified.get(upload)}, default=str)
            )
        given: dict[str, object] = {"files": files, "excerpt": facts}
        if labelled and not str(visit.form.get("label", "")).strip():
            given["label"] = [file.label for file, _ in found]
        form = visit.body(kind, **given)
        form.notes.extend(notes)
        yield form


def upload_notice(upload: schemas.Upload) -> list[str]:
    again = f" Passed over {upload.already_stored:,} already stored." if upload.already_stored else ""
    return [f"Stored {counted(len(upload.added), 'recording')}.{again}", *upload.notes]


def _is_manifest(upload: Part) -> bool:
    return PurePosixPath(str(upload.filename)).stem.lower() == "manifest"


def _find(uploads: list[Part], folder: Path) -> list[tuple[RecordingFile, Part]]:
    """Finding recordings takes only their names, so the copies stay empty unless there is a manifest to follow."""
    has_manifest = any(map(_is_manifest, uploads))
    by_path = {_lay_out(upload, folder, empty=not has_manifest): upload for upload in uploads}
    first, *others = folder.iterdir()
    found = find_files(folder, "upload", confined=True) if others else find_files(first, first.name, confined=True)
    # Each line is sent on as a file of its own, so a small upload could otherwise fill the disk.
    if len(found) > MAX_FILES or sum(file.path.stat().st_size for file in found) > schemas.MAX_UPLOAD_BYTES:
        most = f"{MAX_FILES:,} files or {schemas.MAX_UPLOAD_BYTES >> 30} GiB"
        raise FieldsError({"files": f"This lists over {most}, counting each line. Split the manifest or the files."})
    return [(file, by_path[file.path.resolve()]) for file in found]


def _lay_out(upload: Part, folder: Path, *, empty: bool) -> Path:
    name = str(upload.filename)
    parts = re.split(r"[/\\]", name)
    unusable = FieldsError({"files": f'The name "{name}" is repeated, or cannot be a path. Rename that file.'})
    fits = len(name) <= LONGEST_NAME and all(len(part.encode()) < 256 for part in parts)
    if not fits or "\0" in name or {"", ".", ".."} & set(parts):
        raise unusable
    path = folder.joinpath(*parts)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            if not empty:
                shutil.copyfileobj(upload.file, file)
                upload.file.seek(0)
    except (FileExistsError, NotADirectoryError):
        raise unusable from None
    return path
