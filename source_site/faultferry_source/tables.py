"""The source site's own tables."""

from sqlalchemy import JSON, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from faultferry.site.store.tables import NAMING, Columns, ModelColumns, RotationColumns


class Base(Columns, DeclarativeBase):
    metadata = MetaData(naming_convention=NAMING)


class DatasetRow(RotationColumns, Base):
    __tablename__ = "datasets"
    __table_args__ = ({"sqlite_autoincrement": True},)  # a job or an upload may hold the id of one that was deleted

    name: Mapped[str] = mapped_column(unique=True)


class VersionRow(ModelColumns, Base):
    __tablename__ = "model_versions"
    __table_args__ = (UniqueConstraint("name", "version"),)

    name: Mapped[str]
    version: Mapped[int]
    examination: Mapped[str]
    membership: Mapped[str]
    recordings: Mapped[list[str]] = mapped_column(JSON, deferred=True)  # the digests of those that trained it
    notes: Mapped[list[str]] = mapped_column(JSON, default=list)  # which name files, and so stay with the owner
    published: Mapped[bool] = mapped_column(default=False)
    withdrawn: Mapped[bool] = mapped_column(default=False)
