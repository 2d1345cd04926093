"""Indicators, trends, spectra and the thinning of old diagnoses. The recordings are simulated."""

import csv
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import delete, event, insert, select, update

import faultferry as ff
from faultferry.errors import SiteError
from faultferry.recordings.reading import find_files
from faultferry.service.target_schemas import AssetChanges, Period
from faultferry.service.trend_schemas import MOST_POINTS
from faultferry.site.settings import Places
from faultferry.site.store.database import migrate
from faultferry.site.store.recordings import RecordingStore
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry.site.store.unit_of_work import UnitOfWork
from faultferry_target.assets.models import activate_asset_model
from faultferry_target.assets.rules import change_asset, delete_asset, find_asset
from faultferry_target.cli import app
from faultferry_target.diagnoses import history
from faultferry_target.diagnoses.rules import diagnose_recording
from faultferry_target.tables import (
    AssetModelRow,
    AssetRow,
    DetailRow,
    DiagnosisRequestRow,
    DiagnosisRow,
    PulledRow,
    SourceRow,
)
from faultferry_target.trend import axes, charts, retention
from faultferry_target.trend.rules import trend_of
from faultferry_target.trend.spectra import compare_spectra
from support import READING, changed, run
from support.bearings import OWNERS, Rig
from support.browser import Browser
from support.states import SITES, migrations_of

START = datetime(2025, 1, 1, tzinfo=UTC)
BPFO = 3.585 * 1800 / 60


def day(number):
    return START + timedelta(number)


def recorded(days, state="healthy", rig=OWNERS, gain=1, unit=None, **options):
    made = rig.run(state, round(1000 * days) + 50, **options)
    known = {"speed": made.speed, "orders": made.orders, "units": {"acceleration": unit} if unit else {}}
    return changed(made, gain * made.samples, rate=made.rate, recorded_at=day(days), **known)


@pytest.fixture(scope="module")
def bearings():
    return ff.train([recorded(n, state, unit="g") for n, state in enumerate(["healthy", "outer race"] * 3)]).to_file()


class Plant:
    """A site in this process, with an asset that has two models. The second counts as adapted."""

    def __init__(self, site, file):
        self.site, self.stored = site, {"digest": file.digest, "manifest_json": file.manifest_json}
        migrate(site.engine, migrations_of("target"))
        with site.writing() as session:
            site.store_model(file)
            source = SourceRow(name="maker", url="", token="", public_key="")
            session.add(PulledRow(source=source, name="rig", version=1, size=1, **self.stored))
        self.create()

    def create(self):
        with self.site.writing() as session:
            pulled = session.scalar(select(PulledRow))
            asset = AssetRow(name="pump", source=pulled.source, model="rig", active_model=1)
            for number, trusted in {1: None, 2: True}.items():
                session.add(AssetModelRow(asset=asset, pulled=pulled, number=number, trusted=trusted, **self.stored))

    def do(self, rule, *given):
        with self.site.sessions.begin() as session:
            return rule(UnitOfWork(self.site, session, "someone"), "pump", *given)

    def execute(self, statement, *values):
        with self.site.writing() as session:
            session.connection().execute(statement, *values)

    def upload(self, *recordings):
        with self.site.sessions.begin() as session:
            store = RecordingStore(self.site, session, find_asset(session, "pump"))
            return [each.id for each in store.add(recordings, []).added]

    def diagnose(self, recording, key=None):
        return diagnose_recording(self.site, "pump", recording, key).ids[0]

    def copy(self, number, changes):
        with self.site.writing() as session:
            row, details = (
                dict(session.execute(select(table.__table__).filter_by(id=number)).mappings().one())
                for table in (DiagnosisRow, DetailRow)
            )
            rows = [{name: row[name] for name in row.keys() - {"id"}} | each for each in changes]
            inserting = insert(DiagnosisRow).returning(DiagnosisRow.id, DiagnosisRow.recorded_at)
            new = [details | each._asdict() for each in session.connection().execute(inserting, rows)]
            if rows[0]["channels"]:
                session.connection().execute(insert(DetailRow), new)

    def diagnosis(self, number):
        return self.do(lambda work, name: history.get_diagnosis(work.session, name, number))

    def trend(self, **period):
        return self.do(lambda work, name: trend_of(work.session, name, Period(**period)))

    def spectrum(self, number):
        return self.do(lambda work, name: compare_spectra(self.site, work.session, name, number))

    def whole(self):
        with self.site.sessions() as session:
            return set(session.scalars(select(DetailRow.id)))


