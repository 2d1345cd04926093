"""Diagnoses as CSV, the same from a command and from a site."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from faultferry import files
from faultferry.models.results import Diagnosis
from faultferry.service.target_schemas import StoredDiagnosis

COLUMNS = ("recording", "label", "confidence", "unfamiliar", "state", "problems")
STORED_COLUMNS = (*COLUMNS, "recorded_at", "model", "id")
LAST_COLUMNS = ("severity", "evidence")  # after all the others, which programs may know by their places


def write_csv(path: Path, diagnoses: Iterable[Diagnosis]) -> None:
    files.write_csv(path, [COLUMNS + LAST_COLUMNS, *(_cells(d) + _last_cells(d) for d in diagnoses)])


def stored_rows(diagnoses: Iterable[StoredDiagnosis]) -> Iterator[tuple[object, ...]]:
    yield STORED_COLUMNS + LAST_COLUMNS
    for d in diagnoses:
        yield (*_cells(d), d.recorded_at.isoformat(), d.model, d.id, *_last_cells(d))


def _cells(d: Diagnosis) -> tuple[object, ...]:
    return d.recording, d.label, round(d.confidence, 4), d.unfamiliar, d.state, " ".join(d.problems)


def _last_cells(d: Diagnosis) -> tuple[object, ...]:
    return d.severity and round(d.severity, 4), " | ".join(each.description for each in d.evidence)
