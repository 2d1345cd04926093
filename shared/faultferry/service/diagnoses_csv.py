"""Diagnoses as CSV, the same from a command and from a site."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from faultferry import files
from faultferry.models.results import Diagnosis
from faultferry.service.target_schemas import StoredDiagnosis
from faultferry.service.trend_schemas import INDICATORS, unit_of

COLUMNS = ("recording", "label", "confidence", "unfamiliar", "state", "problems")
STORED_COLUMNS = (*COLUMNS, "recorded_at", "model", "id")
LAST_COLUMNS = ("severity", "evidence")  # after all the others, which programs may know by their places


def write_csv(path: Path, diagnoses: Iterable[Diagnosis]) -> None:
    files.write_csv(path, [COLUMNS + LAST_COLUMNS, *(_cells(d) + _last_cells(d) for d in diagnoses)])


def stored_rows(diagnoses: Iterable[StoredDiagnosis]) -> Iterator[tuple[object, ...]]:
    """Each channel's indicators come last, in a column for each unit that they came in."""
    rows = [
        ((*_cells(d), d.recorded_at.isoformat(), d.model, d.id, *_last_cells(d)), _indicators(d)) for d in diagnoses
    ]
    titles = dict.fromkeys(title for _, indicators in rows for title in indicators)
    yield (*STORED_COLUMNS, *LAST_COLUMNS, *titles)
    for cells, indicators in rows:
        yield (*cells, *map(indicators.get, titles))


def _indicators(d: StoredDiagnosis) -> dict[str, float]:
    return {
        f"{each.channel} {name}" + (f" [{unit}]" if (unit := unit_of(name, each.unit)) else ""): value
        for each in d.indicators
        for name in INDICATORS
        if (value := getattr(each, name)) is not None
    }


def _cells(d: Diagnosis) -> tuple[object, ...]:
    return d.recording, d.label, round(d.confidence, 4), d.unfamiliar, d.state, " ".join(d.problems)


def _last_cells(d: Diagnosis) -> tuple[object, ...]:
    return d.severity and round(d.severity, 4), " | ".join(each.description for each in d.evidence)