@pytest.fixture
def plant(request, tmp_path, bearings):
    url = request.getfixturevalue("postgres").new_database() if request.config.getoption("--cluster") else None
    yield Plant(site := Site(SITES["target"], tmp_path, Places(database_url=url)), bearings)
    site.engine.dispose()


EARLIER_RELEASE = dict.fromkeys(("channels", "channels_hash", "indicators"))


def series_of(trend, indicator):
    return [each for each in trend.series if each.indicator == indicator]


def test_each_signal_has_indicators_in_its_own_unit_or_else_the_models(plant):
    made = recorded(0, wander=0.02)
    samples = np.c_[made.samples, np.full(len(made), 40)]
    unnamed = ff.Recording(made.samples[:, 0], made.rate)
    wide = changed(made, samples, channels=["acceleration", "tacho", "oil"], speed="tacho", units={"oil": "°C"})
    metric = changed(unnamed, 9.80665 * unnamed.samples, units={"ch1": "m/s2"})
    (plain,), (shaking, oil), (converted,) = (
        plant.diagnosis(plant.diagnose(each)).indicators for each in (unnamed, wide, metric)
    )
    assert (plain.channel, plain.unit, plain.rms) == ("acceleration", "g", pytest.approx(unnamed.samples.std(), 1e-5))
    assert shaking == plain
    assert (oil.channel, oil.mean, oil.kurtosis, oil.velocity_rms) == ("oil", 40, None, None)
    assert (converted.unit, converted.velocity_rms) == ("m/s2", pytest.approx(plain.velocity_rms, 1e-4))
    (rms, oils), (kurtosis,) = series_of(plant.trend(), "rms"), series_of(plant.trend(), "kurtosis")
    assert (rms.unit, rms.high, oils.high) == ("m/s2", pytest.approx([converted.rms] * 3, 1e-4), [None, 0, None])
    assert kurtosis.high == pytest.approx([plain.kurtosis] * 3, 1e-4)


def test_one_short_fault_among_thousands_is_not_averaged_away(plant):
    sound, fault = plant.diagnose(recorded(0)), plant.diagnose(recorded(10.003, "outer race"))
    plant.copy(sound, [{"recorded_at": day(n / 100)} for n in range(1, 3000)])
    trend, found = plant.trend(), plant.diagnosis(fault)
    assert len(trend.points) <= MOST_POINTS
    assert sum(point.diagnoses for point in trend.points) == trend.diagnoses == 3001
    assert (trend.first, trend.last) == (day(0), day(29.99))
    ((place, worst),) = [(n, point) for n, point in enumerate(trend.points) if point.not_healthy]
    assert (worst.diagnosis, worst.recorded_at, worst.state) == (fault, found.recorded_at, found.state)
    assert worst.severity == pytest.approx(found.severity, 1e-5)
    assert worst.lowest_severity < 1 < worst.severity
    (kurtosis,) = series_of(trend, "kurtosis")
    assert kurtosis.high[place] == found.indicators[0].kurtosis > kurtosis.low[place]
    panel = charts.trend_panels(trend, "acceleration")[0]
    assert f"{panel.crosses[0]},{panel.y.place(worst.severity)}" in panel.line
    assert [point.recorded_at for point in plant.trend(since=day(1), until=day(1.02)).points] == [day(1), day(1.01)]


def test_earlier_releases_diagnoses_chart_what_they_have_and_a_standstill_is_left_out(plant):
    new = plant.diagnose(recorded(3))
    old = [{"severity": None, "healthy": False}, {"severity": 0.5}, {"severity": 0, "stopped": True}]
    for number, each in enumerate(old):
        plant.copy(new, [EARLIER_RELEASE | each | {"recorded_at": day(number), "samples_hash": "gone"}])
    trend = plant.trend()
    assert [(each.severity, each.not_healthy) for each in trend.points[:2]] == [(None, 1), (0.5, 0)]
    assert (trend.diagnoses, trend.stopped, series_of(trend, "rms")[0].high[:2]) == (3, 1, [None, None])
    assert len(charts.trend_panels(plant.trend(until=day(0.5)), None)[0].crosses) == 1
    assert plant.diagnosis(new + 1).indicators == []
    with pytest.raises(SiteError, match="has no spectrum"):
        plant.spectrum(new + 1)


