"""A diagnosed recording's spectra, against those of the asset's baseline."""

import math
from contextlib import suppress
from threading import Lock
from typing import Literal

import numpy as np
from cachetools import LRUCache, cached
from sqlalchemy import select
from sqlalchemy.orm import Session

from faultferry.errors import RecordingError, SiteError
from faultferry.models.manifest import Manifest
from faultferry.recordings.indicators import Values, measure
from faultferry.recordings.layout import RATE_TOLERANCE
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording
from faultferry.recordings.units import conversion
from faultferry.service.target_schemas import StoredDiagnosis
from faultferry.service.trend_schemas import ChannelSpectra, Spectrum, SpectrumComparison
from faultferry.site.store.recordings import RecordingStore, load_recording
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry_target.assets.models import find_asset_model
from faultferry_target.assets.periods import within
from faultferry_target.diagnoses.history import get_diagnosis
from faultferry_target.diagnoses.measuring import (
    Levels,
    Spectra,
    as_decibels,
    as_numbers,
    density_in,
    mean_rpm,
    measure_recording,
    signals_in,
)
from faultferry_target.tables import AssetModelRow, AssetRow, DetailRow
from faultferry_target.trend.marks import replacements
from faultferry_target.trend.retention import WHOLE_DAYS

MOST_RECORDINGS, SAME_SPEED = 5, 0.03
NOT_KEPT = (
    f"Spectra are kept for {WHOLE_DAYS} days before the asset's latest diagnosis, and earlier releases kept none."
)

Kind = Literal["healthy", "unlabelled", "none"]


def compare_spectra(site: Site, session: Session, name: str, diagnosis_id: int) -> SpectrumComparison:
    if not (found := comparison_of(site, session, name, get_diagnosis(session, name, diagnosis_id))):
        raise SiteError(404, f"Diagnosis {diagnosis_id} has no spectrum. {NOT_KEPT} Choose a later one.")
    return found


def comparison_of(site: Site, session: Session, name: str, diagnosis: StoredDiagnosis) -> SpectrumComparison | None:
    model = find_asset_model(session, name, diagnosis.model)
    if not (spectra := _spectra_of(site, session, model, diagnosis)):
        return None
    kind, rows = _baseline_rows(session, site, model, diagnosis)
    baseline = _nearest_in_speed(site, model, rows, spectra.rpm)
    kind, speed = kind if baseline else "none", next(map(mean_rpm, baseline.values()), None)
    channels, edges = [], spectra.edges()
    for channel, unit, *own in spectra.channels:
        densities = _densities([*baseline.values()], model.manifest, channel, unit, spectra)
        spectrum, envelope = map(_spectrum, edges, own, densities)
        channels.append(ChannelSpectra(channel=channel, unit=unit, spectrum=spectrum, envelope=envelope))
    return SpectrumComparison(
        diagnosis=diagnosis.id,
        speed=spectra.rpm,
        orders={part: order * spectra.rpm / 60 for part, order in spectra.orders.items()} if spectra.rpm else {},
        envelope_band=spectra.envelope_band,
        baseline=kind,
        baseline_recordings=list(baseline),
        baseline_speed=speed,
        description=_description(kind, len(baseline), speed, spectra.rpm),
        channels=channels,
    )


def _spectra_of(site: Site, session: Session, model: AssetModelRow, diagnosis: StoredDiagnosis) -> Spectra | None:
    """As stored, or else from the samples, where those are still kept."""
    if stored := session.scalar(select(DetailRow.spectra).filter_by(id=diagnosis.id)):
        return Spectra.model_validate_json(stored)
    if diagnosis.recording_id and (row := session.get(RecordingRow, diagnosis.recording_id)):
        with suppress(RecordingError):
            measured = measure_recording(load_recording(site, row, model.asset), model.manifest)
            return Spectra.model_validate_json(measured.spectra)
    return None


