"""The consoles' sessions, roles, forms and limits, over plain HTTP."""

import asyncio
import html
import io
import itertools
import re
import socket
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module
from xml.etree import ElementTree

import httpx
import numpy as np
import pytest

import faultferry as ff
from faultferry.evaluation.figures import styles_of
from faultferry.evaluation.signal_figures import signal_and_spectrum, signal_with_timeline
from faultferry.models.results import Diagnosis, WindowDiagnosis
from faultferry.recordings.reading import find_files
from faultferry.service.invitation import Invitation
from faultferry.service.source_schemas import TrainingRequest
from faultferry.service.target_schemas import BatchRequest
from faultferry.site.console.app import SHARED_PAGES
from faultferry.site.console.pages import ADMINISTRATORS, ANY_ROLE
from faultferry.site.settings import Places
from faultferry.site.store.site import Site
from faultferry_source.app import build_app
from support import READING, adapt, changed, wait_for
from support.browser import Browser, errors_in
from support.roles import BOTH, ROLES, WHO_MAY
from support.states import SITES

ROLES_AT = [*(("source", each) for each in "AORP"), *(("target", each) for each in "AORD")]


def pages_of(kind):
    parts = [*SHARED_PAGES, *import_module(f"faultferry_{kind}.app").PAGES]
    return {name: page for part in parts for name, page in part.by_name.items()}


def token_for(site, letter, name):
    if ROLES[letter] == "partner":
        return Invitation.decode(site.client.invite(name, ["rig"]).invitation).token
    return site.client.create_token(name, ROLES[letter]).token


