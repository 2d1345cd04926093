"""The target site's own tables."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, Integer, MetaData, String, UniqueConstraint, literal, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from faultferry.service.alarm_schemas import Sensitivity, Verdict
from faultferry.service.target_schemas import SILENT_HOURS
from faultferry.site.store.tables import NAMING, Columns, ModelColumns, RotationColumns, UtcTime

EVER = literal(datetime(1900, 1, 1, tzinfo=UTC), UtcTime)
ONLY_COUNTED: dict[str, Any] = dict.fromkeys(("sqlite_where", "postgresql_where"), text("suspect IS NOT NULL"))


class Base(Columns, DeclarativeBase):
    metadata = MetaData(naming_convention=NAMING)


class SourceRow(Base):
    __tablename__ = "sources"

    name: Mapped[str] = mapped_column(unique=True)
    url: Mapped[str]
    token: Mapped[str]  # the source's token for this site, which has to be sent and so cannot be hashed
    public_key: Mapped[str]
    certificate: Mapped[str | None]


class PulledRow(ModelColumns, Base):
    __tablename__ = "pulled_models"
    __table_args__ = (UniqueConstraint("source_id", "name", "version"),)

    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id"))
    name: Mapped[str]
    version: Mapped[int]
    size: Mapped[int]
    withdrawn: Mapped[bool] = mapped_column(default=False)
    source: Mapped[SourceRow] = relationship()


class TagRow(Base):
    __tablename__ = "asset_tags"
    __table_args__ = (UniqueConstraint("asset_id", "tag"),)

    asset_id: Mapped[int] = mapped_column(ForeignKey("assets.id"))
    tag: Mapped[str]


class AssetRow(RotationColumns, Base):
    __tablename__ = "assets"
    __table_args__ = ({"sqlite_autoincrement": True},)  # a job or an upload may hold the id of one that was deleted

    name: Mapped[str] = mapped_column(unique=True)
    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id"))
    model: Mapped[str]
    active_model: Mapped[int]
    silent_hours: Mapped[float] = mapped_column(default=SILENT_HOURS)
    replaced_at: Mapped[datetime | None] = mapped_column(UtcTime)
    sensitivity: Mapped[Sensitivity | None] = mapped_column(String)
    heard_at: Mapped[datetime | None] = mapped_column(UtcTime)  # when a new recording last arrived
    source: Mapped[SourceRow] = relationship()
    tags: Mapped[list[TagRow]] = relationship(cascade="all, delete-orphan")


class AssetModelRow(ModelColumns, Base):
    __tablename__ = "asset_models"
    __table_args__ = (UniqueConstraint("asset_id", "number"),)

    asset_id: Mapped[int] = mapped_column(ForeignKey("assets.id"))
    pulled_id: Mapped[int] = mapped_column(ForeignKey("pulled_models.id"))
    number: Mapped[int]
    trusted: Mapped[bool | None]
    waiting: Mapped[str | None]
    pool: Mapped[str | None]
    to_label: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)
    asset: Mapped[AssetRow] = relationship()
    pulled: Mapped[PulledRow] = relationship()


class PoolModelRow(ModelColumns, Base):
    """Belongs to a tag and to no asset, so it outlives the assets that it was adapted on."""

    __tablename__ = "pool_models"
    __table_args__ = (UniqueConstraint("tag", "number"),)

    pulled_id: Mapped[int] = mapped_column(ForeignKey("pulled_models.id"))
    tag: Mapped[str]
    number: Mapped[int]
    trusted: Mapped[bool]
    pulled: Mapped[PulledRow] = relationship()


class BatchRow(Base):
    __tablename__ = "batches"

    key: Mapped[str] = mapped_column(unique=True)  # which its jobs have as their `batch`
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request: Mapped[dict[str, Any]] = mapped_column(JSON)


class DiagnosisRow(Base):
    __tablename__ = "diagnoses"
    __table_args__ = (
        # A trend is read from this index alone, where an asset's entries lie together. Its rows are scattered.
        Index(None, "asset_id", "recorded_at", "id", "healthy", "stopped", "severity", "channels_hash", "indicators"),
        Index("ix_diagnoses_samples", "asset_id", "samples_hash", "recorded_at"),
        # An asset's latest files are found from this index alone.
        Index("ix_diagnoses_counted", "asset_id", "recorded_at", "suspect", "id", **ONLY_COUNTED),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True, sort_order=-1)
    asset_id: Mapped[int] = mapped_column(ForeignKey("assets.id"))
    recorded_at: Mapped[datetime] = mapped_column(UtcTime)
    healthy: Mapped[bool]
    # Set on the one diagnosis that counts for its file. None on its other parts, once replaced, or if it is stopped.
    suspect: Mapped[bool | None]
    model: Mapped[int]
    samples_hash: Mapped[str]  # the `digest` of its recording, where the asset keeps that
    recording: Mapped[str]
    label: Mapped[str]
    confidence: Mapped[float]
    unfamiliar: Mapped[bool]
    stopped: Mapped[bool] = mapped_column(default=False)
    severity: Mapped[float | None]  # None if an earlier release stored it
    evidence: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)
    problems: Mapped[list[str]] = mapped_column(JSON)
    notes: Mapped[list[str]] = mapped_column(JSON, default=list)
    timeline: Mapped[list[dict[str, Any]]] = mapped_column(JSON)  # windows that agree are joined in new ones
    feedback: Mapped[Verdict | None] = mapped_column(String)
    true_label: Mapped[str | None]
    # From diagnoses/measuring.py. None if an earlier release stored it.
    channels: Mapped[list[list[Any]] | None] = mapped_column(JSON(none_as_null=True))  # each one's name and unit
    channels_hash: Mapped[int | None]  # which stands for them in the index, since names may be too long for one
    indicators: Mapped[bytes | None]


class DetailRow(Base):
    """A diagnosis's bulky parts, which go when it is old. SQLite reuses a deleted row's room, not a shrunk one's."""

    __tablename__ = "diagnosis_details"
    __table_args__ = (Index(None, "asset_id", "recorded_at"),)

    id: Mapped[int] = mapped_column(
        BigInteger().with_variant(Integer, "sqlite"),
        ForeignKey("diagnoses.id", ondelete="CASCADE"),
        primary_key=True,
        sort_order=-1,
    )
    asset_id: Mapped[int]
    recorded_at: Mapped[datetime | None] = mapped_column(UtcTime)  # None once it is kept for good
    timeline: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    spectra: Mapped[str]


class DiagnosisRequestRow(Base):
    """Only those that came with an Idempotency-Key."""

    __tablename__ = "diagnosis_requests"
    __table_args__ = (UniqueConstraint("asset_id", "idempotency_key"),)

    asset_id: Mapped[int] = mapped_column(ForeignKey("assets.id"))
    idempotency_key: Mapped[str]
    request_hash: Mapped[str]
    diagnoses: Mapped[list[int]] = mapped_column(JSON)
