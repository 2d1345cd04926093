"""Requests that try to exhaust, crash or escape from a site."""

import http.client
import io
import json
import stat
import zipfile

import numpy as np
import psutil
import pytest
import scipy.io

from faultferry.cli.main import app
from faultferry.recordings.reading import find_files
from faultferry_target.cli import app as target_app
from support import run


def post_file(site, path, name, content):
    return site.http.post(path, files={"files": (name, content)}, data={"rate": 500})


@pytest.fixture
def memory_cap(target):
    """The target site may grow by only 256 MiB."""
    process = psutil.Process(target.process.pid)
    before = process.rlimit(psutil.RLIMIT_DATA)
    process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 2**28, before[1]))
    yield
    process.rlimit(psutil.RLIMIT_DATA, before)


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