def folder_as_parts(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [("files", (path.relative_to(folder.parent).as_posix(), path.read_bytes())) for path in paths]


@pytest.fixture(scope="module")
def used(target, pulled, folders):
    """The name of an asset that has recordings, an adapted model and diagnoses."""
    target.client.create_asset("in-use", pulled.name, pulled.source)
    target.client.upload("in-use", find_files(folders / "field"), READING)
    adapt(target, "in-use")
    target.client.diagnose("in-use", find_files(folders / "field" / "jam"), READING)
    return "in-use"


@pytest.fixture
def dataset(source, name):
    return source.client.create_dataset(name).name


@pytest.mark.parametrize("kind", ["source", "target"])
@pytest.mark.usefixtures("sites")
def test_no_page_or_form_opens_without_a_session(request, kind):
    site = request.getfixturevalue(kind)
    for page in pages_of(kind).values():
        response = site.http.request(page.method, "/console" + re.sub(r"{\w+}", "1", page.path))  # with a token
        assert (response.status_code, response.headers["location"].split("?")[0]) == (303, "/console/sign-in")
    assert site.http_with(None).get("/", follow_redirects=True).url.path == "/console/sign-in"
    assert "console" not in str(list(site.http.get("/openapi.json").json()["paths"]))


@pytest.mark.parametrize(("kind", "letter"), ROLES_AT)
def test_each_role_may_use_just_the_pages_whose_rest_calls_it_may_make(request, published, name, kind, letter):
    site = request.getfixturevalue(kind)
    rows = [line.split() for line in (BOTH + WHO_MAY[kind]).splitlines() if line.strip()]
    who_may = {f"{method} /v1/{path}": who for method, path, who in rows} | {ANY_ROLE: "AORDP", ADMINISTRATORS: "A"}
    browser, pages = Browser(site, token_for(site, letter, name)), dict(pages_of(kind))
    del pages["sign_out"]
    allowed = {}
    for title, page in pages.items():
        path = re.sub(r"{\w+}", "1", page.path)
        response = browser.get(path) if page.method == "GET" else browser.submit(path, tag="none")
        assert response.status_code in (200, 303, 403, 404, 409, 422), title
        assert "script-src 'self';" in response.headers["content-security-policy"]
        allowed[title] = response.status_code != 403
    assert allowed == {title: all(letter in who_may[call] for call in page.needs) for title, page in pages.items()}


@pytest.mark.parametrize(("kind", "letter"), [each for each in ROLES_AT if each[1] != "A"])
def test_no_page_shows_a_role_a_link_or_a_form_that_it_cannot_use(request, used, name, kind, letter):
    site = request.getfixturevalue(kind)
    browser = Browser(site, token_for(site, letter, name))
    shown, tried = [""], set()
    while shown:
        response = browser.get(path := shown.pop(), follow_redirects=True)
        assert response.status_code != 403, path
        assert response.status_code < 500, path
        for attribute, link in re.findall(r'(href|src|post" action)="/console(/[^"]*)"', response.text):
            link = html.unescape(link)
            # The other tests' datasets, assets and sources are passed over, as is all that is slow to make.
            other = re.match(
                rf"/(datasets|models|assets|sources)/(?!(rig|maker|{used})\b)|.*(onnx|features.svg|report.html)", link
            )
            if not other and (pattern := (attribute, re.sub(r"[\da-f-]{36}|\d+|\?.*", "", link))) not in tried:
                tried.add(pattern)
                if "action" not in attribute:
                    shown.append(link)
                else:  # with no form token, which stops it just after the role is checked
                    assert "earlier sign-in" in browser.post(link).text, link
    assert tried


def test_only_administrators_see_pictures_of_the_owners_recordings(source, published, name):
    picture = f"/datasets/{published}/class.svg?label=jam"
    assert picture in Browser(source).text_of(f"/datasets/{published}")
    assert "sandbox" in Browser(source).get(picture).raise_for_status().headers["content-security-policy"]
    assert Browser(source, token_for(source, "O", name)).get(picture).status_code == 403


def test_only_those_who_may_upload_an_assets_recordings_see_their_signals(target, used, name):
    stored = target.client.recordings(used)[0]
    kept = next(each for each in target.client.diagnoses(used) if each.recording_id)
    recording, diagnosis = f"/assets/{used}/recordings/{stored.id}", f"/assets/{used}/diagnoses/{kept.id}"
    for letter, sees in {"O": True, "R": False}.items():
        browser = Browser(target, token_for(target, letter, f"{name}-{letter}"))
        assert (stored.channels[0] in browser.text_of(f"{diagnosis}/timeline.svg")) == sees
        assert browser.get(f"{recording}/timeline.svg").status_code == (200 if sees else 403)
        assert ("timeline.svg" in browser.text_of(recording)) == sees


def test_a_partner_sees_neither_private_versions_nor_the_disclosure(source, published, name):
    partner = Browser(source, token_for(source, "P", name))
    assert "version 2" not in partner.text_of("/models")
    assert partner.get(f"/models/{published}/versions/2").status_code == 404
    assert "Membership audit" not in partner.text_of(f"/models/{published}/versions/1")


def test_a_model_that_fails_its_audit_asks_for_a_reason(source, published, name):
    browser, version = Browser(source), f"/models/{name}/versions/1"
    job = browser.submit(f"/datasets/{published}/train", model=name, window=512).headers["location"]
    source.client.wait(job.rsplit("/")[-1])
    assert 'name="override"' in browser.text_of(version)
    assert "fails its membership audit" in errors_in(browser.submit(f"{version}/publish"))["epsilon override"]
    assert not source.client.model(name, 1).published
    browser.submit(f"{version}/publish", override="agreed with the partner")
    assert source.client.model(name, 1).published
    assert "agreed with the partner" in browser.text_of("/audit")
    browser.submit(f"{version}/withdraw")
    assert source.client.model(name, 1).withdrawn


def test_the_cookie_is_guarded_is_no_token_and_opens_only_its_own_console(source, target):
    owner, operator = Browser(source), Browser(target)
    cookie, *flags = owner.signed_in.headers["set-cookie"].split("; ")
    assert set(flags) == {"HttpOnly", "Path=/console", "SameSite=strict"}
    title, value = cookie.split("=")
    (other_title,) = operator.cookies.keys()
    assert source.url.rsplit(":")[-1] in title != other_title
    assert source.http_with(None).get("/v1/datasets", headers={"Cookie": cookie}).status_code == 401
    assert source.http_with(value).get("/v1/datasets").status_code == 401
    assert target.http.get("/console/assets", headers={"Cookie": f"{other_title}={value}"}).status_code == 303
    assert not any(value.encode() in path.read_bytes() for path in source.home.glob("source.db*"))


def test_another_process_takes_up_the_session_and_marks_its_cookies_secure_under_https(source):
    given = dict(itertools.pairwise(source.process.args))
    places = Places(database_url=given.get("--database-url"), storage_url=given.get("--storage-url"))
    app = build_app(Site(SITES["source"], source.home, places))
    app.state.public_url = "https://models.example.com"
    other = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=source.url, cookies=Browser(source).cookies)
    assert asyncio.run(other.get("/console/datasets")).status_code == 200
    signed_in = asyncio.run(other.post("/console/sign-in", data={"token": source.token}))
    assert "Secure" in signed_in.headers["set-cookie"].split("; ")


