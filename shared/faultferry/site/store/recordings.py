"""The recordings that a site keeps for a dataset or an asset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

import numpy as np
from sqlalchemy import Select, bindparam, delete, func, insert, select
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError, map_all
from faultferry.recordings.names import key
from faultferry.recordings.notes import listed
from faultferry.recordings.options import RotationOptions
from faultferry.recordings.reading import notes_on
from faultferry.recordings.recording import Recording, check_name_lengths
from faultferry.recordings.rotation import Speed
from faultferry.service import schemas
from faultferry.site.store.database import check_not_deleted, find_one, lock_for_writing
from faultferry.site.store.paging import Paging
from faultferry.site.store.site import Site
from faultferry.site.store.sweeping import batches, sweep_afterwards
from faultferry.site.store.tables import Columns, Purpose, RecordingRow, RotationColumns

STORED_AS = "<f4"  # rows of samples, with no header

# Built once, and with no objects to load, since a busy site runs them for every fault that it diagnoses.
_OWN = (RecordingRow.owner == bindparam("own"), RecordingRow.purpose == bindparam("kept_for"))
_LABELS = select(RecordingRow.id, RecordingRow.label).where(*_OWN).order_by(RecordingRow.recorded_at, RecordingRow.id)
_INSERT = insert(RecordingRow)
_DELETE = delete(RecordingRow).where(RecordingRow.id == bindparam("number")).returning(RecordingRow.digest)
_DELETE_REPEATS = (
    delete(RecordingRow)
    .where(*_OWN, RecordingRow.digest.in_(bindparam("digests", expanding=True)))
    .returning(RecordingRow.digest, RecordingRow.recorded_at)
)


class Incoming(Protocol):
    """Files that were sent to a site, with the options to read them by."""

    @property
    def notes(self) -> list[str]:
        """For the sender, on what was left out. Rules add to it."""

    @property
    def rotation(self) -> RotationOptions:
        """The speed and orders that were given for all the files."""

    def read(self, usual_speed: Speed | None = None) -> list[Recording]:
        """A channel that `usual_speed` names is kept, though it may look like a counter."""


@dataclass(frozen=True)
class RecordingStore:
    """The recordings that one dataset or asset has for one purpose."""

    site: Site
    session: Session
    owner: RotationColumns
    purpose: Purpose = "learning"

    @property
    def query(self) -> Select[RecordingRow]:
        own = select(RecordingRow).filter_by(owner=self.owner.id, purpose=self.purpose)
        return own.order_by(RecordingRow.recorded_at, RecordingRow.id)

    def count(self) -> int:
        return self.session.scalars(self.query.order_by(None).with_only_columns(func.count(RecordingRow.id))).one()

    def page(self, paging: Paging) -> schemas.Page[schemas.StoredRecording]:
        return paging.page(self.session, self.query, schemas.StoredRecording.model_validate)

    def load(self) -> list[Recording]:
        return [load_recording(self.site, row, self.owner) for row in self.session.scalars(self.query)]

    def add(self, recordings: Sequence[Recording], notes: list[str]) -> schemas.Upload:
        """Store all or none. Samples that are already here are stored once, and may gain a label or a speed."""
        map_all(check_name_lengths, recordings)
        digests = [recording.digest for recording in recordings]
        self._put_and_lock(dict(zip(digests, recordings, strict=True)))
        queries = (self.query.order_by(None).where(RecordingRow.digest.in_(some)) for some in batches(digests))
        rows = {row.digest: row for query in queries for row in self.session.scalars(query)}
        new = []
        for digest, recording in zip(digests, recordings, strict=True):
            if digest in rows:
                _merge(rows[digest], recording)
            else:
                rows[digest] = RecordingRow(**self._columns(digest, recording))
                new.append(rows[digest])
        self.session.add_all(new)
        self.session.flush()
        added = [schemas.StoredRecording.model_validate(row) for row in new]
        return schemas.Upload(added=added, already_stored=len(recordings) - len(new), notes=notes)

    def remember_rotation(self, given: RotationOptions) -> None:
        """Call it after `add`, which takes the write lock."""
        self.owner.speed = given.speed or self.owner.speed
        self.owner.orders = given.all_orders or self.owner.orders

    def add_latest(
        self, recordings: Sequence[Recording] | Mapping[str, Recording], most: int, of_each_label: int = 0
    ) -> None:
        """Store these, and let go of all but the `most` that were recorded last, and the last few of each label.

        They may be given by their digests, where those are known.
        """
        by_digest = recordings if isinstance(recordings, Mapping) else {each.digest: each for each in recordings}
        now = datetime.now(UTC)
        distinct = sorted(by_digest.items(), key=lambda pair: pair[1].recorded_at or now)
        surplus = _surplus([recording.label for _, recording in distinct], most, of_each_label)
        new = dict(each for place, each in enumerate(distinct) if place not in surplus)  # the rest need no writing
        if not new:
            return
        self._put_and_lock(new)
        self.session.flush()
        connection, own = self.session.connection(), {"own": self.owner.id, "kept_for": self.purpose}
        rows = {digest: self._columns(digest, recording) for digest, recording in new.items()}
        for some in batches(new):  # a repeat takes the place of the earlier one, whose rate or speed may be a slip
            for digest, recorded_at in connection.execute(_DELETE_REPEATS, own | {"digests": some}):
                rows[digest]["recorded_at"] = max(rows[digest]["recorded_at"], recorded_at)
        connection.execute(_INSERT, list(rows.values()))
        held = connection.execute(_LABELS, own).all()
        for place in _surplus([label for _, label in held], most, of_each_label):
            sweep_afterwards(self.site, self.session, connection.scalars(_DELETE, {"number": held[place].id}).all())

    def remove(self, recording_id: int) -> schemas.StoredRecording:
        missing = f"There is no recording {recording_id} here. List the recordings to see their ids."
        lock_for_writing(self.session)
        row = find_one(self.session, self.query.filter_by(id=recording_id), missing)
        delete_recordings(self.site, self.session, [row])
        return schemas.StoredRecording.model_validate(row)

    def _put_and_lock(self, recordings: dict[str, Recording]) -> None:
        """Store the samples, and take the write lock."""
        sweep_afterwards(self.site, self.session, recordings)  # in case the transaction fails
        for digest, recording in recordings.items():
            # Before the lock, so that a long upload holds no one up. It also replaces a damaged file.
            self._put(digest, recording)
        for digest, recording in recordings.items():
            lock_for_writing(self.session)
            if digest not in self.site.recordings:  # a sweep took it in between
                self._put(digest, recording)
        check_not_deleted(self.session, self.owner)

    def _columns(self, digest: str, recording: Recording) -> dict[str, Any]:
        return {
            "owner": self.owner.id,
            "purpose": self.purpose,
            "digest": digest,
            "name": recording.name,
            "label": recording.label,
            "channels": list(recording.channels),
            "units": recording.units,
            "speed": recording.speed,
            "orders": recording.orders,
            "notes": notes_on(recording),
            "rate": recording.rate,
            "samples": len(recording),
            "recorded_at": recording.recorded_at or datetime.now(UTC),
        }

    def _put(self, digest: str, recording: Recording) -> None:
        self.site.recordings.put(digest, np.ascontiguousarray(recording.samples, STORED_AS).data)


def load_recording(site: Site, row: RecordingRow, owner: RotationColumns | None) -> Recording:
    """With its owner's speed and orders where it states none, unless it is the source's, from another machine."""
    samples = np.frombuffer(site.samples_of(row), STORED_AS).reshape(row.samples, -1)
    recording = Recording(
        samples,
        row.rate,
        label=row.label,
        channels=row.channels,
        name=row.name,
        units=row.units,
        speed=row.speed,
        orders=row.orders,
        recorded_at=row.recorded_at,
    )
    return recording.with_usual(owner.speed, owner.orders) if owner and row.purpose != "source" else recording


def with_usual(
    recordings: Sequence[Recording], speed: Speed | None, orders: Mapping[str, float], notes: list[str]
) -> list[Recording]:
    """Recordings that have just arrived, as they will be used."""
    used = map_all(lambda recording: recording.with_usual(speed, orders), recordings)
    if speed and (names := [recording.name for recording in used if recording.speed is None]):
        notes.append(f'Used without a speed, for lack of the channel "{speed}": {listed(names)}.')
    return used


def delete_recordings(site: Site, session: Session, rows: Sequence[RecordingRow]) -> None:
    for row in rows:
        session.delete(row)
    session.flush()
    sweep_afterwards(site, session, [row.digest for row in rows])


def delete_owner(site: Site, session: Session, owner: Columns) -> None:
    """Delete a dataset or an asset with its recordings, whatever they were kept for."""
    session.delete(owner)
    delete_recordings(site, session, session.scalars(select(RecordingRow).filter_by(owner=owner.id)).all())


def _surplus(labels: Sequence[str | None], most: int, of_each_label: int) -> set[int]:
    """The places, in order of time, that are neither among the last `most` nor among the last few of their label."""
    later, places = Counter[str | None](), set()
    for place in reversed(range(len(labels))):
        if place < len(labels) - most and later[labels[place]] >= of_each_label:
            places.add(place)
        later[labels[place]] += 1
    return places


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
    row.speed, row.orders = recording.speed or row.speed, recording.orders or row.orders  # which corrects a slip
