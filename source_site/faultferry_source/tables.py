"""The source site's own tables."""

from sqlalchemy import ForeignKey, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from faultferry.service.tables import NAMING, Columns


class Base(Columns, DeclarativeBase):
    metadata = MetaData(naming_convention=NAMING)


class DatasetRow(Base):
    __tablename__ = "datasets"

    name: Mapped[str] = mapped_column(unique=True)


class VersionRow(Base):
    __tablename__ = "model_versions"
    __table_args__ = (UniqueConstraint("name", "version"),)

    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"))
    name: Mapped[str]
    version: Mapped[int]
    digest: Mapped[str]
    manifest: Mapped[str]
    published: Mapped[bool] = mapped_column(default=False)
