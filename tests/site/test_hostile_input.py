"""Requests that try to exhaust, crash or escape from a site."""

import http.client
import io
import json
import stat
import zipfile

import numpy as np
import pytest
import scipy.io

import faultferry as ff
from faultferry.cli.main import app
from faultferry.errors import RecordingError
from faultferry.files import as_csv
from faultferry.models.file import ModelFile
from faultferry.recordings.reading import find_files
from faultferry_target.cli import app as target_app
from support import changed, run


def post_file(site, path, name, content):
    return site.http.post(path, files={"files": (name, content)}, data={"rate": 500})


@pytest.mark.parametrize(("path", "size"), [("/v1/assets", 2**20 + 1), ("/v1/assets/any/recordings", 2**33 + 1)])
def test_an_oversized_body_is_refused_before_it_is_sent(target, path, size):
    connection = http.client.HTTPConnection(target.url.removeprefix("http://"), timeout=60)
    connection.request("POST", path, headers={"Authorization": f"Bearer {target.token}", "Content-Length": size})
    with connection.getresponse() as response:
        assert (response.status, response.will_close) == (413, True)
        assert "limit of" in json.load(response)["detail"]


def test_a_body_of_unstated_length_is_cut_off(target, memory_cap):
    response = target.http.post("/v1/assets", content=iter([b" " * 2**20] * 300))
    assert (response.status_code, response.headers["content-type"]) == (413, "application/problem+json")


def test_an_archive_bomb_is_refused(target, asset, memory_cap):
    with (
        zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.csv", "w") as member,
    ):
        member.writelines([b"0" * 2**20] * 300)
    response = post_file(target, f"/v1/assets/{asset}/recordings", "bomb.zip", bomb.getvalue())
    assert response.status_code == 413
    assert "bomb.zip" in response.json()["detail"]


def test_a_matlab_file_that_crashes_its_reader_is_an_ordinary_error(target, asset, tmp_path):
    scipy.io.savemat(tmp_path / "good.mat", {"a": np.sin(np.arange(64))})
    content = bytearray((tmp_path / "good.mat").read_bytes())
    content[176] = 0xEE  # the type of the vector's values, which SciPy looks up in a table unchecked
    (tmp_path / "bad.mat").write_bytes(content)
    response = post_file(target, f"/v1/assets/{asset}/diagnose", "bad.mat", bytes(content))
    assert (response.status_code, target.http.get("/readyz").status_code) == (422, 200)
    assert "bad.mat cannot be read" in run(app, "inspect", tmp_path / "bad.mat", status=1).stderr
    run(app, "inspect", tmp_path / "good.mat", "--rate", 500)


def test_names_and_archives_stay_inside_the_home(target, asset, folders, tmp_path):
    outside = find_files(folders / "lab" / "spall")[0].path
    content, escape = outside.read_bytes(), str(tmp_path / "escaped.csv")
    names = [escape, "../" * 20 + escape, "..\\" * 20 + escape.replace("/", "\\"), "../../../escaped.csv"]

    def upload_zip(members):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for member, text in members.items():
                archive.writestr(member, text)
        return post_file(target, f"/v1/assets/{asset}/recordings", "a.zip", packed.getvalue())

    link = zipfile.ZipInfo("link.csv")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    for members in ({link: str(outside)}, {"manifest.csv": f"file,label\n{outside},spall\n"}):
        assert upload_zip(members).status_code == 422
    assert target.client.recordings(asset) == []
    for name in names:
        assert post_file(target, f"/v1/assets/{asset}/recordings", name, content).status_code == 201
        assert upload_zip({name: content}).status_code in (201, 422)
        assert target.http.post("/v1/assets", json={"name": name, "model": "rig"}).status_code == 422
    assert [path for folder in (tmp_path, target.home.parent) for path in folder.rglob("*escaped*")] == []


def test_a_stored_name_stays_text_in_a_spreadsheet(target, asset, folders, tmp_path):
    content = find_files(folders / "field" / "jam")[0].path.read_bytes()
    post_file(target, f"/v1/assets/{asset}/diagnose", "=1+1.csv", content)
    run(target_app, "diagnoses", asset, "-o", tmp_path / "out.csv", "--home", target.home)
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("'=1+1.csv,")


def test_an_overlong_name_is_neither_stored_nor_trained_on_but_an_earlier_file_opens(
    source, name, lab, model, tmp_path
):
    long = "x" * 201
    source.client.create_dataset(name)
    for label, channel in ((long, "a"), ("jam", long)):
        files = {"files": ("a.csv", f"{channel},b\n" + "1,2\n3,1\n" * 99)}
        response = source.http.post(f"/v1/datasets/{name}/recordings", files=files, data={"rate": 500, "label": label})
        assert (response.status_code, "over 200 characters" in response.text) == (422, True)
    for changes in ({"label": long}, {"channels": (long, *lab[0].channels[1:])}):
        with pytest.raises(RecordingError, match="over 200 characters"):
            ff.train([changed(lab[0], lab[0].samples, **changes), *lab[1:]])
    classes = tuple(long if each == "jam" else each for each in model.manifest.classes)
    earlier = ModelFile.of(model.manifest.model_copy(update={"classes": classes}), model.to_file().tensors)
    (tmp_path / "earlier").write_bytes(earlier.to_bytes())
    assert long in {each.label for each in ff.load(tmp_path / "earlier").predict(lab)}


def test_a_table_keeps_the_spaces_and_joiners_of_other_scripts():
    name = "\u0645\u06cc\u200c\u0631\u0648\u062f\u3000\u00a01.csv"
    assert as_csv([[name, "\t=1", "a\x1bb"]]).decode() == f"{name},' =1,a?b\r\n"
