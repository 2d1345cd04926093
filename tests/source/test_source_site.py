import shutil

import numpy as np
import pytest

import faultferry as ff
from faultferry.errors import SiteError
from faultferry.models.file import ModelFile
from faultferry.recordings import simulator
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files
from faultferry.service.invitation import Invitation, public_key_from_hex
from faultferry.service.source_client import SourceClient
from faultferry.service.source_schemas import TrainingRequest
from support import READING, changed


def noise_files(folder, labels, length=8000):
    for number, label in enumerate(labels):
        (folder / label).mkdir(exist_ok=True)
        np.save(folder / label / f"{number}.npy", np.random.default_rng(number).normal(size=length))
    return find_files(folder)


def test_a_partner_sees_only_published_versions_of_its_models(source, published, name):
    source.client.wait(source.client.train(TrainingRequest(dataset=published, model=name)).id)
    source.client.publish(name, 1, override="test data")
    invitation = Invitation.decode(source.client.invite(name, [published]).invitation)
    with SourceClient(str(invitation.url), invitation.token) as partner:
        assert [(model.name, model.version) for model in partner.models()] == [(published, 1)]
        assert partner.latest(published).version == 1
        file = ModelFile.parse(partner.weights(published, 1), "pulled")
        assert file.is_signed_by(public_key_from_hex(invitation.public_key))
        for hidden in [(published, 2), (name, 1)]:
            with pytest.raises(SiteError, match="not available"):
                partner.weights(*hidden)


def test_versions_are_numbered_and_publishing_changes_no_digest(source, published, name):
    request = TrainingRequest(dataset=published, model=name)
    jobs = [source.client.train(request) for _ in range(2)]
    assert sorted(source.client.wait(job.id) for job in jobs) == [1, 2]
    private = ModelFile.parse(source.client.weights(name, 2), "private")
    assert private.signature is None
    assert (
        source.client.publish(name, 2, override="test data").digest
        == private.digest
        == source.client.publish(name, 2).digest
    )


def test_publishing_warns_of_poor_accuracy(source, published, name, tmp_path):
    source.client.create_dataset(name)
    source.client.upload(name, noise_files(tmp_path, "aabb"), READING)
    version = source.client.wait(source.client.train(TrainingRequest(dataset=name)).id)
    assert "caps what adaptation can reach" in source.client.publish(name, version, override="test data").warnings[0]
    assert source.client.publish(published, 1).warnings == []


def test_no_route_returns_samples(source, published, folders):
    stored = source.client.recordings(published)[0]
    samples = np.loadtxt(stored.name, delimiter=",", skiprows=1, dtype="<f4")
    as_bytes, as_text = samples[0].tobytes(), str(samples[0, 0]).encode()
    assert any(as_bytes in samples for samples in source.stored_samples())
    values = {"name": published, "version": 1, "job_id": source.client.jobs()[0].id}
    for path, operations in source.http.get("/openapi.json").json()["paths"].items():
        if "get" in operations:
            content = source.http.get(path.format(**values)).raise_for_status().content
            assert as_bytes not in content
            assert as_text not in content


@pytest.mark.parametrize(
    ("samples", "message"), [(np.full(900, np.nan), "holds no signal"), (np.ones((900, 2)), "has 2 unnamed channels")]
)
def test_one_bad_file_stores_none_of_an_upload(source, name, tmp_path, samples, message):
    source.client.create_dataset(name)
    noise_files(tmp_path, "ab", 901)
    np.save(tmp_path / "b" / "bad.npy", samples)
    before = source.stored_files()
    with pytest.raises(SiteError, match=rf"bad\.npy {message}") as caught:
        source.client.upload(name, find_files(tmp_path), READING)
    assert caught.value.status == 422
    assert (source.client.recordings(name), source.stored_files()) == ([], before)


def test_the_same_samples_are_stored_once_and_under_one_label(source, name, tmp_path):
    source.client.create_dataset(name)
    files = noise_files(tmp_path, "ab")
    assert [source.client.upload(name, files, READING).already_stored for _ in range(2)] == [0, 2]
    shutil.copy(tmp_path / "a" / "0.npy", tmp_path / "b" / "copy.npy")
    with pytest.raises(SiteError, match=r"copy\.npy has the same samples"):
        source.client.upload(name, find_files(tmp_path), READING)


def test_a_dataset_that_cannot_train_is_refused_at_once_and_can_be_mended(source, name, tmp_path):
    source.client.create_dataset(name)
    source.client.upload(name, noise_files(tmp_path, "a"), READING)
    with pytest.raises(SiteError, match="from 2 to 64 classes"):
        source.client.train(TrainingRequest(dataset=name))
    before = source.stored_files()
    (short,) = source.client.upload(name, noise_files(tmp_path, "b", 77), READING).added
    with pytest.raises(SiteError, match=r"0\.npy is shorter than a window"):
        source.client.train(TrainingRequest(dataset=name))
    assert name not in [job.subject for job in source.client.jobs()]
    source.client.remove_recording(name, short.id)
    assert source.stored_files() == before


def test_lists_are_paged(source, name, tmp_path):
    source.client.create_dataset(name)
    source.client.upload(name, noise_files(tmp_path, "a" * 1100, 40), READING)
    page = source.http.get(f"/v1/datasets/{name}/recordings", params={"offset": 5, "limit": 2}).json()
    assert (len(page["items"]), page["next_offset"]) == (2, 7)
    assert len({recording.id for recording in source.client.recordings(name)}) == 1100


def test_a_class_of_one_window_is_not_trained_on_since_the_model_would_reveal_it(source, name, tmp_path):
    source.client.create_dataset(name)
    source.client.upload(name, noise_files(tmp_path, "ab", 256), READING)
    with pytest.raises(SiteError, match='"a" has only 256 samples'):
        source.client.train(TrainingRequest(dataset=name))


def test_what_was_left_out_stays_with_the_dataset_and_the_version_and_from_partners(source, lab, name, tmp_path):
    faster = changed(lab[0], lab[0].samples.repeat(2, 0), name="faster")
    simulator.save([*lab[1:8], faster], tmp_path)
    (path,) = tmp_path.rglob("faster*")
    path.write_text(path.read_text() + "nan,nan,nan,nan\n")
    source.client.create_dataset(name)
    for rate, is_faster in ((500, False), (1000, True)):
        files = [file for file in find_files(tmp_path) if (file.path == path) == is_faster]
        source.client.upload(name, files, ReadOptions(rate=rate))
    (note,) = source.http.get(f"/v1/datasets/{name}").json()["notes"]
    assert "faster.csv: It is split around missing values" in note
    source.client.wait(source.client.train(TrainingRequest(dataset=name)).id)
    notes = source.client.publish(name, 1, override="test data").notes
    assert (notes[0], notes[1][:48]) == (note, "Training lowers rates of up to 1000 Hz to 500 Hz")
    partner = source.http_with(Invitation.decode(source.client.invite(name, [name]).invitation).token)
    assert "faster" not in partner.get(f"/v1/models/{name}").raise_for_status().text


def test_a_site_trains_the_same_model_as_the_library_whatever_the_files_times(source, published, folders, tmp_path):
    (tmp_path / "model").write_bytes(source.client.weights(published, 1))
    by_name = ff.train(ff.read(folders / "lab", rate=simulator.RATE)[::-1])
    at_site = ff.load(tmp_path / "model")
    assert at_site.manifest.held_out == by_name.manifest.held_out
    for key, tensor in by_name.to_file().tensors.items():
        assert at_site.to_file().tensors[key] == pytest.approx(tensor, abs=1e-4), key