def test_the_fleet_puts_what_needs_attention_first_and_finds_an_asset(target, used, asset):
    def listed(query):
        return re.findall(r'<th scope="row".*?>([\w-]+)</a>', Browser(target).text_of(f"/assets?{query}"))

    assert listed("") == [each.name for each in target.client.assets(order="attention")][:50]
    assert used in listed("only=attention")
    assert asset not in listed("only=attention")
    assert listed(f"find={asset[1:].upper()}") == [asset]


def test_a_session_ends_with_signing_out_and_with_its_token(target, name):
    leaving = Browser(target)
    kept = {"Cookie": leaving.signed_in.headers["set-cookie"].split(";")[0]}
    assert target.http.get("/console/jobs", headers=kept).status_code == 200
    leaving.submit("/sign-out")
    assert target.http.get("/console/jobs", headers=kept).status_code == 303

    revoked = Browser(target, token_for(target, "R", name))
    target.client.revoke_token(name)
    token_for(target, "A", name)  # which may get the revoked one's id
    assert revoked.get("/jobs").status_code == 303

    expiring = httpx.Client(base_url=f"{target.url}/console", trust_env=False)
    expiring.post("/sign-in", data={"token": target.client.create_token(f"{name}-2", "operator", days=2e-5).token})
    wait_for(lambda: expiring.get("/jobs").status_code == 303)


@pytest.mark.parametrize("then", ["//example.invalid", "/console//example.invalid", "/console/../v1/audit", "/v1/jobs"])
def test_signing_in_leads_only_to_the_consoles_own_pages(source, then):
    def led_to(then):
        return source.http_with(None).post("/console/sign-in", data={"token": source.token, "then": then})

    assert led_to(then).headers["location"] == "/console/"
    assert led_to("/console/models").headers["location"] == "/console/models"


def test_a_form_from_elsewhere_does_nothing(source, target, name):
    browser = Browser(source)
    refused = [
        browser.submit("/datasets", name=name, csrf=""),
        browser.submit("/datasets", name=name, csrf=Browser(source).csrf),
        browser.submit("/datasets", name=name, headers={"Sec-Fetch-Site": "same-site"}),
        browser.submit("/datasets", name=name, headers={"Origin": target.url}),
        browser.submit("/sign-in", token=source.token, headers={"Sec-Fetch-Site": "cross-site"}),
    ]
    assert {response.status_code for response in refused} == {403}
    assert browser.submit("/datasets", name=name, headers={"Origin": source.url}).status_code == 303
    assert "already a dataset" in errors_in(browser.submit("/datasets", name=name))[""]


