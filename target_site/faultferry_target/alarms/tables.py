"""Alarms, their histories, and the tags' sensitivities."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, ColumnElement, ForeignKey, Index, Integer, String, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from faultferry.service.alarm_schemas import AlarmKind, AlarmState, EventKind, Sensitivity
from faultferry.site.store.tables import UtcTime
from faultferry_target.tables import AssetRow, Base

ONLY_ACTIVE: dict[str, Any] = dict.fromkeys(("sqlite_where", "postgresql_where"), text("state != 'cleared'"))


class AlarmEventRow(Base):
    __tablename__ = "alarm_events"

    alarm_id: Mapped[int] = mapped_column(ForeignKey("alarms.id", ondelete="CASCADE"), index=True)
    event: Mapped[EventKind] = mapped_column(String)
    actor: Mapped[str | None]
    comment: Mapped[str]


class AlarmRow(Base):
    """One episode. An asset has at most one of each kind that is not cleared."""

    __tablename__ = "alarms"
    __table_args__ = (
        Index("ix_alarms_active", "asset_id", "kind", unique=True, **ONLY_ACTIVE),
        Index(None, "asset_id", "since"),
        {"sqlite_autoincrement": True},  # messages link to it by its id
    )

    asset_id: Mapped[int] = mapped_column(ForeignKey("assets.id", ondelete="CASCADE"))
    kind: Mapped[AlarmKind] = mapped_column(String)
    state: Mapped[AlarmState] = mapped_column(String, default="raised")
    acknowledged: Mapped[bool] = mapped_column(default=False)
    label: Mapped[str | None]
    severity: Mapped[float | None]
    since: Mapped[datetime] = mapped_column(UtcTime)
    reason: Mapped[str]
    evidence: Mapped[list[str]] = mapped_column(JSON, default=list)
    diagnosis: Mapped[int | None] = mapped_column(BigInteger().with_variant(Integer, "sqlite"))
    shelved_until: Mapped[datetime | None] = mapped_column(UtcTime)
    cleared_at: Mapped[datetime | None] = mapped_column(UtcTime)
    announced_severity: Mapped[float | None]  # the highest that people have been told of
    announced_labels: Mapped[list[str | None]] = mapped_column(JSON, default=list)
    asset: Mapped[AssetRow] = relationship()
    events: Mapped[list[AlarmEventRow]] = relationship(order_by=AlarmEventRow.id, passive_deletes=True)


class TagSettingsRow(Base):
    __tablename__ = "tag_settings"

    tag: Mapped[str] = mapped_column(unique=True)
    sensitivity: Mapped[Sensitivity | None] = mapped_column(String)


IS_ACTIVE: ColumnElement[bool] = AlarmRow.state != text("'cleared'")  # as text, so that SQLite uses the partial index
IS_OPEN = IS_ACTIVE | ~AlarmRow.acknowledged
