"""The target site's own tables."""

from typing import Any

from sqlalchemy import JSON, ForeignKey, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from faultferry.service.tables import NAMING, Columns


class Base(Columns, DeclarativeBase):
    metadata = MetaData(naming_convention=NAMING)


class SourceRow(Base):
    __tablename__ = "sources"

    name: Mapped[str] = mapped_column(unique=True)
    url: Mapped[str]
    token: Mapped[str]  # the source's token for this site, which has to be sent and so cannot be hashed
    public_key: Mapped[str]
    certificate: Mapped[str | None]


class PulledRow(Base):
    __tablename__ = "pulled_models"
    __table_args__ = (UniqueConstraint("source_id", "name", "version"),)

    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id"))
    name: Mapped[str]
    version: Mapped[int]
    digest: Mapped[str]
    size: Mapped[int]
    withdrawn: Mapped[bool] = mapped_column(default=False)
    manifest: Mapped[str]
    source: Mapped[SourceRow] = relationship()


class AssetRow(Base):
    __tablename__ = "assets"
    __table_args__ = ({"sqlite_autoincrement": True},)  # a job or an upload may hold the id of one that was deleted

    name: Mapped[str] = mapped_column(unique=True)
    source_id: Mapped[int] = mapped_column(ForeignKey("sources.id"))
    model: Mapped[str]
    active_model: Mapped[int]
    source: Mapped[SourceRow] = relationship()


class AssetModelRow(Base):
    __tablename__ = "asset_models"
    __table_args__ = (UniqueConstraint("asset_id", "number"),)

    asset_id: Mapped[int] = mapped_column(ForeignKey("assets.id"))
    pulled_id: Mapped[int] = mapped_column(ForeignKey("pulled_models.id"))
    number: Mapped[int]
    digest: Mapped[str]
    manifest: Mapped[str]
    waiting: Mapped[str | None]
    asset: Mapped[AssetRow] = relationship()
    pulled: Mapped[PulledRow] = relationship()


class DiagnosisRow(Base):
    __tablename__ = "diagnoses"

    asset_id: Mapped[int] = mapped_column(ForeignKey("assets.id"))
    model: Mapped[int]
    diagnosis: Mapped[dict[str, Any]] = mapped_column(JSON)
