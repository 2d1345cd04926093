"""Both consoles in a real browser. With SCREENSHOTS=folder, each page is also saved, wide and narrow."""

import os
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from conftest import missing
from faultferry.recordings import simulator
from support import changed, wait_for

OFFLINE = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
MARKUP = "<img src=x onerror=alert(1)>$^$"
PICTURES_ARE_DRAWN = """new Promise(requestAnimationFrame).then(() => [...document.images]
    .map(image => Object.assign(image, {loading: 'eager'})).every(image => image.complete && image.naturalWidth))"""
UNLABELLED_FIELDS = """[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
    .filter(field => !field.labels.length).map(field => field.name)"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        missing("Chromium is not on PATH: install Debian's chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE.split())


@pytest.fixture
def page(browser, source, target):
    """Fails on any alert, script error, breach of the content security policy, or request to another address."""
    faults = []
    with browser.new_context(viewport=WIDE) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("dialog", lambda box: box.accept() if box.type == "confirm" else (faults.append(box), box.dismiss()))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        own = (f"{source.url}/", f"{target.url}/", "file:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield page
    assert faults == []


def look(page, title):
    """Every picture is drawn, every field has a label, and nothing spills over the side of a wide or narrow screen."""
    for size, viewport in {"narrow": NARROW, "wide": WIDE}.items():
        page.set_viewport_size(viewport)
        wait_for(lambda: page.evaluate(PICTURES_ARE_DRAWN))
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{title}-{size}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    assert page.evaluate(UNLABELLED_FIELDS) == []
    assert page.locator("[onerror]").count() == 0


def sign_in(page, site, token=None):
    page.goto(site.url)
    page.get_by_label("Token").fill(token or site.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def arrive(page, heading):
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)


def drop(page, *paths):
    """As a file manager would."""
    page.locator(".drop").scroll_into_view_if_needed()
    box, devtools = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": box["x"] + 20, "y": box["y"] + 20, "data": data})
    expect(page.locator(".drop output")).to_contain_text(re.compile(r"\d+ files?:"))


def error_beside(page, field):
    return page.locator(f"[data-field={field}]").get_by_role("alert")


def with_markup(recordings):
    """In a class, a channel and each file's name."""
    channels = (*simulator.CHANNELS[:-1], "<b>$^$")
    return [
        changed(
            each, each.samples, label=each.label.replace("spall", MARKUP), channels=channels, name=MARKUP + each.name
        )
        for each in recordings
    ]


def test_from_the_owners_folder_to_the_operators_diagnosis(page, source, target, lab, field, later, name, tmp_path):
    simulator.save(with_markup(lab), tmp_path / "lab")
    (tmp_path / "lab" / "README.md").write_text("Simulated.")
    simulator.save([each for each in with_markup(field) if each.label == "healthy"], tmp_path / "new")
    simulator.save(with_markup(field), tmp_path / "field")
    simulator.save(with_markup(later), tmp_path / "later")
    invitation = the_owner_publishes(page, source, name, tmp_path)
    the_operator_pulls(page, target, name, invitation)
    the_operator_adapts(page, name, tmp_path)
    the_operator_diagnoses(page, name, tmp_path)
    the_owner_revokes(page, source, name)


def the_owner_publishes(page, source, name, folder):
    page.goto(source.url)
    page.get_by_label("Token").fill("mistyped")
    press(page, "Sign in")
    expect(error_beside(page, "token")).to_contain_text("Paste it again")
    look(page, "sign-in")
    sign_in(page, source)
    look(page, "owner-datasets")

    page.get_by_label("Name").fill(MARKUP)
    press(page, "Create dataset")
    expect(error_beside(page, "name")).to_contain_text("Use only letters")
    expect(page.get_by_label("Name")).to_be_focused()
    page.get_by_label("Name").fill(name)
    press(page, "Create dataset")
    arrive(page, name)
    look(page, "owner-dataset-empty")

    drop(page, folder / "lab")
    press(page, "Upload")
    expect(error_beside(page, "rate")).to_contain_text(MARKUP)
    look(page, "owner-dataset-refused")
    page.get_by_label("Rate").fill("500")  # the folder is still chosen
    press(page, "Upload")
    expect(page.get_by_role("status").first).to_contain_text(re.compile("Stored 24 recordings.*README.md", re.S))
    expect(page.get_by_alt_text(f"Signal and spectrum of {MARKUP}")).to_be_attached()
    look(page, "owner-dataset")

    press(page, "Train")
    arrive(page, f"{name} version 1")
    expect(page.get_by_role("group", name="Accuracy by class")).to_contain_text(MARKUP)
    expect(page.get_by_role("region", name="Disclosure")).to_contain_text("Membership audit: too little data")
    look(page, "owner-version")
    page.get_by_label("Override").fill("test data")
    press(page, "Publish")
    follow(page, "Invite a partner")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("checkbox", name=name).check()
    press(page, "Create invitation")
    invitation = page.get_by_label(f"Invitation for {name}").input_value()
    look(page, "owner-invitation")
    return invitation


