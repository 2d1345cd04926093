"""The recordings that a site keeps for a dataset or an asset."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from sqlalchemy import Select, event, func, select
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording
from faultferry.service import schemas
from faultferry.service.database import lock_for_writing, one, still_there
from faultferry.service.site import Site
from faultferry.service.tables import Columns, Purpose, RecordingRow

STORED_AS = "<f4"  # rows of samples, with no header


@dataclass(frozen=True)
class Shelf:
    """The recordings that one dataset or asset has for one purpose."""

    site: Site
    session: Session
    owner: Columns
    purpose: Purpose = "learning"

    @property
    def query(self) -> Select[RecordingRow]:
        own = select(RecordingRow).filter_by(owner=self.owner.id, purpose=self.purpose)
        return own.order_by(RecordingRow.recorded_at, RecordingRow.id)

    def count(self) -> int:
        return self.session.scalars(self.query.order_by(None).with_only_columns(func.count(RecordingRow.id))).one()

    def load(self) -> list[Recording]:
        return [load_recording(self.site, row) for row in self.session.scalars(self.query)]

    def store(self, recordings: Sequence[Recording], notes: list[str]) -> schemas.Upload:
        """Store all or none. Samples that are already here are stored once, and may gain a label."""
        digests = [_digest(recording) for recording in recordings]
        rows = self._lock()
        new: dict[str, Recording] = {}
        for digest, recording in zip(digests, recordings, strict=True):
            if digest in rows:
                _merge(rows[digest], recording)
            else:
                new[digest], rows[digest] = recording, self._row(digest, recording)
        for digest, recording in new.items():
            self._put(rows[digest], recording)
        self.session.flush()
        added = [schemas.StoredRecording.model_validate(rows[digest]) for digest in new]
        return schemas.Upload(added=added, already_stored=len(recordings) - len(new), notes=notes)

    def store_latest(self, recordings: Sequence[Recording], most: int) -> None:
        """Store these as the newest, and let go of the oldest beyond `most`."""
        new = {_digest(recording): recording for recording in recordings[-most:]}
        rows = self._lock()
        older = [row for digest, row in rows.items() if digest not in new]
        dropped = older[: max(0, len(older) + len(new) - most)]
        delete_recordings(self.site, self.session, [*dropped, *(rows[digest] for digest in new if digest in rows)])
        for digest, recording in new.items():
            self._put(self._row(digest, recording), recording)

    def remove(self, recording_id: int) -> schemas.StoredRecording:
        missing = f"There is no recording {recording_id} here. List the recordings to see their ids."
        self._lock()
        row = one(self.session, self.query.filter_by(id=recording_id), missing)
        delete_recordings(self.site, self.session, [row])
        return schemas.StoredRecording.model_validate(row)

    def _lock(self) -> dict[str, RecordingRow]:
        """Take the write lock, and give the rows by digest."""
        lock_for_writing(self.session)
        still_there(self.session, self.owner)
        return {row.digest: row for row in self.session.scalars(self.query)}

    def _row(self, digest: str, recording: Recording) -> RecordingRow:
        return RecordingRow(
            owner=self.owner.id,
            purpose=self.purpose,
            digest=digest,
            name=recording.name,
            label=recording.label,
            channels=list(recording.channels),
            units=recording.units,
            rate=recording.rate,
            samples=len(recording),
            recorded_at=recording.recorded_at or datetime.now(UTC),
        )

    def _put(self, row: RecordingRow, recording: Recording) -> None:
        self.site.recordings.put(row.digest, recording.samples.astype(STORED_AS, copy=False).tobytes())
        self.session.add(row)


def load_recording(site: Site, row: RecordingRow) -> Recording:
    samples = np.frombuffer(site.recordings.get(row.digest), STORED_AS).reshape(row.samples, -1)
    return Recording(
        samples,
        row.rate,
        label=row.label,
        channels=row.channels,
        name=row.name,
        units=row.units,
        recorded_at=row.recorded_at,
    )


def delete_recordings(site: Site, session: Session, rows: Sequence[RecordingRow]) -> None:
    for row in rows:
        session.delete(row)
    session.flush()
    if rows:
        # Only after the commit, so that a crash cannot leave a row without its samples.
        event.listen(session, "after_commit", lambda _: sweep_samples(site), once=True)


def delete_owner(site: Site, session: Session, owner: Columns) -> None:
    """Delete a dataset or an asset with its recordings, whatever they were kept for."""
    session.delete(owner)
    delete_recordings(site, session, session.scalars(select(RecordingRow).filter_by(owner=owner.id)).all())


def sweep_samples(site: Site) -> None:
    """Delete the samples that no recording has."""
    with site.sessions.begin() as session:
        lock_for_writing(session)
        site.recordings.keep_only(set(session.scalars(select(RecordingRow.digest))))


def _digest(recording: Recording) -> str:
    return hashlib.sha256(np.ascontiguousarray(recording.samples).data).hexdigest()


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