def test_alarms_models_and_replacements_are_marked(plant):
    def marks(**period):
        return [(each.kind, each.at, each.until) for each in plant.trend(**period).marks if each.kind != "model"]

    for days in (1, 2, 3):
        plant.diagnose(recorded(days, "outer race"))
    assert marks(since=day(100)) == [("alarm", day(1), None)]
    for replaced_at in (day(5), day(30), day(20), day(40), day(50), None, day(40)):  # two of them were slips
        plant.do(change_asset, AssetChanges(replaced_at=replaced_at))
    plant.do(change_asset, AssetChanges(tags=["replaced_at"]))
    for number in (2, 2, 1):
        plant.do(activate_asset_model, number)
    alarms = [("alarm", day(1), day(3))] * 2  # undoing a replacement raised it again
    assert marks() == [*alarms, *(("replacement", day(n), None) for n in (5, 20, 40))]
    assert marks(since=day(4), until=day(20)) == [("replacement", day(5), None)]
    assert [each.number for each in plant.trend().marks if each.kind == "model"] == [2, 1]
    assert {rule.label for rule in charts.trend_panels(plant.trend(), None)[0].rules} == {"A", "M", "R"}
    plant.do(delete_asset)
    assert not plant.whole()
    plant.create()
    assert plant.trend().marks == [], "those were another machine's"


def test_impacts_stand_out_from_the_baseline_at_their_order(plant):
    plant.upload(recorded(0, gain=9.80665, unit="m/s2"), recorded(1), recorded(2, "outer race"))
    found = plant.spectrum(plant.diagnose(fault := recorded(9, "outer race", wander=1e-4)))
    assert (found.baseline, len(found.baseline_recordings)) == ("healthy", 2)
    assert found.orders["BPFO"] == pytest.approx(BPFO, 1e-3)
    ((_, _, spectrum, envelope),) = (dict(each).values() for each in found.channels)
    rise = np.subtract(envelope.decibels, envelope.baseline)
    assert rise[np.abs(np.subtract(envelope.hertz, BPFO)).argmin()] > 15 > np.median(rise) + 10
    assert spectrum.hertz[np.argmax(spectrum.decibels)] == pytest.approx(OWNERS.resonance, 0.05)
    area = np.trapezoid(10 ** (np.array(spectrum.decibels) / 10), spectrum.hertz)
    assert area == pytest.approx(fault.samples[:, 0].var(), 0.1)
    assert len(spectrum.hertz) + len(envelope.hertz) < 500, "it must stay coarse"
    sound = plant.spectrum(plant.diagnose(recorded(10))).channels[0].spectrum
    assert np.median(np.subtract(sound.decibels, sound.baseline)) == pytest.approx(0, abs=1)


def test_the_baseline_is_of_the_same_part_and_the_nearest_speed(plant):
    old, new = plant.diagnose(recorded(5)), plant.diagnose(recorded(25))
    assert (plant.spectrum(new).baseline, plant.spectrum(new).channels[0].spectrum.baseline) == ("none", None)
    old_parts = plant.upload(recorded(0))
    plant.do(change_asset, AssetChanges(replaced_at=day(10)))
    assert plant.spectrum(new).baseline == "none"
    near, far = plant.upload(recorded(11, rig=Rig(6000, 1500, 1000), wander=0.01), recorded(12, rig=Rig(rpm=900)))
    found = plant.spectrum(new)
    assert (found.baseline_recordings, plant.spectrum(old).baseline_recordings) == ([near], old_parts)
    assert re.search("at 1.0. rpm. This one ran at 1800 rpm", found.description.replace("149", "150"))
    levels, envelope = found.channels[0].spectrum.baseline, found.channels[0].envelope.baseline
    assert (levels[0] is None, levels[-1], envelope) == (False, None, None), "its rate is lower"
    plant.site.recordings.put(recorded(11, rig=Rig(6000, 1500, 1000), wander=0.01).digest, b"damaged")
    assert plant.spectrum(new).baseline_recordings == [far]


def test_without_healthy_recordings_it_is_compared_with_what_it_was_adapted_on(plant):
    plant.upload(recorded(0).with_label(None))
    plant.execute(update(AssetModelRow).values(created_at=datetime.now(UTC)))
    plant.upload(recorded(1).with_label(None))
    assert plant.spectrum(plant.diagnose(recorded(2))).baseline == "none"
    plant.do(activate_asset_model, 2)
    found = plant.spectrum(plant.diagnose(recorded(3)))
    assert (found.baseline, len(found.baseline_recordings)) == ("unlabelled", 1)
    assert "may hold faults" in found.description


