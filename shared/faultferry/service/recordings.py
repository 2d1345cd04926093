"""The recordings that a site keeps for a dataset or an asset."""

import hashlib
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording
from faultferry.service import schemas
from faultferry.service.database import lock_for_writing, one
from faultferry.service.site import Site
from faultferry.service.tables import RecordingRow

STORED_AS = "<f4"  # rows of samples, with no header


def recordings_of(owner: int) -> Select[RecordingRow]:
    return select(RecordingRow).filter_by(owner=owner).order_by(RecordingRow.id)


def describe(row: RecordingRow) -> schemas.StoredRecording:
    return schemas.StoredRecording.model_validate(row, from_attributes=True)


def store_recordings(
    site: Site, session: Session, owner: int, recordings: Sequence[Recording], notes: list[str]
) -> schemas.Upload:
    """Store all or none. Samples that the owner already has are stored once, and may gain a label."""
    digests = [hashlib.sha256(np.ascontiguousarray(recording.samples).data).hexdigest() for recording in recordings]
    lock_for_writing(session)
    rows = {row.digest: row for row in session.scalars(recordings_of(owner))}
    new: dict[str, Recording] = {}
    for digest, recording in zip(digests, recordings, strict=True):
        if digest in rows:
            _merge(rows[digest], recording)
        else:
            new[digest] = recording
            rows[digest] = RecordingRow(
                owner=owner,
                digest=digest,
                name=recording.name,
                label=recording.label,
                channels=list(recording.channels),
                units=recording.units,
                rate=recording.rate,
                samples=len(recording),
            )
    for digest, recording in new.items():
        site.recordings.put(digest, recording.samples.astype(STORED_AS, copy=False).tobytes())
        session.add(rows[digest])
    session.flush()
    return schemas.Upload(
        added=[describe(rows[digest]) for digest in new], already_stored=len(recordings) - len(new), notes=notes
    )


def _merge(row: RecordingRow, recording: Recording) -> None:
    relabelled = row.label and recording.label and key(row.label) != key(recording.label)
    if relabelled or (row.rate, tuple(row.channels), row.units) != (
        recording.rate,
        recording.channels,
        recording.units,
    ):
        raise RecordingError(
            f"{recording.name} has the same samples as {row.name}, but another label, rate, channel name or unit. "
            "Leave it out, or remove the other first."
        )
    row.label = row.label or recording.label


def load_recordings(site: Site, session: Session, owner: int) -> list[Recording]:
    return [
        Recording(
            np.frombuffer(site.recordings.get(row.digest), STORED_AS).reshape(row.samples, -1),
            row.rate,
            label=row.label,
            channels=row.channels,
            name=row.name,
            units=row.units,
        )
        for row in session.scalars(recordings_of(owner))
    ]


def remove_recording(site: Site, session: Session, owner: int, recording_id: int) -> schemas.StoredRecording:
    missing = f"There is no recording {recording_id} here. List the recordings to see their ids."
    row = one(session, recordings_of(owner).filter_by(id=recording_id), missing)
    session.delete(row)
    session.commit()  # first, so that a crash cannot leave a row without its samples
    lock_for_writing(session)
    if not session.scalar(select(RecordingRow.id).filter_by(digest=row.digest).limit(1)):
        site.recordings.delete(row.digest)
    return describe(row)