def test_roles_and_sizes_are_checked_before_a_body_is_sent(source, dataset, name):
    def status(browser, path, size):
        cookie = "; ".join(map("=".join, browser.cookies.items())) if browser else "none=1"
        url = httpx.URL(source.url)
        lines = [f"POST /console{path} HTTP/1.1", f"Host: {url.netloc.decode()}", f"Cookie: {cookie}"]
        lines += ["Content-Type: multipart/form-data; boundary=b", f"Content-Length: {size}", "Expect: 100-continue"]
        with socket.create_connection((url.host, url.port), timeout=30) as connection:
            connection.sendall("\r\n".join([*lines, "", ""]).encode())
            return int(connection.recv(100).split()[1])

    upload, administrator = f"/datasets/{dataset}/recordings", Browser(source)
    assert status(administrator, upload, 2**30) == 100
    assert status(administrator, upload, 2**34) == 413
    assert status(administrator, "/datasets", 2**21) == 413
    assert status(Browser(source, token_for(source, "R", name)), upload, 2**30) == 403
    assert status(None, upload, 2**30) == 303


@pytest.mark.parametrize("folder", ["rig/", ""])
def test_a_manifest_gives_the_labels_and_may_list_a_file_twice(source, dataset, folders, folder):
    content = next((folders / "lab" / "jam").iterdir()).read_bytes()
    manifest = b"file,label,start,end\na.csv,healthy,0,3\na.csv,jam,3,6\n"
    files = [("files", (f"{folder}a.csv", content)), ("files", (f"{folder}manifest.csv", manifest))]
    assert Browser(source).submit(f"/datasets/{dataset}/recordings", files, rate=500).status_code == 303
    assert sorted((each.label, each.samples) for each in source.client.recordings(dataset)) == [
        ("healthy", 1500),
        ("jam", 1500),
    ]


@pytest.mark.parametrize(("size", "times"), [(1, 10_001), (2**22, 2049)])
def test_a_manifest_cannot_make_an_upload_larger_than_rest_takes(source, dataset, size, times):
    manifest = "file,label,start\n" + "".join(f"a.csv,jam,{start}\n" for start in range(times))
    files = [("files", ("a.csv", b"1" * size)), ("files", ("manifest.csv", manifest.encode()))]
    response = Browser(source).submit(f"/datasets/{dataset}/recordings", files, rate=500)
    assert "Split the manifest" in errors_in(response).get("files", "")


@pytest.mark.parametrize(
    "files",
    [
        {"lab/../../../../escaped.csv": b"a\n1"},
        {"/escaped.csv": b"a\n1"},
        {"lab/a": b"", "lab/a/b.csv": b""},
        {f"lab/{'long' * 100}.csv": b""},
        {"lab/manifest.csv": f"file,label\n{__file__},jam\n".encode()},
    ],
)
def test_a_folders_names_and_manifest_stay_inside_it(source, dataset, files):
    parts = [("files", each) for each in files.items()]
    response = Browser(source).submit(f"/datasets/{dataset}/recordings", parts, rate=500)
    assert response.status_code == 422
    assert re.search("cannot be a path|outside its folder", *errors_in(response).values())
    assert not list(source.home.parent.rglob("escaped.csv"))


def test_an_operators_folders_are_never_labels_and_files_keep_their_time(target, asset, folders):
    parts = folder_as_parts(folders / "field")
    times = ["2024-05-06T07:08:09.000Z"] * len(parts)
    Browser(target).submit(f"/assets/{asset}/recordings", parts, rate=500, modified_at=times)
    stored = target.client.recordings(asset)
    assert len(stored) == len(parts)
    assert {(each.label, str(each.recorded_at.date())) for each in stored} == {(None, "2024-05-06")}


