"""Notifiers, their deliveries, and the address that messages link to."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from faultferry.service.message_schemas import DeliveryState
from faultferry.site.store.tables import UtcTime
from faultferry_target.tables import Base


class NotifierRow(Base):
    __tablename__ = "notifiers"
    __table_args__ = ({"sqlite_autoincrement": True},)  # or a new one would queue behind a removed one's workflows

    name: Mapped[str] = mapped_column(unique=True)
    url: Mapped[str]  # it and the secret have to be used, and so cannot be hashed
    secret: Mapped[str | None]  # only a webhook has one
    tags: Mapped[list[str]] = mapped_column(JSON)


class DeliveryRow(Base):
    """It goes with its notifier or its asset, and its workflow then finds nothing to send."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "notifier_id", "state", "asset_id"),)

    key: Mapped[str] = mapped_column(unique=True)  # the id that users, the receiver and DBOS know it by
    notifier_id: Mapped[int] = mapped_column(ForeignKey("notifiers.id", ondelete="CASCADE"))
    asset_id: Mapped[int | None] = mapped_column(ForeignKey("assets.id", ondelete="CASCADE"), index=True)
    message: Mapped[dict[str, Any]] = mapped_column(JSON)
    state: Mapped[DeliveryState] = mapped_column(String, default="waiting")
    attempts: Mapped[int] = mapped_column(default=0)
    attempted_at: Mapped[datetime | None] = mapped_column(UtcTime, index=True)
    error: Mapped[str | None]
    notifier: Mapped[NotifierRow] = relationship()


class PublicUrlRow(Base):
    """One row, since workers are not given the settings of the process that serves the console."""

    __tablename__ = "public_url"

    url: Mapped[str]
