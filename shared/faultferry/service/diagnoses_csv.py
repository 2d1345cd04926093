"""Diagnoses as CSV, the same from a command and from a site."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from faultferry import files
from faultferry.models.results import Diagnosis
from faultferry.service.target_schemas import StoredDiagnosis

COLUMNS = ("recording", "label", "confidence", "unfamiliar", "state", "problems")
STORED_COLUMNS = (*COLUMNS, "recorded_at", "model", "id")


def write_csv(path: Path, diagnoses: Iterable[Diagnosis]) -> None:
    files.write_csv(path, [COLUMNS, *map(_cells, diagnoses)])


def stored_rows(diagnoses: Iterable[StoredDiagnosis]) -> Iterator[tuple[object, ...]]:
    yield STORED_COLUMNS
    for d in diagnoses:
        yield (*_cells(d), d.recorded_at.isoformat(), d.model, d.id)


def _cells(d: Diagnosis) -> tuple[object, ...]:
    return d.recording, d.label, round(d.confidence, 4), d.unfamiliar, d.state, " ".join(d.problems)
