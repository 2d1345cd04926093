"""What users have stored must open in every later release. Never change a folder of `stored/`: add the next one.

Each has the backups of two small homes, their model files, and what they answered. The recordings are simulated, and
the keys and tokens are throwaways.
"""

import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

import faultferry as ff
from faultferry.cli.local_sites import local_site
from faultferry.models.file import ModelFile
from faultferry.recordings.simulator import CHANNELS, RATE
from faultferry.service.source_schemas import TrainingRequest
from support import Site, run

pytestmark = pytest.mark.parametrize(
    "stored", sorted((Path(__file__).parents[1] / "stored").iterdir()), ids=lambda p: p.name
)


def expected_of(stored):
    return json.loads((stored / "expected.json").read_text())


def jam_in(stored):
    return ff.Recording(np.load(stored / "jam.npy"), RATE, channels=CHANNELS)


def as_far_as(earlier, now):
    """Later answers may have more fields, and their lists more entries."""
    if isinstance(earlier, dict):
        return {key: as_far_as(value, now[key]) for key, value in earlier.items()}
    return [*map(as_far_as, earlier, now)] if isinstance(earlier, list) else now


def test_model_files_diagnose_as_they_did(stored):
    expected = expected_of(stored)
    for name, diagnosis in expected["diagnoses"].items():
        (found,) = ff.load(stored / f"{name}.safetensors").predict(jam_in(stored))
        assert found.model_dump(include=set(diagnosis)) == pytest.approx(diagnosis, abs=1e-3)
    if bearing := expected.get("bearing"):  # format 1 read no orders
        recording = ff.Recording(np.load(stored / "bearing.npy"), **bearing["recording"])
        (found,) = ff.load(stored / "bearing.safetensors").predict(recording)
        assert found.model_dump(include=set(bearing["diagnosis"])) == pytest.approx(bearing["diagnosis"], abs=1e-3)
    assert ff.load(stored / "published.safetensors").digest == ModelFile.read(stored / "published.safetensors").digest
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(expected["target"]["sources"]["items"][0]["public_key"]))
    assert ModelFile.read(stored / "published.safetensors").is_signed_by(key)


@pytest.mark.deployment
@pytest.mark.parametrize("kind", ["source", "target"])
def test_a_home_opens_whole_and_goes_on_working(stored, kind, tmp_path):
    expected, home = expected_of(stored), tmp_path / "home"
    run(import_module(f"faultferry_{kind}.cli").app, "restore", stored / f"{kind}.zip", "--home", home)
    token = (home / "admin.token").read_text().strip()
    with local_site(kind, home) as local:
        site = Site(local)
        assert site.token == token
        expected["target"]["assets/pump7"].pop("waiting_model")  # which the queued job may change at any moment
        expected["target"]["assets/pump7"].pop("silent", None)  # and this, the passing of a day
        for path, answer in expected[kind].items():
            assert as_far_as(answer, site.http.get(f"/v1/{path}").json()) == answer, path
        if kind == "source":
            assert site.client.weights("rig", 1) == (stored / "published.safetensors").read_bytes()
            assert site.client.wait(site.client.train(TrainingRequest(dataset="rig")).id) == 3
        else:
            assert site.client.wait(expected["queued"]) == 4
            assert site.client.diagnose_recording("pump7", jam_in(stored)).diagnoses[0].label == "jam"