def the_operator_pulls(page, target, name, invitation):
    sign_in(page, target)
    look(page, "operator-fleet-first")
    follow(page, "Sources")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Invitation").fill(invitation[:-20])
    press(page, "Add source")
    expect(error_beside(page, "invitation")).to_be_visible()
    look(page, "operator-sources")
    page.get_by_label("Invitation").fill(invitation)
    press(page, "Add source")
    arrive(page, f"What {name} offers")
    look(page, "operator-offer")
    press(page, f"Pull {name} version 1")
    expect(page.get_by_role("status")).to_contain_text("Its digest and signature hold")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Model", exact=True).select_option(f"{name}, from {name}")
    page.get_by_label("Tags").fill(name)
    press(page, "Add asset")
    arrive(page, name)
    look(page, "operator-commission")
    follow(page, "Recordings")
    look(page, "operator-recordings-empty")


def the_operator_adapts(page, name, folder):
    page.get_by_label("Choose a folder").set_input_files(folder / "new")
    page.get_by_label("Rate").fill("500")
    press(page, "Upload")
    expect(page.get_by_role("status").first).to_contain_text("Stored 6 recordings")
    look(page, "operator-recordings")
    press(page, "Adapt")
    arrive(page, f"Model 2 of {name}")
    expect(page.get_by_text("Kept as it was, and not trusted")).to_be_visible()
    expect(page.get_by_text("Anchors0")).to_be_visible()  # although their folder is called healthy
    look(page, "operator-report-untrusted")

    follow(page, "See its signal")
    look(page, "operator-recording")
    page.go_back()
    suggested = page.get_by_role("region", name="Label a few recordings").get_by_role("combobox").all()
    for choice in suggested:
        choice.select_option("healthy")
    press(page, "Save labels and adapt again")
    arrive(page, f"Model 3 of {name}")
    expect(page.get_by_text(f"Anchors{len(suggested)}")).to_be_visible()

    follow(page, name)
    follow(page, "Recordings")
    drop(page, *(folder / "field").iterdir())
    page.get_by_label("Rate").fill("500")
    press(page, "Upload")
    expect(page.get_by_role("status").first).to_contain_text("Stored 18 recordings. Passed over 6")
    press(page, "Adapt")
    arrive(page, f"Model 4 of {name}")
    expect(page.get_by_text("Adapted, and trusted")).to_be_visible()
    look(page, "operator-report")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    download.value.save_as(saved := folder / "report.html")
    follow(page, name)
    follow(page, "Models")
    press(page, "Roll back to model 1")
    expect(page.get_by_role("status")).to_contain_text("Model 1 now diagnoses")
    press(page, "Activate model 4")
    expect(page.get_by_role("status")).to_contain_text("Model 4 now diagnoses")
    look(page, "operator-asset-models")

    models = page.url
    page.goto(saved.as_uri())
    assert not re.search(r'(src|href)="(?!data:)', saved.read_text())
    expect(page.get_by_role("group", name="Class shares")).to_contain_text(MARKUP)
    expect(page.get_by_role("img")).to_have_count(2)
    look(page, "operator-report-file")
    page.goto(models)


def the_operator_diagnoses(page, name, folder):
    follow(page, "Diagnoses")
    look(page, "operator-asset-empty")
    page.get_by_label("Choose files").set_input_files(sorted((folder / "later" / MARKUP).iterdir()))
    page.get_by_label("Rate").fill("500")
    press(page, "Diagnose")
    expect(page.get_by_role("status").first).to_contain_text(f"Diagnosed 6 recordings: 6 {MARKUP}")
    look(page, "operator-asset")
    follow(page, f"{MARKUP}simulated-3.csv")
    expect(page.get_by_role("group", name="Stretches")).to_contain_text(MARKUP)
    look(page, "operator-diagnosis")

    follow(page, "Fleet")
    page.get_by_role("link", name="Need attention").click()
    expect(page.get_by_role("row", name=name)).to_contain_text("5 of the latest 5 recordings are not healthy")
    look(page, "operator-fleet")
    page.get_by_label("Assets", exact=True).last.select_option(name)
    press(page, "Adapt them")
    expect(page.get_by_text("succeeded1")).to_be_visible()
    look(page, "operator-batch")


