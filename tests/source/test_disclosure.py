import re

import numpy as np
import pytest
import safetensors.numpy
from scipy.signal import welch

from faultferry.errors import SiteError
from faultferry.models.architectures import PUBLISHED, Shape
from faultferry.models.manifest import Guarantee, Manifest
from faultferry.models.model import Model
from faultferry.privacy.accounting import recording_epsilon
from faultferry.privacy.disclosure import TENSORS, tensors_of
from faultferry.privacy.spectra import spectra_of
from faultferry.recordings.reading import find_files
from faultferry.service.source_schemas import TrainingRequest
from faultferry_source.cli import app
from support import READING, run


def trained(source, dataset, **options):
    return source.client.wait(source.client.train(TrainingRequest(dataset=dataset, **options)).id)


def test_the_disclosure_lists_all_that_the_file_holds(source, published):
    disclosure, weights = source.client.disclosure(published, 2), source.client.weights(published, 2)
    assert {item.name for item in disclosure.tensors} == set(safetensors.numpy.load(weights))
    assert {item.name for item in disclosure.fields} == set(Manifest.model_fields)
    assert disclosure.size == len(weights)
    assert not [item.name for item in disclosure.tensors if "asset" in item.name]
    assert disclosure.examination.confusion["jam"]["jam"] > 0
    assert b"confusion" not in weights
    shown = run(app, "disclosure", published, 2, "--home", source.home).stdout
    assert "average spectrum and level of the training data" in shown
    assert "No differential privacy holds" in shown
    assert "cannot rebuild a waveform" in shown
    assert len(re.findall("[▁-█]{33}  jam", shown)) == 4
    assert disclosure.membership.verdict == "too little data to tell"
    with pytest.raises(SiteError, match=r"has not passed.*separate recordings.*`epsilon` 8.*scored \d+%"):
        source.client.publish(published, 2)


def test_the_drawn_spectra_are_those_of_the_recordings(model, lab):
    spectra = spectra_of(model.to_file())
    for label in model.manifest.classes:
        hertz, power = welch(np.stack([each.samples[:, 3] for each in lab if each.label == label]), 500, nperseg=64)
        assert spectra.hertz == pytest.approx(hertz, abs=0.001)
        assert spectra.decibels["vibration"][label][2:-1] == pytest.approx(10 * np.log10(power.mean(0)[2:-1]), abs=1)


@pytest.mark.parametrize("architecture", ["spectral-cnn", *PUBLISHED])
def test_no_statistic_is_passed_off_as_a_weight(model, architecture):
    network = Shape(architecture, 4, 128, 4, slow=True, parts=2).build()
    statistics = {name for name, _ in network.named_buffers()}
    items = tensors_of(Model(model.manifest, network).to_file())
    assert not [item.name for item in items if item.name in statistics and item.reveals == TENSORS["*"]]


def test_a_model_that_fails_its_audit_is_published_only_on_record(source, published, name):
    owner = source.client
    disclosure = owner.disclosure(name, trained(source, published, model=name, window=512))
    assert disclosure.membership.verdict == "fails"
    assert "fails its membership audit" in run(app, "publish", name, 1, "--home", source.home, status=1).stderr
    assert source.http.post(f"/v1/models/{name}/versions/1/publish").status_code == 409
    assert source.http.post(f"/v1/models/{name}/versions/1/publish", json={"override": " "}).status_code == 422
    with pytest.raises(SiteError, match="another digest"):
        owner.publish(name, 1, digest="0" * 64, override="agreed with the partner")
    assert not owner.model(name, 1).published

    run(app, "publish", name, 1, "--override", "agreed with the partner", "--home", source.home)
    overrode, approved = owner.audit()[-2:]
    assert (overrode.actor, overrode.action, approved.action) == ("admin", "overrode", "published")
    assert overrode.detail == f"digest {disclosure.digest}: agreed with the partner"
    assert disclosure.digest in approved.detail


def test_releases_from_the_same_recordings_add_up(source, folders, name):
    owner, files = source.client, find_files(folders / "field")
    reading = READING.model_copy(update={"channels": "voltage,current"})  # samples that no other test trains on
    owner.create_dataset(name)
    owner.upload(name, files, reading)
    for epsilon in (1, 0.5, 8):
        trained(source, name, epsilon=epsilon)
    for version in (1, 2):
        owner.publish(name, version)
    with pytest.raises(SiteError, match=r"8, with the 1\.5 of earlier versions, is over 8.*`epsilon` 6\.5"):
        owner.publish(name, 3)
    owner.withdraw(name, 2)
    owner.delete_dataset(name)

    owner.create_dataset(copy := f"{name}-copy")
    owner.upload(copy, files[1:], reading)
    total = owner.disclosure(copy, trained(source, copy, epsilon=3, privacy_unit="recording")).total
    assert total.releases == [f"{name} version 1", f"{name} version 2", f"{copy} version 1"]
    assert (total.epsilon, total.delta) == (4.5, pytest.approx(3e-5))
    each = [recording_epsilon(Guarantee(epsilon=epsilon, delta=1e-5), 11) for epsilon in (1, 0.5)]
    assert total.recording_epsilon == pytest.approx(sum(each) + 3)
    assert f"epsilon {total.recording_epsilon:.1f}" in total.findings()[1]

    owner.publish(copy, trained(source, copy), override="test data")
    total = owner.disclosure(copy, 1).total
    assert (total.epsilon, total.unprotected) == (None, [f"{copy} version 2"])
