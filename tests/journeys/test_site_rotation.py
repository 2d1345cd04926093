"""What the sites keep of speeds and orders, and where they apply them."""

import json

import numpy as np
import pytest
from sqlalchemy import select

from faultferry.errors import SiteError
from faultferry.models.model import Model
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files
from faultferry.recordings.simulator import CHANNELS, RATE
from faultferry.service.target_schemas import AdaptationRequest
from faultferry.site.store.recordings import RecordingStore
from faultferry.site.store.tables import RecordingRow
from faultferry_source.cli import app as source_app
from faultferry_source.versions import task as training
from faultferry_target.adaptation import steps as task_steps
from faultferry_target.adaptation import task
from faultferry_target.adaptation.activation import Review
from faultferry_target.assets.rules import find_asset
from faultferry_target.cli import app
from faultferry_target.diagnoses import rules as diagnosis
from support import READING, changed, run
from support.bearings import BEARING, ITS_ORDERS
from support.browser import Browser, errors_in
from support.states import reporting, state_of
from support.tables import write_table

NUT = {"nut": 4.5}


class Reached(Exception):
    """Ends a job where the method would start, with what it would be given."""


def known(recordings):
    return [(each.speed, each.orders) for each in recordings]


def given_to(module, function, monkeypatch, job):
    def stop(*arguments, **_):
        raise Reached(next(each for each in arguments if isinstance(each, list)))

    with monkeypatch.context() as patch:
        patch.setattr(module, function, stop)
        with pytest.raises(Reached) as reached:
            job()
    return reached.value.args[0]


@pytest.fixture
def files(tmp_path, field):
    """Each has a speed channel that looks like a counter."""
    columns = (dict(zip(CHANNELS, each.samples.T, strict=True), rpm=np.arange(len(each)) + 600) for each in field[:4])
    return [write_table(tmp_path / "data" / f"{n}.csv", **each) for n, each in enumerate(columns)]


def test_a_dataset_remembers_them_for_training_and_a_recordings_own_come_first(source, name, files, monkeypatch):
    source.client.create_dataset(name)
    upload = ["upload", name, "--rate", RATE, "--home", source.home, "--label"]
    run(source_app, *upload, "healthy", files[0], "--speed", 900, "--order", "nut=4.5")
    run(source_app, *upload, "jam", files[1])
    run(source_app, *upload, "jam", files[2], "--speed", "rpm", "--bearing", BEARING)
    run(source_app, *upload, "jam", files[3])
    assert known(source.client.recordings(name)) == [(900, NUT), (None, {}), ("rpm", ITS_ORDERS), (None, {})]
    assert known(each for each in source.client.datasets() if each.name == name) == [("rpm", ITS_ORDERS)]
    page = Browser(source).text_of(f"/datasets/{name}")
    assert all(text in page for text in ("900 rpm; nut=4.5", "<dd>the channel rpm", "<dd>outer=3.5848, inner"))

    def job():
        training.train_version(state_of(source, "source"), {"dataset": name}, lambda _: None)

    used = known(given_to(training, "train_and_audit", monkeypatch, job))
    assert used == [(900, NUT), (None, ITS_ORDERS), ("rpm", ITS_ORDERS), ("rpm", ITS_ORDERS)]


def test_an_asset_applies_them_in_adapting_and_pooling_but_not_to_the_sources(target, asset, files, monkeypatch):
    target.client.upload(asset, find_files(files[0]), READING)
    target.client.upload(asset, find_files(files[1]), ReadOptions(rate=RATE, speed=900, orders=NUT))
    run(app, "upload-source", asset, files[2], "--label", "jam", "--rate", RATE, "--speed", 50, "--home", target.home)
    run(app, "upload-source", asset, files[3], "--label", "jam", "--rate", RATE, "--home", target.home)
    assert known([target.client.asset(asset)]) == [(900, NUT)]
    target.client.change_asset(asset, speed=1200, tags=[asset])
    site = state_of(target)
    for body in (AdaptationRequest(asset=asset).model_dump(), {"tag": asset, "source": "maker", "model": "rig"}):
        used = given_to(
            task_steps, "adapt", monkeypatch, lambda body=body: task.adapt_asset(site, body, lambda _: None)
        )
        assert known(used) == [(1200, NUT), (900, NUT)]
    with site.sessions() as session:
        assert known(RecordingStore(site, session, find_asset(session, asset), "source").load()) == [
            (50, {}),
            (None, {}),
        ]


