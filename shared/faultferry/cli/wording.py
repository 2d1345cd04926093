"""Results in words and tables, for people."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import singledispatch

from pydantic import BaseModel

from faultferry.models.inspection import ModelSummary
from faultferry.models.manifest import Manifest
from faultferry.models.results import Diagnosis, Report
from faultferry.service import schemas, source_schemas, target_schemas
from faultferry.service.alarm_schemas import Alarm

_NOT_IN_DIAGNOSIS_ROWS = ("healthy", "recording_id", "created_at", "notes", "true_label", "indicators")


@singledispatch
def in_words(result: object) -> str:
    assert isinstance(result, BaseModel)
    return _pairs(_row(result))


@in_words.register(list)
def _table(results: Sequence[BaseModel]) -> str:
    if not results:
        return "There are none yet."
    rows = [_row(result) for result in results]
    cells = [[key.replace("_", " ").upper() for key in rows[0]], *([_text(v) for v in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)


def held_out_in_words(manifest: Manifest) -> str:
    lines = [f"Warning: {warning}" for warning in manifest.held_out.warnings()]
    if (accuracy := manifest.held_out.accuracy) is not None:
        lines.insert(0, f"Accuracy {'at least ' if manifest.privacy else ''}{accuracy:.0%} on held-out data.")
    return "\n".join(lines)


@in_words.register
def _manifest(manifest: Manifest) -> str:
    facts = {key: value for key, value in manifest if key not in ("held_out", "report")}
    parts = [_pairs(facts), held_out_in_words(manifest), in_words(manifest.report) if manifest.report else ""]
    return "\n".join(filter(None, parts))


@in_words.register
def _model_file(summary: ModelSummary) -> str:
    seals = _pairs({"digest": summary.digest, "signature": summary.signature})
    return "\n\n".join([in_words(summary.manifest), seals, _pairs(summary.tensors)])


@in_words.register
def _report(report: Report) -> str:
    return "\n".join(
        [
            f"{report.outcome.capitalize()}: {report.reason}",
            f"Used {report.windows} windows from {report.recordings} recordings, with {report.anchors} anchors.",
            "Estimated shares: " + ", ".join(f"{label} {share:.0%}" for label, share in report.shares.items()),
            *_if_any("Never seen here", report.unseen),
            f"Distance from the source: {report.distance:.2g}, where over 1 is beyond what it finds familiar.",
            *(f"Caution: {caution}" for caution in report.cautions),
            *([f"Warning: {target_schemas.FAULTY_BASELINE}"] if report.baseline_looks_faulty else []),
            *(f"Not learned from: {problem}" for problem in report.problems),
            *(["Non-private: the source's own recordings were used."] if report.non_private else []),
            f"Verdict: {'trusted' if report.trusted else 'not trusted'}.",
            *(f"  - {reason}" for reason in report.verdict),
            *(f"Advice: {advice}" for advice in report.advice),
            *_if_any("Most worth labelling", report.to_label),
        ]
    )


@in_words.register
def _asset(asset: target_schemas.Asset) -> str:
    settings = asset.model_dump(include={"silent_hours", "sensitivity", "replaced_at", "speed", "orders"})
    return _pairs(_asset_row(asset) | settings)


@in_words.register
def _alarm(alarm: Alarm) -> str:
    events = (
        f"{_text(each.created_at)}  {each.event} by {each.actor or 'the site'}. {each.comment}" for each in alarm.events
    )
    facts = _row(alarm) | {"evidence": " | ".join(alarm.evidence) or None, "diagnosis": alarm.diagnosis}
    return "\n".join([_pairs(facts), "", *map(str.strip, events)])


def _if_any(title: str, items: list[str]) -> list[str]:
    return [f"{title}: {_text(items)}"] if items else []


def _row(result: BaseModel) -> dict[str, object]:
    """The fields that fit on one line."""
    row = {key: value for key, value in result if key not in ("manifest", "timeline", "digest", "to_label")}
    if isinstance(notes := row.get("notes"), list):
        row["notes"] = len(notes)
    match result:
        case target_schemas.Asset():
            row = _asset_row(result)
        case Alarm():
            row = {key: row[key] for key in ("id", "asset", "state", "since", "severity", "reason")}
            row |= {"asset": f"{result.asset}: {result.title}", "severity": _severity(result.severity)}
        case target_schemas.Batch():
            row |= {"progress": f"{result.progress:.0%}", "failures": len(result.failures)}
            row["jobs"] = {state: count for state, count in result.jobs.items() if count}
        case Diagnosis():
            row["confidence"] = f"{result.confidence:.0%}"
            row["label"] = result.state
            row["severity"] = _severity(result.severity)
            row["evidence"] = result.evidence[0].description if result.evidence else None
            del row["unfamiliar"], row["stopped"]
            row["problems"] = " ".join([*result.problems, *result.notes]) or None
            row = {key: value for key, value in row.items() if key not in _NOT_IN_DIAGNOSIS_ROWS}
        case schemas.Job():
            row["progress"] = f"{result.progress:.0%}"
        case source_schemas.ModelVersion():
            accuracy = result.manifest.held_out.accuracy
            row |= {"warnings": len(result.warnings), "held_out": None if accuracy is None else f"{accuracy:.0%}"}
        case target_schemas.AssetModel(report=report) | target_schemas.PoolModel(report=report):
            row["report"] = report and f"{report.outcome}, {'trusted' if report.trusted else 'not trusted'}"
    return row


def _asset_row(asset: target_schemas.Asset) -> dict[str, object]:
    marks = [mark.upper() for mark in ("attention", "silent", "behind", "withdrawn") if getattr(asset, mark)]
    return {
        "name": asset.name,
        "tags": asset.tags,
        "model": f"{asset.model} v{asset.source_version}",
        "recordings": asset.recordings,
        "active": f"{asset.active_model} ({asset.waiting_model} waits)" if asset.waiting_model else asset.active_model,
        "verdict": {None: "not adapted", True: "trusted", False: "not trusted"}[asset.trusted],
        "latest": asset.latest and asset.latest.state,
        "severity": asset.latest and _severity(asset.latest.severity),
        "last_recorded": asset.last_recorded_at,
        "alarms": asset.alarms,
        "marks": marks,
        "reason": asset.reason,
    }


def _severity(severity: float | None) -> str | None:
    return None if severity is None else f"{severity:.2f}"


def _pairs(facts: Mapping[str, object]) -> str:
    width = max(map(len, facts))
    return "\n".join(f"{key:{width}}  {_text(value)}" for key, value in facts.items())


def _text(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:g}"
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M:%S}"
        case dict():
            return _text([f"{key}: {item}" for key, item in value.items()])
        case list() | tuple():
            return ", ".join(map(_text, value)) or "-"
    return "-" if value is None else str(value)
