"""A file counts once towards attention, however it is split, and however often or late it arrives."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultferry.recordings.reading import find_files
from faultferry_target.cli import app
from support import READING, adapt, run

START = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def samples(lab):
    """Of the machine that the model was trained on. Each number gives others."""

    def of(state, number=0):
        if state == "stopped":
            return np.random.default_rng(number).normal(scale=1e-3, size=(1024, 4))
        return next(each for each in lab if each.label == state).samples[number : number + 2048].copy()

    return of


@pytest.fixture(scope="module")
def send(target, lab):
    def post(asset, values, hour=None, **headers):
        rows = "\n".join([",".join(lab[0].channels), *(",".join(map(str, row)) for row in values.tolist())])
        form = {"rate": lab[0].rate} | ({} if hour is None else {"recorded_at": str(START + timedelta(hours=hour))})
        return target.http.post(
            f"/v1/assets/{asset}/diagnose", files={"files": ("a.csv", rows)}, data=form, headers=headers
        )

    return post


def with_holes(values, rows):
    values[list(rows)] = np.nan
    return values


files = st.tuples(st.sampled_from(["healthy", "jam", "stopped"]), st.integers(0, 6), st.booleans(), st.integers(1, 2))


@settings(max_examples=12)
@given(st.lists(files, min_size=2, max_size=9), st.randoms(use_true_random=False))
def test_attention_is_the_same_in_any_order_with_any_gaps_and_repeats(target, pulled, samples, send, history, random):
    asset = target.client.create_asset(f"n{uuid.uuid4().hex[:8]}", pulled.name, pulled.source).name
    arrivals = [number for number, (*_, times) in enumerate(history) for _ in range(times)]
    for number in random.sample(arrivals, len(arrivals)):
        state, hour, is_split, _ = history[number]
        # Split so that its last part, which starts latest, is healthy.
        parts = [samples(state, number), *[np.full((1, 4), np.nan), samples("healthy", 20 + number)] * is_split]
        send(asset, np.concatenate(parts), hour).raise_for_status()
    running = [
        (hour, state == "jam", is_split) for state, hour, is_split, _ in history if is_split or state != "stopped"
    ]
    latest = sorted(running, key=lambda each: (each[0], each[2] and not each[1], each[1]))
    raised, held = (sum(is_faulty for _, is_faulty, _ in latest[-files:]) >= 2 for files in (5, 10))
    assert raised <= target.client.asset(asset).attention <= held, "only within the deadband may the order matter"
    assert len(target.client.diagnoses(asset)) == sum(1 + is_split for _, _, is_split, _ in history)


def test_neither_parts_nor_repeats_nor_a_standstill_clear_it(target, asset, samples, send):
    (first,) = {tuple(send(asset, samples("jam")).json()["ids"]) for _ in range(2)}
    assert (len(first), target.client.asset(asset).attention) == (1, False)
    send(asset, samples("jam", 1))
    assert len(send(asset, with_holes(samples("healthy"), range(290, 2000, 290))).json()["ids"]) == 7
    for number in range(4):
        send(asset, samples("healthy", 1))
        send(asset, samples("stopped", number))
    found = target.client.asset(asset)
    assert (found.attention, found.latest.state, found.latest.healthy) == (True, "STOPPED", False)
    assert found.reason.startswith("2 of the latest 4 recordings")
    assert "STOPPED" in run(app, "diagnoses", asset, "--home", target.home).stdout


def test_repeats_that_arrive_together_are_one_diagnosis(target, asset, samples, send):
    with ThreadPoolExecutor(4) as pool:
        ids = pool.map(lambda _: send(asset, samples("healthy"), 0).json()["ids"][0], range(8))
    assert set(ids) == {each.id for each in target.client.diagnoses(asset)[:1]}


def test_a_dead_sensor_raises_it_though_its_samples_are_always_alike(target, asset, send):
    for _ in range(2):
        send(asset, np.zeros((300, 4)))
    assert target.client.asset(asset).attention


def test_a_clock_that_was_never_set_hides_no_fault(target, asset, samples, send):
    for number in range(5):
        send(asset, samples("healthy", number), number)
    for number in range(2):
        assert "before 2001" in send(asset, samples("jam", number), -26 * 8766).json()["notes"][0]
    assert target.client.asset(asset).attention


def test_a_newer_model_replaces_a_diagnosis_but_not_that_of_a_retry(target, asset, folders, samples, send):
    key = {"Idempotency-Key": "one"}
    first = send(asset, samples("jam"), 0, **key).json()
    healthy = find_files(folders / "field" / "healthy")
    target.client.diagnose(asset, healthy, READING)
    assert target.client.asset(asset).attention, "the shift should mislead the source model"
    target.client.upload(asset, find_files(folders / "field"), READING)
    target.client.activate(asset, adapt(target, asset).number)
    assert send(asset, samples("jam"), 0, **key).json() == first
    assert send(asset, samples("jam", 1), 0, **key).status_code == 422
    target.client.diagnose(asset, healthy, READING)
    assert not target.client.asset(asset).attention
    models = [each.model for each in target.client.diagnoses(asset)]
    assert (models.count(1), models.count(2)) == (1 + len(healthy), len(healthy))
    target.client.delete_asset(asset)


def test_overloads_and_undiagnosed_shares_are_not_healthy_at_a_site(target, asset, lab, samples, send):
    overloaded = samples("healthy").astype(float)
    overloaded[[100, 1500], 1] = 9.9e37
    body = {"samples": overloaded.tolist(), "rate": lab[0].rate, "channels": lab[0].channels}
    for answer in (send(asset, overloaded), target.http.post(f"/v1/assets/{asset}/diagnose/samples", json=body)):
        (found,) = answer.json()["diagnoses"]
        assert found["unfamiliar"]
        assert found["problems"][0].startswith('Channel "current" is overloaded in 2 samples')
    send(asset, with_holes(samples("healthy", 1), range(1200, 2048, 50)))
    latest = target.client.diagnoses(asset)[-1]
    assert (latest.healthy, latest.problems[0][:33]) == (False, "41% of the file was not diagnosed")