def test_labelling_and_adapting_again_keeps_the_pool_and_the_period(target, pulled, folders, name):
    target.client.create_asset(name, pulled.name, pulled.source, tags=[name])
    browser, upload = Browser(target), f"/assets/{name}/recordings"
    browser.submit(upload, folder_as_parts(folders / "field" / "healthy"), rate=500, recorded_at="2020-01-01")
    browser.submit(upload, folder_as_parts(folders / "field" / "jam"), rate=500)

    def finish(response):
        assert not target.client.wait_for_batch(response.headers["location"].rsplit("/")[-1]).failures

    finish(browser.submit("/batches", tag=name, pool="true", until="2021-01-01"))
    first, *_ = target.client.asset_model(name, 2).to_label
    assert "at least one" in errors_in(browser.submit(f"/assets/{name}/models/2/labels"))[""]
    finish(browser.submit(f"/assets/{name}/models/2/labels", **{f"label-{first.recording_id}": "healthy"}))
    again = target.client.asset_model(name, 3)
    assert (again.pool, again.report.anchors, again.report.recordings) == (name, 1, 6)


def test_labels_are_stored_before_the_recordings_are_checked_for_a_job(target, asset, folders):
    """Checking loads them all, which must not happen under the write lock."""
    target.client.upload(asset, find_files(folders / "field" / "healthy")[:2], READING)
    first, *_ = adapt(target, asset).to_label
    target.client.change_asset(asset, replaced_at=datetime.now(UTC))
    refused = Browser(target).submit(f"/assets/{asset}/models/2/labels", **{f"label-{first.recording_id}": "healthy"})
    assert "no recordings from that period" in errors_in(refused)[""]
    assert [each.id for each in target.client.recordings(asset) if each.label] == [first.recording_id]


def test_a_later_version_gives_the_classes_to_label_and_a_pools_report_outlasts_unsuited_recordings(
    source, target, folders, name
):
    owner, operator = source.client, target.client
    owner.create_dataset(name)
    for labels, window in ((("healthy", "jam"), 256), (("spall",), 128)):
        for label in labels:
            files = [replace(file, label=label) for file in find_files(folders / "lab" / label)]
            owner.upload(name, files, READING)
        version = owner.wait(owner.train(TrainingRequest(dataset=name, window=window)).id)
        owner.publish(name, version, override="test data")
    operator.add_source(name, owner.invite(name, [name]).invitation)
    operator.pull(name, name, 1)
    for member in (name, f"{name}-b"):
        operator.create_asset(member, name, tags=[name])
        operator.upload(member, find_files(folders / "field" / "jam")[:1], READING)
    operator.pull(name, name, 2)
    browser = Browser(target)
    short = "\n".join(find_files(folders / "field")[0].path.read_text().splitlines()[:200])  # for version 2 alone
    browser.submit(f"/assets/{name}/recordings", [("files", ("short.csv", short))], rate=500)
    batch = operator.adapt_many(BatchRequest(tag=name, pool=True, version=1))
    assert not operator.wait_for_batch(batch.id).failures
    assert '<option value="spall"' in browser.text_of(f"/assets/{name}/recordings")
    assert "Features before and after" in browser.text_of(f"/assets/{name}/models/2/report.html")


def test_a_cancelled_batch_is_not_shown_as_finished(target, name):
    batch = target.client.adapt_many(BatchRequest(assets=[f"{name}-{n}" for n in range(50)]))
    assert target.client.cancel_batch(batch.id).jobs["cancelled"]
    assert "</i>Cancelled" in Browser(target).text_of(f"/jobs/batches/{batch.id}")


def test_an_assets_settings_are_saved_and_cleared(target, asset):
    browser, path = Browser(target), f"/assets/{asset}/settings"
    browser.submit(path, tags="left, wing", silent_hours=2, replaced_at="2026-03-01T14:30Z")
    assert 'value="2026-03-01T14:30:00+00:00"' in browser.text_of(path)
    assert (target.client.asset(asset).tags, target.client.asset(asset).silent_hours) == (["left", "wing"], 2)
    assert set(errors_in(browser.submit(path, tags="<b>", replaced_at="soon"))) == {"tags", "replaced_at"}
    browser.submit(path, tags="", replaced_at="")
    assert (target.client.asset(asset).tags, target.client.asset(asset).replaced_at) == ([], None)


