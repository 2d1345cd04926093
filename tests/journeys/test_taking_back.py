"""Withdrawing, revoking and deleting, and the audit log that tells of it."""

import pytest

from faultferry.errors import SiteError
from faultferry.recordings.reading import find_files
from faultferry.service.source_schemas import TrainingRequest
from faultferry_source.cli import app as source_app
from faultferry_target.cli import app as target_app
from support import READING, adapt, run


def deeds(site, name):
    return [(entry.actor, entry.action) for entry in site.client.audit() if name in entry.subject]


def test_a_withdrawal_flags_every_derived_model_and_a_revoked_partner_is_out(source, target, published, folders, name):
    owner, operator, files = source.client, target.client, find_files(folders / "field")
    owner.wait(owner.train(TrainingRequest(dataset=published, model=name)).id)
    assert (
        "cannot be recalled"
        in run(source_app, "publish", name, 1, "--override", "test data", "--home", source.home).stdout
    )
    operator.add_source(name, owner.invite(name, [name]).invitation)
    operator.pull(name, name)
    operator.create_asset(name, name)
    operator.upload(name, files, READING)
    assert not adapt(target, name).withdrawn

    assert "is withdrawn" in run(source_app, "withdraw", name, 1, "--home", source.home).stdout
    with pytest.raises(SiteError, match="not available"):
        operator.pull(name, name, 1)
    assert "withdrawn" in adapt(target, name).waiting
    assert [model.withdrawn for model in operator.asset_models(name)] == [True] * 3
    assert [each.withdrawn for each in (*operator.models(), *operator.assets()) if each.name == name] == [True] * 2
    assert "withdrawn" in operator.diagnose(name, files[:1], READING).notes[0]
    assert "withdrawn" in run(target_app, "report", name, 2, "--home", target.home).stdout

    owner.publish(name, 1, override="test data")
    assert not operator.pull(name, name).withdrawn
    run(source_app, "revoke-partner", name, "--home", source.home)
    with pytest.raises(SiteError, match="does not accept this site's token"):
        operator.pull(name, name)
    assert deeds(source, name) == [
        *(("admin", action) for action in ("trained", "overrode", "published", "invited")),
        (name, "pulled"),
        *(("admin", action) for action in ("withdrew", "overrode", "published")),
        (name, "pulled"),
        ("admin", "revoked"),
    ]
    assert {action for _, action in deeds(target, name)} >= {"added", "pulled", "uploaded", "adapted", "flagged"}


@pytest.fixture
def own_files(folders, tmp_path):
    """Recordings whose samples no other test stores."""
    for label in ("healthy", "jam"):
        header, *rows = find_files(folders / "lab" / label)[0].path.read_text().splitlines()
        (tmp_path / label).mkdir()
        (tmp_path / label / "a.csv").write_text("\n".join([header, *rows[7:]]))
    return find_files(tmp_path)


def test_deleting_a_dataset_removes_its_recordings_but_not_anothers(source, own_files, name):
    before = source.stored_files()
    for dataset in (name, f"{name}-2"):
        source.client.create_dataset(dataset)
        source.client.upload(dataset, own_files, READING)
    source.client.delete_dataset(f"{name}-2")
    version = source.client.model(name, source.client.wait(source.client.train(TrainingRequest(dataset=name)).id))
    run(source_app, "delete-dataset", name, "--home", source.home)
    assert {path.name for path in source.stored_files() - before} == {version.digest}
    assert source.client.create_dataset(name).recordings == {}
    assert ("admin", "deleted") in deeds(source, name)


def test_deleting_an_asset_removes_all_that_came_from_it(target, asset, pulled, own_files):
    before = target.stored_files()
    target.client.upload(asset, own_files[:1], READING)
    target.client.diagnose(asset, own_files[1:], READING)
    target.client.upload_source(asset, own_files[1:], READING)
    target.client.activate(asset, adapt(target, asset).number)
    assert len(target.stored_files() - before) == 3
    run(target_app, "delete-asset", asset, "--home", target.home)
    assert target.stored_files() == before
    assert target.client.create_asset(asset, pulled.name, pulled.source).recordings == 0
    assert target.client.diagnoses(asset) == []
    assert deeds(target, asset)[-3:-1] == [("admin", "activated"), ("admin", "deleted")]