def test_old_diagnoses_are_thinned_but_keep_their_trend(plant):
    ids = [plant.diagnose(recorded(n, "outer race" if 2 <= n <= 4 else "healthy")) for n in (0, 1, 2, 3, 4, 20)]
    plant.execute(update(DiagnosisRow).filter_by(id=ids[1]).values(feedback="confirmed"))
    windows = [each.model_dump() for each in plant.diagnosis(ids[0]).timeline]
    plant.copy(ids[0], [EARLIER_RELEASE | {"timeline": windows}])
    retention.thin_old_diagnoses(plant.site)
    assert plant.whole() == set(ids), "their age counts from the latest of them, and not from today"
    latest = plant.diagnose(recorded(45))
    trend, before, earlier = plant.trend(), plant.diagnosis(ids[3]), plant.diagnosis(ids[-1] + 1)
    spectrum = plant.spectrum(ids[3])
    retention.thin_old_diagnoses(plant.site)
    assert plant.whole() == {ids[1], ids[2], ids[4], ids[5], latest}
    after = plant.diagnosis(ids[3])
    assert (plant.trend(), plant.diagnosis(earlier.id)) == (trend, earlier)
    assert after.model_dump(exclude={"timeline"}) == before.model_dump(exclude={"timeline"})
    assert [(each.start, each.end, each.label) for each in after.timeline] == [
        (0, before.timeline[-1].end, "outer race")
    ]
    assert len(before.timeline) > 1
    assert plant.spectrum(ids[3]) == spectrum, "its samples are still kept"
    plant.execute(delete(RecordingRow))
    with pytest.raises(SiteError, match="30 days"):
        plant.spectrum(ids[3])


def test_thinning_works_in_batches_forgets_old_keys_and_then_rests(plant, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    plant.copy(plant.diagnose(recorded(0), "old"), [{}] * 24)
    plant.execute(update(DiagnosisRequestRow).values(created_at=datetime.now(UTC) - timedelta(31)))
    plant.diagnose(recorded(99), "new")
    for left in (6, 1, 1):
        retention.thin_old_diagnoses(plant.site)
        assert len(plant.whole()) == left
    with plant.site.sessions() as session:
        assert session.scalars(select(DiagnosisRequestRow.idempotency_key)).all() == ["new"]
    statements = []
    event.listen(plant.site.engine, "before_cursor_execute", lambda *given: statements.append(given[2]))
    retention.thin_old_diagnoses(plant.site)
    assert len(statements) == 1


@pytest.mark.parametrize("seconds", [0, 50, 4000, 10**5, 10**6, 10**7, 10**8, 10**9])
def test_any_period_has_a_few_ticks(seconds):
    axis = axes.in_time(day(40), day(40) + timedelta(seconds=seconds))
    assert 2 <= len(axis.ticks) <= axes.MOST_TIME_TICKS + 1


def test_the_trend_reaches_rest_csv_the_command_and_the_pages(target, asset, folders, field, name):
    browser, page = Browser(target), f"/assets/{asset}"
    assert "no diagnoses" in run(app, "trend", asset, "--home", target.home).stdout
    samples, channels = np.c_[field[0].samples, field[0].samples[:, 0]], [*field[0].channels, "=<b>"]
    first = target.client.diagnose_recording(asset, changed(field[0], samples, channels=channels, recorded_at=day(0)))
    target.client.change_asset(asset, replaced_at=day(1))
    target.client.diagnose(asset, find_files(folders / "field" / "jam")[:1], READING)
    stored, trend = target.client.diagnoses(asset), target.client.trend(asset)
    assert [each.recorded_at for each in trend.points] == [each.recorded_at for each in stored]
    assert [each.diagnosis for each in target.client.trend(asset, until=day(1)).points] == first.ids
    rows = list(csv.DictReader(target.http.get(f"/v1{page}/diagnoses?format=csv").text.splitlines()))
    assert list(rows[0]).index("evidence") == 10
    assert [row["'=<b> rms"] for row in rows] == [str(stored[0].indicators[-1].rms), ""]
    shown = run(app, "trend", asset, "--home", target.home).stdout
    assert all(text in shown for text in ("severity (limit 1)", "=<b>: Kurtosis", "Part replaced"))

    for query, count in {
        "period=all": "2 diagnoses,",
        "period=week": "1 diagnosis,",
        "since=&until=2025-02-01": "1 diagnosis,",
    }.items():
        assert count in browser.text_of(f"{page}?{query}")
    assert "No diagnoses of a running machine" in browser.text_of(f"{page}?until=2020-01-01")
    refused = browser.get(f"{page}?since=yesterday")
    assert (refused.status_code, "since" in refused.text) == (422, True)
    token = target.client.create_token(name, "read-only").token
    for path in (f"{page}?period=all&channel==<b>", f"{page}/diagnoses/{first.ids[0]}?channel==<b>"):
        html = Browser(target, token).get(path).raise_for_status().text
        assert ("of =&lt;b&gt;" in html, "=<b>" in html, "Kurtosis" in html) == (True, False, True)
    assert [each.channel for each in target.client.spectrum(asset, first.ids[0]).channels] == channels
