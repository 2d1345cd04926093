"""Requests that try to exhaust or crash a site."""

import http.client
import io
import json
import zipfile

import numpy as np
import pytest
import scipy.io

from faultferry.cli.main import app
from support import run


def post_file(site, path, name, content):
    return site.http.post(path, files={"files": (name, content)}, data={"rate": 500})


@pytest.mark.parametrize(("path", "size"), [("/v1/assets", 2**20 + 1), ("/v1/assets/any/recordings", 2**33 + 1)])
def test_an_oversized_body_is_refused_before_it_is_sent(target, path, size):
    connection = http.client.HTTPConnection(target.url.removeprefix("http://"), timeout=60)
    connection.request("POST", path, headers={"Authorization": f"Bearer {target.token}", "Content-Length": size})
    with connection.getresponse() as response:
        assert (response.status, response.will_close) == (413, True)
        assert "limit of" in json.load(response)["detail"]


def test_a_body_of_unstated_length_is_cut_off(target):
    response = target.http.post("/v1/assets", content=iter([b" " * 2**16] * 17))
    assert (response.status_code, response.headers["content-type"]) == (413, "application/problem+json")


def test_an_archive_bomb_is_refused(target, asset):
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"0\n" * 2**25 + b"0")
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