def _baseline_rows(
    session: Session, site: Site, model: AssetModelRow, diagnosis: StoredDiagnosis
) -> tuple[Kind, list[RecordingRow]]:
    """Latest first, and of the part that was in the machine at the time."""
    replaced = replacements(session, model.asset)
    since = max((time for time in replaced if time <= diagnosis.recorded_at), default=None)
    until = min((time for time in replaced if time > diagnosis.recorded_at), default=None)
    own = RecordingStore(site, session, model.asset).query.where(*within(RecordingRow, since, until))
    rows, name = session.scalars(own).all()[::-1], model.manifest.healthy
    if healthy := [row for row in rows if name and row.label and key(row.label) == key(name)]:
        return "healthy", healthy
    was_adapted = model.trusted is not None
    return "unlabelled", [row for row in rows if was_adapted and not row.label and row.created_at < model.created_at]


def _nearest_in_speed(
    site: Site, model: AssetModelRow, rows: list[RecordingRow], rpm: float | None
) -> dict[int, Recording]:
    """By id. Those that are damaged, or that the model cannot read, are passed over."""
    speeds = {row.id: _rpm_of(site, row, model.asset) for row in rows}
    found: dict[int, Recording] = {}
    for row in sorted(rows, key=lambda row: abs((speeds[row.id] or math.inf) - rpm) if rpm else 0):
        if found and not _is_same_speed(speeds[row.id], speeds[next(iter(found))]):
            continue
        with suppress(RecordingError):
            recording = load_recording(site, row, model.asset)
            next(signals_in(recording, model.manifest), None)
            found[row.id] = recording
        if len(found) == MOST_RECORDINGS:
            break
    return found


# A measured speed takes the samples to work out.
@cached(LRUCache(10_000), key=lambda site, row, asset: (site, row.id, row.speed or asset.speed), lock=Lock())
def _rpm_of(site: Site, row: RecordingRow, asset: AssetRow) -> float | None:
    if not isinstance(speed := row.speed or asset.speed, str):
        return speed
    with suppress(RecordingError):
        return mean_rpm(load_recording(site, row, asset))
    return None


def _is_same_speed(one: float | None, other: float | None) -> bool:
    return math.isclose(one or 0, other or 0, rel_tol=SAME_SPEED)


def _densities(
    recordings: list[Recording], manifest: Manifest, channel: str, unit: str | None, like: Spectra
) -> tuple[list[Values], list[Values]]:
    """Each recording's spectrum and envelope spectrum of one channel, in the bands and the unit of `like`."""
    (edges, envelope_edges), spectra, envelopes = like.edges(), [], []
    for recording in recordings:
        for name, own_unit, values in signals_in(recording, manifest):
            change = conversion(own_unit, unit) if own_unit and unit else (1, 0)
            if key(name) != key(channel) or not change:
                continue
            # The envelope of another band would be no comparison.
            holds_band = recording.rate >= like.rate * (1 - RATE_TOLERANCE)
            _, power = measure(values, recording.rate, like.envelope_band if holds_band else (0, 0))
            spectra.append(change[0] ** 2 * density_in(edges, power.lines, power.resolution))
            if holds_band:
                envelopes.append(change[0] ** 2 * density_in(envelope_edges, power.envelope, power.resolution))
    return spectra, envelopes


def _spectrum(edges: Values, own: Levels, baseline: list[Values]) -> Spectrum:
    levels = as_numbers(as_decibels(np.mean(baseline, 0)).round(1)) if baseline else None
    return Spectrum(hertz=as_numbers((edges[1:] + edges[:-1]) / 2), decibels=as_numbers(own.decibels), baseline=levels)


def _description(kind: Kind, count: int, speed: float | None, wanted: float | None) -> str:
    if kind == "none":
        return "There is no baseline to compare it with: the asset has no healthy recordings of this part."
    some = f"{count} {kind} recording{'s' * (count > 1)}{f' at {speed:.0f} rpm' if speed else ''}"
    caution = " that the asset had when it was adapted, which may hold faults" if kind == "unlabelled" else ""
    is_other = speed and wanted and not _is_same_speed(speed, wanted)
    return f"The baseline is {some}{caution}." + (f" This one ran at {wanted:.0f} rpm." if is_other else "")
