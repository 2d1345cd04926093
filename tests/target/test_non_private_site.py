import pytest

from faultferry.errors import SiteError
from faultferry.models.file import ModelFile
from faultferry.recordings.reading import find_files
from faultferry_target.cli import app
from support import READING, adapt, run

BRIEF = {"method": "transformer-jmmd", "epochs": 3, "epoch_windows": 8}


def test_a_baseline_needs_the_recordings_and_the_acknowledgement_and_is_marked(target, asset, folders):
    def operator(*arguments):
        return run(app, *arguments, "--home", target.home).stdout

    lab, jam = find_files(folders / "lab"), find_files(folders / "field" / "jam")[:1]
    target.client.upload(asset, jam, READING)
    with pytest.raises(SiteError, match="upload them as the asset's source recordings"):
        adapt(target, asset, non_private=True, **BRIEF)
    target.client.upload_source(asset, lab[:1], READING)
    with pytest.raises(SiteError, match="Give recordings of the model's classes"):
        adapt(target, asset, non_private=True, **BRIEF)
    operator("upload-source", asset, folders / "lab", "--rate", 500)
    with pytest.raises(SiteError, match="acknowledge"):
        adapt(target, asset, **BRIEF)
    with pytest.raises(SiteError, match="uses no source recordings"):
        adapt(target, asset, non_private=True)
    assert asset not in [job.subject for job in target.client.jobs()]

    options = [part for name, value in BRIEF.items() for part in (f"--{name.replace('_', '-')}", value)]
    assert "Non-private: the source" in operator("adapt", asset, *options, "--non-private")
    marked, private = target.client.activate(asset, 2), adapt(target, asset)
    assert ModelFile.parse(target.storage.get(f"models/{marked.digest}"), "stored").manifest.non_private
    assert (marked.report.non_private, private.report.non_private) == (True, False)
    assert (private.report.recordings, private.report.anchors) == (1, 0)
    assert target.client.diagnose(asset, jam, READING).model == 2
    marks = {(entry.action, entry.subject): entry.non_private for entry in target.client.audit()}
    assert [marks["adapted", f"model {number} of asset {asset}"] for number in (2, 3)] == [True, False]
    assert "24 source recordings" in operator("audit")

    operator("remove-recording", asset, target.client.recordings(asset, of_source=True)[0].id, "--of-source")
    assert len(target.client.recordings(asset, of_source=True)) == 23