def test_an_asset_applies_them_in_diagnosing_and_in_checking_a_new_model(target, asset, files, adapted, monkeypatch):
    target.client.change_asset(asset, speed="rpm", orders=NUT)
    assert target.client.diagnose(asset, find_files(files[1]), READING).notes == []
    target.client.diagnose(asset, find_files(files[2]), ReadOptions(rate=RATE, speed=700, bearing=BEARING))
    assert known([target.client.asset(asset)]) == [("rpm", NUT)], "a diagnosis changes no setting"
    site, seen, predict = state_of(target), [], Model.predict
    monkeypatch.setattr(Model, "predict", lambda model, given, **_: seen.append(given) or predict(model, given))
    with site.sessions() as session:
        row = find_asset(session, asset)
        assert known(session.scalars(select(RecordingRow).filter_by(owner=row.id))) == [(None, {}), (700, ITS_ORDERS)]
        Review(site, row, reporting(adapted, trusted=True)).objection(session)
        assert known(seen[:2]) == [("rpm", NUT), (700, ITS_ORDERS)]
        bare = changed(seen[0], seen[0].samples)
        diagnosis._diagnose(site, session, diagnosis._choose_model(session, asset, None), [bare], [])
    assert known(seen[-1]) == [("rpm", NUT)]


def test_samples_may_state_them_and_a_missing_speed_channel_is_noted(target, asset, field):
    jam = field[1]
    target.client.change_asset(asset, speed="rpm")
    (note,) = target.client.diagnose_recording(asset, jam).notes
    assert 'for lack of the channel "rpm"' in note
    assert target.client.diagnose_recording(asset, changed(jam, jam.samples, speed=800, orders=NUT)).notes == []
    body = {"samples": field[2].samples.tolist(), "rate": RATE, "channels": CHANNELS, "bearing": BEARING}
    target.http.post(f"/v1/assets/{asset}/diagnose/samples", json=body).raise_for_status()
    with state_of(target).sessions() as session:
        kept = session.scalars(select(RecordingRow).filter_by(owner=find_asset(session, asset).id))
        assert known(kept) == [(800, NUT), (None, ITS_ORDERS)]
    refused = target.http.post(f"/v1/assets/{asset}/diagnose/samples", json=body | {"speed": -1})
    assert "speed: give a positive number of rpm" in refused.json()["detail"]


def test_a_form_may_repeat_orders_and_uploading_again_corrects_them(target, asset, files):
    def post(**fields):
        parts = {"files": ("a.csv", files[0].read_bytes())}
        return target.http.post(f"/v1/assets/{asset}/recordings", files=parts, data={"rate": RATE} | fields)

    assert known(target.client.recordings(asset)) == []
    post(speed=90, orders=["nut=4", "gear=23"]).raise_for_status()
    assert known(target.client.recordings(asset)) == [(90, {"nut": 4, "gear": 23})]
    post(speed=1000, excerpt=json.dumps({"speed": 900, "orders": NUT})).raise_for_status()
    post().raise_for_status()
    assert known([*target.client.recordings(asset), target.client.asset(asset)]) == [
        (900, NUT),
        (1000, {"nut": 4, "gear": 23}),
    ]
    assert "orders: give each as PART=NUMBER" in post(orders="nut").json()["detail"]
    with pytest.raises(SiteError, match="no speed channel"):
        target.client.upload(asset, find_files(files[1]), ReadOptions(rate=RATE, speed="tacho"))
    assert target.client.asset(asset).speed == 1000


def test_commands_set_and_clear_an_assets(target, pulled, name):
    def after(*arguments):
        asset = json.loads(run(app, *arguments, "--home", target.home, "--json").stdout)
        return asset["speed"], asset["orders"]

    model = ["--model", pulled.name, "--source", pulled.source]
    assert after("create-asset", name, *model, "--speed", 1500, "--bearing", BEARING) == (1500, ITS_ORDERS)
    assert after("change-asset", name, "--tag", name) == (1500, ITS_ORDERS)
    assert after("change-asset", name, "--clear-speed", "--order", "nut=4.5") == (None, NUT)
    assert after("change-asset", name, "--clear-orders", "--speed", "rpm") == ("rpm", {})


def test_the_console_takes_shows_and_clears_them(target, asset, files):
    browser, settings = Browser(target), f"/assets/{asset}/settings"
    manifest = b"file,speed\n0.csv,750\n"
    parts = [("files", ("0.csv", files[0].read_bytes())), ("files", ("manifest.csv", manifest))]
    browser.submit(f"/assets/{asset}/recordings", parts, rate=RATE, speed="1500", orders="outer=3, gear=23", bearing="")
    assert "750 rpm; outer=3, gear=23" in browser.text_of(f"/assets/{asset}/recordings")
    assert all(f'value="{text}"' in browser.text_of(settings) for text in ("1500", "outer=3, gear=23"))
    browser.submit(settings, speed="1500", orders="outer=3, gear=23", bearing=BEARING)
    orders = target.client.asset(asset).orders
    assert (orders.pop("gear"), orders) == (23, ITS_ORDERS)
    assert "BALLS,BALL,PITCH" in errors_in(browser.submit(settings, bearing="6205"))["bearing"]
    browser.submit(settings, speed=" ", orders="")
    assert known([target.client.asset(asset)]) == [(None, {})]
