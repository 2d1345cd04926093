"""Shorthand for migrations."""

from typing import Any

import sqlalchemy as sa
from alembic import op


def required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def unique(table: str, *columns: str) -> sa.UniqueConstraint:
    return sa.UniqueConstraint(*columns, name=f"uq_{table}_{columns[0]}")


def reference(table: str, column: str, other: str) -> sa.Column[int]:
    return sa.Column(column, sa.Integer, sa.ForeignKey(f"{other}.id", name=f"fk_{table}_{column}"), nullable=False)


def owned_by(table: str, column: str, other: str) -> sa.Column[int]:
    """A reference whose row is deleted with the one that it refers to."""
    key = sa.ForeignKey(f"{other}.id", name=f"fk_{table}_{column}", ondelete="CASCADE")
    return sa.Column(column, sa.Integer, key, nullable=False)


def add_rotation(table: str) -> None:
    op.add_column(table, sa.Column("speed", sa.JSON))
    op.add_column(table, sa.Column("orders", sa.JSON, nullable=False, server_default="{}"))


def create_table(name: str, *parts: sa.schema.SchemaItem, **options: Any) -> None:
    common = required("id", sa.Integer), required("created_at", sa.DateTime(timezone=True))
    op.create_table(name, *common, *parts, sa.PrimaryKeyConstraint("id", name=f"pk_{name}"), **options)
