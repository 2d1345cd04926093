"""Alarms, sensitivities, feedback and named faults. An asset that needed attention gets an alarm."""

import sqlalchemy as sa
from alembic import op

from faultferry.site.store.migrations.columns import create_table, owned_by, reference, required, unique

revision = "target_5"
down_revision = "target_4"

COUNT_SILENCE_FROM_NOW = "UPDATE assets SET heard_at = CURRENT_TIMESTAMP"
RAISE_ALARMS = """
INSERT INTO alarms (
    created_at, asset_id, kind, state, acknowledged, label, severity, since, reason, evidence, diagnosis,
    announced_severity, announced_labels
)
WITH counted AS (
    SELECT d.id, d.asset_id, d.recorded_at, d.suspect,
        row_number() OVER (PARTITION BY d.asset_id ORDER BY d.recorded_at DESC, d.suspect DESC, d.id DESC) AS place
    FROM diagnoses AS d JOIN assets AS a ON a.id = d.asset_id
    WHERE d.suspect IS NOT NULL AND (a.replaced_at IS NULL OR d.recorded_at >= a.replaced_at)
), latest AS (
    SELECT asset_id, count(*) AS files, count(*) FILTER (WHERE suspect) AS suspects,
        min(place) FILTER (WHERE suspect) AS place, min(recorded_at) FILTER (WHERE suspect) AS since
    FROM counted WHERE place <= 5 GROUP BY asset_id
)
SELECT d.created_at, d.asset_id, 'fault', 'raised', false, CASE WHEN NOT d.unfamiliar THEN d.label END, d.severity,
    latest.since,
    suspects || ' of the latest ' || files || ' recordings are not healthy, most recently '
        || CASE WHEN d.unfamiliar THEN 'an unfamiliar state' ELSE d.label END || '.',
    '[]', d.id, d.severity, '[]'
FROM latest JOIN counted USING (asset_id, place) JOIN diagnoses AS d ON d.id = counted.id
WHERE suspects >= 2
"""
FIRST_EVENTS = """
INSERT INTO alarm_events (created_at, alarm_id, event, comment) SELECT created_at, id, 'raised', reason FROM alarms
"""


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.add_column("assets", sa.Column("sensitivity", sa.String))
    op.add_column("assets", sa.Column("heard_at", time))
    op.add_column("diagnoses", sa.Column("notes", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("diagnoses", sa.Column("feedback", sa.String))
    op.add_column("diagnoses", sa.Column("true_label", sa.String))
    create_table(
        "alarms",
        owned_by("alarms", "asset_id", "assets"),
        *(required(name, sa.String) for name in ("kind", "state", "reason")),
        required("acknowledged", sa.Boolean),
        required("since", time),
        *(required(name, sa.JSON) for name in ("evidence", "announced_labels")),
        sa.Column("label", sa.String),
        sa.Column("diagnosis", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        *(sa.Column(name, sa.Double) for name in ("severity", "announced_severity")),
        *(sa.Column(name, time) for name in ("shelved_until", "cleared_at")),
        sqlite_autoincrement=True,
    )
    active = sa.text("state != 'cleared'")
    op.create_index(
        "ix_alarms_active", "alarms", ["asset_id", "kind"], unique=True, sqlite_where=active, postgresql_where=active
    )
    op.create_index("ix_alarms_asset_id", "alarms", ["asset_id", "since"])
    create_table(
        "alarm_events",
        owned_by("alarm_events", "alarm_id", "alarms"),
        *(required(name, sa.String) for name in ("event", "comment")),
        sa.Column("actor", sa.String),
    )
    op.create_index("ix_alarm_events_alarm_id", "alarm_events", ["alarm_id"])
    create_table(
        "tag_settings", required("tag", sa.String), sa.Column("sensitivity", sa.String), unique("tag_settings", "tag")
    )
    create_table(
        "site_faults",
        reference("site_faults", "source_id", "sources"),
        *(required(name, sa.String) for name in ("model", "name", "asset", "signature")),
        *(required(name, sa.Integer) for name in ("asset_id", "recordings")),
    )
    for statement in (COUNT_SILENCE_FROM_NOW, RAISE_ALARMS, FIRST_EVENTS):
        op.execute(statement)