def test_a_recording_is_labelled_and_removed_and_its_asset_deleted(target, asset, folders):
    first, *others = target.client.upload(asset, find_files(folders / "field" / "jam"), READING).added
    browser, path = Browser(target), f"/assets/{asset}/recordings/{first.id}"
    for label in ("jam", None):
        browser.submit(path, label=label or "")
        assert {each.id: each.label for each in target.client.recordings(asset)}[first.id] == label
    browser.submit(f"{path}/remove")
    assert len(target.client.recordings(asset)) == len(others)
    browser.submit(f"/assets/{asset}/delete")
    assert browser.get(f"/assets/{asset}").status_code == 404


def test_a_datasets_recording_is_removed_and_the_dataset_deleted(source, dataset, folders):
    browser, path = Browser(source), f"/datasets/{dataset}"
    assert 'name="label"' in browser.text_of(path)
    browser.submit(f"{path}/recordings", folder_as_parts(folders / "lab" / "jam"), rate=500, label="stuck")
    browser.submit(f"{path}/recordings/{source.client.recordings(dataset)[0].id}/remove")
    assert [each.label for each in source.client.recordings(dataset)] == ["stuck"] * 5
    browser.submit(f"{path}/delete")
    assert browser.get(path).status_code == 404


def test_a_new_token_is_shown_once_and_can_be_revoked(source, name):
    browser = Browser(source)
    token = re.search(r">(ff_.+?)<", browser.submit("/tokens", name=name, role="read-only").text)[1]
    assert source.http_with(token).get("/v1/jobs").is_success
    assert token not in browser.text_of("/tokens")
    browser.submit(f"/tokens/{name}/revoke")
    assert source.http_with(token).get("/v1/jobs").status_code == 401


def test_a_file_carried_by_hand_is_imported(source, target, pulled):
    content = Browser(source).get(f"/models/{pulled.name}/versions/1/weights").content
    browser = Browser(target)
    assert browser.submit("/models/import", {"file": content}, source=pulled.source).status_code == 303
    assert browser.submit("/models/import", {"file": content[:-1]}, source=pulled.source).status_code == 422
    assert list(errors_in(browser.submit("/models/import", source=pulled.source))) == ["file"]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_figures_keep_any_name_as_text(model, lab):
    odd = "<svg onload=a>$^$\x01"
    recording = changed(lab[0], lab[0].samples, channels=(odd, "b", "c", "d"))
    timeline = signal_with_timeline(recording, model.predict(lab[0])[0], [*model.manifest.classes, odd], None, 9)
    for svg in (signal_and_spectrum(recording), timeline):
        assert odd.replace("\x01", "?") in ElementTree.parse(io.StringIO(svg)).getroot().itertext()


def test_a_timeline_shades_a_brief_late_fault_and_stays_small_however_it_flickers(lab):
    labels = ["healthy", "spall"] * 5000 + ["healthy"] * 9000 + ["jam"] + ["healthy"] * 999
    timeline = [
        WindowDiagnosis(start=n, end=n + 1, label=label, confidence=1, unfamiliar=False)
        for n, label in enumerate(labels)
    ]
    found = Diagnosis(recording="", label="jam", confidence=1, unfamiliar=False, problems=[], timeline=timeline)
    classes = ["healthy", "jam", "spall"]
    svg = signal_with_timeline(ff.Recording(np.zeros(len(labels)), 1), found, classes, "healthy", 9)
    colour = styles_of(classes)["jam"][0]
    shapes = [each for each in ElementTree.fromstring(svg).iter() if f"fill: {colour}" in each.get("style", "")]
    assert len(shapes) == 2  # in its lane, and over the signal
    assert len(svg) < 500_000


def test_the_consoles_import_nothing_heavy_until_a_figure_is_asked_for():
    code = "import sys, faultferry_source.app, faultferry_target.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "sklearn"} & set(loaded)
