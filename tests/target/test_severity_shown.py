"""Severity, evidence and a report's warnings, from a model to the people who read them."""

import csv

import pytest
from sqlalchemy import update

from faultferry.cli.main import app as library_app
from faultferry.models.model import Model
from faultferry.models.results import Evidence
from faultferry.recordings.reading import find_files
from faultferry.service.target_schemas import FAULTY_BASELINE
from faultferry_target.assets.rules import find_asset
from faultferry_target.cli import app
from faultferry_target.diagnoses import rules as diagnosis
from faultferry_target.tables import AssetModelRow, DiagnosisRow
from support import READING, run
from support.browser import Browser
from support.states import reporting, state_of

EVIDENCE = [
    Evidence(channel="=cmd", order="nut", strength=3.25, description="=cmd shows <b>impacts</b>\x1b[2J."),
    Evidence(channel="current", band=(62.5, 125), strength=1.5, description="current is 9 dB up."),
]
CELLS = {"severity": "3.25", "evidence": "'=cmd shows <b>impacts</b>?[2J. | current is 9 dB up."}


@pytest.fixture
def with_findings(monkeypatch):
    """Every model in this process finds the same, so that the tests know what must be shown."""
    predict, findings = Model.predict, {"severity": 3.25, "evidence": EVIDENCE}
    monkeypatch.setattr(Model, "predict", lambda *given, **_: [d.model_copy(update=findings) for d in predict(*given)])


def last_cells(text):
    return [{column: row[column] for column in CELLS} for row in csv.DictReader(text.splitlines())]


def test_predict_prints_and_saves_them(with_findings, model, folders, tmp_path):
    model.save(tmp_path / "model.safetensors")
    file, output = next((folders / "lab" / "jam").iterdir()), tmp_path / "out.csv"
    shown = run(library_app, "predict", tmp_path / "model.safetensors", file, "--rate", 500, "-o", output).stdout
    assert "3.25      =cmd shows <b>impacts</b>?[2J." in shown
    assert last_cells(output.read_text()) == [CELLS]


def test_a_site_stores_and_shows_them_beside_diagnoses_that_have_none(with_findings, target, asset, folders, field):
    site, browser = state_of(target), Browser(target)
    (earlier,) = target.client.diagnose(asset, find_files(folders / "field")[:1], READING).ids
    with site.sessions() as session:
        session.execute(update(DiagnosisRow).filter_by(id=earlier).values(severity=None, evidence=[]))
        session.commit()
        recording = field[1].with_label(None)
        (later,) = diagnosis._diagnose(
            site, session, diagnosis._choose_model(session, asset, None), [recording], []
        ).ids
    assert [(each.severity, each.evidence) for each in target.client.diagnoses(asset)] == [(None, []), (3.25, EVIDENCE)]
    assert target.client.asset(asset).latest.severity == 3.25
    saved = target.http.get(f"/v1/assets/{asset}/diagnoses?format=csv").text
    assert last_cells(saved) == [dict.fromkeys(CELLS, ""), CELLS]
    assert "3.25      =cmd shows" in run(app, "diagnoses", asset, "--home", target.home).stdout
    for page in (f"/assets/{asset}", f"/assets/{asset}/diagnoses/{later}"):
        assert all(text in browser.get(page).text for text in (">3.25<", "shows &lt;b&gt;impacts"))
    assert "62.5 to 125 Hz" in browser.text_of(f"/assets/{asset}/diagnoses/{later}")
    assert "Evidence" not in browser.text_of(f"/assets/{asset}/diagnoses/{earlier}")
    assert "The highest severity is" in browser.text_of(f"/assets/{asset}")


def test_a_reports_warnings_reach_the_command_the_page_and_the_file(target, asset, adapted):
    warned = reporting(
        adapted, advice=["Give the speed."], cautions=["A thermocouple tells."], baseline_looks_faulty=True
    )
    with state_of(target).writing() as session:
        own = update(AssetModelRow).filter_by(asset_id=find_asset(session, asset).id)
        session.execute(own.values(manifest_json=warned.to_file().manifest_json))
    pages = (Browser(target).text_of(f"/assets/{asset}/models/1{part}") for part in ("", "/report.html"))
    for shown in (run(app, "report", asset, "--home", target.home).stdout, *pages):
        assert all(text in shown for text in ("Give the speed.", "A thermocouple tells.", FAULTY_BASELINE))
