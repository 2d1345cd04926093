"""The site's identity, workers, tokens, jobs, recordings and the audit log."""

import sqlalchemy as sa
from alembic import op

from faultferry.site.store.migrations.columns import create_table, required, unique

revision = "shared_1"
down_revision = None


def upgrade() -> None:
    create_table("identity", required("kind", sa.String), required("key", sa.String), required("marked", sa.Boolean))
    create_table("workers", required("key", sa.String), required("renewed", sa.Double), unique("workers", "key"))
    create_table(
        "tokens",
        required("name", sa.String),
        required("role", sa.String),
        required("hash", sa.String),
        required("models", sa.JSON),
        sa.Column("expires_at", sa.DateTime(timezone=True)),
        unique("tokens", "name"),
        unique("tokens", "hash"),
    )
    create_table(
        "jobs",
        required("key", sa.String),
        sa.Column("idempotency_key", sa.String),
        sa.Column("batch", sa.String),
        required("actor", sa.String),
        required("subject", sa.String),
        required("request", sa.JSON),
        required("state", sa.String),
        sa.Column("request_id", sa.String),
        sa.Column("worker", sa.String),
        required("crashes", sa.Integer),
        required("losses", sa.Integer),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("seconds", sa.Double),
        required("progress", sa.Double),
        sa.Column("result", sa.Integer),
        sa.Column("error", sa.String),
        unique("jobs", "key"),
        unique("jobs", "idempotency_key"),
    )
    op.create_index("ix_jobs_batch", "jobs", ["batch"])
    op.create_index("ix_jobs_state", "jobs", ["state"])
    create_table(
        "recordings",
        required("owner", sa.Integer),
        required("purpose", sa.String),
        required("digest", sa.String),
        required("name", sa.String),
        sa.Column("label", sa.String),
        required("channels", sa.JSON),
        required("units", sa.JSON),
        required("rate", sa.Double),
        required("samples", sa.Integer),
        required("recorded_at", sa.DateTime(timezone=True)),
        unique("recordings", "owner", "purpose", "digest"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_recordings_digest", "recordings", ["digest"])
    op.create_index("ix_recordings_owner", "recordings", ["owner", "purpose", "recorded_at"])
    create_table(
        "audit",
        *(required(name, sa.String) for name in ("actor", "action", "subject", "detail")),
        required("non_private", sa.Boolean),
    )
