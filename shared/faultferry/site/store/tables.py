"""The tables that both sites have. Each site adds its own."""

from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal

from sqlalchemy import JSON, DateTime, Dialect, Index, MetaData, String, TypeDecorator, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedColumn, mapped_column

from faultferry.models.manifest import Manifest
from faultferry.recordings.rotation import Speed
from faultferry.service.schemas import JobState, Role
from faultferry.site.logs import request_id

# Named constraints are what lets a later migration alter them on SQLite.
NAMING = {
    "pk": "pk_%(table_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "uq": "uq_%(table_name)s_%(column_0_name)s",
    "ix": "ix_%(table_name)s_%(column_0_name)s",
}
FILE_FOLDER = "file_folder"
Purpose = Literal[
    "learning",  # to train or adapt on
    "source",  # for a non-private method
    "diagnosed",  # it was not healthy, so new models are checked on it
    "recent",  # it was called healthy, which an operator may yet correct
    "example",  # of a fault that was named at this site
]


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets the time zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


def names_a_file_in(folder: Literal["recordings", "models"], **options: Any) -> MappedColumn[Any]:
    """Declares a column of file names. A file that no such column names is swept away, and is not backed up."""
    return mapped_column(info={FILE_FOLDER: folder}, **options)


class Columns:
    """What every table has."""

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(UtcTime, default=lambda: datetime.now(UTC))


class RotationColumns(Columns):
    """What a recording states, or what a dataset or an asset remembers for those that state none."""

    speed: Mapped[Speed | None] = mapped_column(JSON(none_as_null=True))
    orders: Mapped[dict[str, float]] = mapped_column(JSON, default=dict)


class ModelColumns(Columns):
    """Of a row that stands for a stored model file."""

    digest: Mapped[str] = names_a_file_in("models")
    manifest_json: Mapped[str] = mapped_column("manifest")

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.model_validate_json(self.manifest_json)


class Base(Columns, DeclarativeBase):
    metadata = MetaData(naming_convention=NAMING)


class IdentityRow(Base):
    """The one row that says whose database this is."""

    __tablename__ = "identity"

    kind: Mapped[str]
    key: Mapped[str]
    marked: Mapped[bool] = mapped_column(default=False)  # the storage and the secrets folder hold the key too


class WorkerRow(Base):
    """A worker's lease. One that has lost it can never again change a job."""

    __tablename__ = "workers"

    key: Mapped[str] = mapped_column(unique=True)  # DBOS knows it as the executor id
    renewed: Mapped[float]  # in seconds, by the database's clock, since the machines' may differ


class TokenRow(Base):
    __tablename__ = "tokens"

    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role] = mapped_column(String)
    hash: Mapped[str] = mapped_column(unique=True)
    models: Mapped[list[str]] = mapped_column(JSON)  # the names that a partner may pull
    expires_at: Mapped[datetime | None] = mapped_column(UtcTime)


class JobRow(Base):
    __tablename__ = "jobs"

    key: Mapped[str] = mapped_column(unique=True)  # the id that users and DBOS know it by
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    batch: Mapped[str | None] = mapped_column(index=True)  # shared by the jobs that one request made
    actor: Mapped[str]
    subject: Mapped[str]
    request: Mapped[dict[str, Any]] = mapped_column(JSON)
    state: Mapped[JobState] = mapped_column(String, default="queued", index=True)
    request_id: Mapped[str | None] = mapped_column(default=lambda: request_id.get())
    worker: Mapped[str | None]
    crashes: Mapped[int] = mapped_column(default=0)  # times that its worker alone died
    losses: Mapped[int] = mapped_column(default=0)  # times that its worker was lost with its site or machine
    started_at: Mapped[datetime | None] = mapped_column(UtcTime)
    seconds: Mapped[float | None]  # that it ran for, once it has succeeded or failed
    progress: Mapped[float] = mapped_column(default=0)
    result: Mapped[int | None]
    error: Mapped[str | None]


class RecordingRow(RotationColumns, Base):
    __tablename__ = "recordings"
    __table_args__ = (
        UniqueConstraint("owner", "purpose", "digest"),
        Index("ix_recordings_owner", "owner", "purpose", "recorded_at"),
        {"sqlite_autoincrement": True},
    )

    owner: Mapped[int]  # the id of a dataset at a source site, and of an asset at a target site
    purpose: Mapped[Purpose] = mapped_column(String)
    digest: Mapped[str] = names_a_file_in("recordings", index=True)  # of the samples
    name: Mapped[str]
    label: Mapped[str | None]
    channels: Mapped[list[str]] = mapped_column(JSON)
    units: Mapped[dict[str, str]] = mapped_column(JSON)
    rate: Mapped[float]
    samples: Mapped[int]
    notes: Mapped[list[str]] = mapped_column(JSON, default=list)  # on how its file was read
    recorded_at: Mapped[datetime] = mapped_column(UtcTime)


class AuditRow(Base):
    __tablename__ = "audit"

    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]
    detail: Mapped[str]
    non_private: Mapped[bool]