def the_owner_revokes(page, source, name):
    page.goto(f"{source.url}/console/partners")  # still signed in, although both sites are on one host
    expect(page.get_by_role("group", name="Pulls").get_by_role("row").nth(1)).to_contain_text(f"{name} version 1")
    press(page, f"Revoke {name}")
    expect(page.get_by_role("status")).to_contain_text(f"Revoked {name}")
    look(page, "owner-partners")
    for title in ("Models", "Jobs", "Tokens", "Audit"):
        follow(page, title)
        look(page, f"owner-{title}")
    press(page, "Sign out")
    arrive(page, "Sign in")


def test_from_a_new_asset_to_an_alarm_and_its_answer(page, target, asset, field, later, tmp_path):
    simulator.save([each for each in field if each.label == "healthy"], tmp_path)
    target.client.change_asset(asset, tags=[asset])
    sign_in(page, target)
    page.goto(f"{target.url}/console/assets/{asset}")
    follow(page, "Commission it with healthy recordings")
    drop(page, tmp_path / "healthy")
    page.get_by_label("Rate").fill("500")
    press(page, "Commission")
    arrive(page, f"Model 2 of {asset}")
    for recording in [each for each in later if each.label == "jam"][:2]:
        target.client.diagnose_recording(asset, recording)

    follow(page, asset)
    follow(page, "See 1 open alarm")
    look(page, "operator-alarms")
    follow(page, f"{asset}: unfamiliar state")
    page.get_by_text("Shelve it for a time").click()
    page.get_by_label("Why it can wait").fill(MARKUP)
    press(page, "Shelve")
    expect(page.get_by_role("group", name="History")).to_contain_text(MARKUP)
    look(page, "operator-alarm")
    press(page, "Send feedback")
    expect(error_beside(page, "truth")).to_contain_text("Choose")
    page.get_by_label("What did you find?").select_option("Wrong: it was jam")
    press(page, "Send feedback")
    arrive(page, f"Model 3 of {asset}")

    follow(page, "Alarms")
    follow(page, "Sensitivity")
    page.get_by_label(f"Sensitivity of {asset}").select_option("High")
    press(page, f"Save {asset}")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    look(page, "operator-tags")
    follow(page, "Alarms")
    follow(page, "Named faults")
    look(page, "operator-faults")
    page.goto(f"{target.url}/console/assets/{asset}/settings")
    page.get_by_label("Part replaced at").fill(datetime.now(UTC).isoformat())
    press(page, "Save")
    expect(page.get_by_role("status").first).to_contain_text("give the new part a baseline")
    assert [each.label for each in target.client.alarms(asset=asset, state="cleared")] == ["jam"]


def test_a_running_job_shows_its_progress_and_is_cancelled_by_keyboard(page, source, published):
    sign_in(page, source)
    page.keyboard.press("Tab")
    expect(page.locator("main :focus")).to_have_count(1)
    page.goto(f"{source.url}/console/datasets/{published}")
    page.get_by_text("Training options").press("Enter")
    page.get_by_label("Method").select_option("sfuda")
    page.get_by_role("button", name="Train").press("Enter")
    arrive(page, f"Training {published}")
    expect(page.get_by_role("progressbar")).not_to_have_attribute("value", re.compile(r"^0(\.0)?$"))
    look(page, "owner-job")
    page.get_by_role("button", name="Cancel job").press("Enter")
    expect(page.get_by_text("Nothing was stored")).to_be_visible()


def test_a_diagnose_only_token_gets_one_page(page, target, asset, folders, name):
    sign_in(page, target, target.client.create_token(name, "diagnose-only").token)
    expect(page.get_by_role("navigation", name="Main").get_by_role("link")).to_have_text(["Diagnose"])
    page.get_by_label("Asset").fill(asset)
    drop(page, folders / "lab" / "jam")
    page.get_by_label("Rate").fill("500")
    press(page, "Diagnose")
    expect(page.get_by_role("row").nth(1)).to_contain_text(re.compile(r"\.csv.* Hz\s+.jam"))
    look(page, "operator-diagnose")
    page.goto(f"{target.url}/console/assets")
    arrive(page, "Forbidden")
    look(page, "forbidden")
