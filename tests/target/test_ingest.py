"""Ingestion, with the shared site, a real Mosquitto and real folders. The recordings are simulated."""

import json
import os
import struct
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile
import trustme

import faultferry as ff
from conftest import missing
from faultferry.errors import RecordingError, SiteError
from faultferry.recordings.options import ReadOptions
from faultferry.service import samples as forms
from faultferry.service.connection import Connection
from faultferry.service.target_client import TargetClient
from faultferry_target.cli import app
from faultferry_target.ingest import sending
from faultferry_target.ingest.commands import run_ingest
from faultferry_target.ingest.folder import Files
from faultferry_target.ingest.messages import needs_a_key
from faultferry_target.ingest.options import IngestOptions
from faultferry_target.ingest.state import KEYS_KEPT, Diagnosed, Digests, State, Version
from faultferry_target.ingest.watching import Watcher
from support import READING, run, wait_for
from support.containers import BASE, Project, configuration
from support.deployment import Deployment
from support.ingest_kills import kill_while_ingesting, publishing
from support.servers import Mosquitto, program

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
SECRET = "pass/word@7"


@pytest.fixture
def mosquitto():
    if not program(Mosquitto.PROGRAM):
        missing("Mosquitto is not installed: .ci/run installs it")
    with ExitStack() as brokers:
        yield lambda *settings, **options: brokers.enter_context(Mosquitto(*settings, **options))


@pytest.fixture
def piece(lab):
    """A different stretch of a state for each number."""

    def cut(label, number=0, rows=600, **facts):
        whole = next(each for each in lab if each.label == label)
        facts = {"name": f"r{number}", "channels": whole.channels} | facts
        return ff.Recording(whole.samples[number : number + rows], whole.rate, **facts)

    return cut


@pytest.fixture
def gateway(target, name, tmp_path):
    """A connection with a diagnose-only token."""
    (token := tmp_path / "token").write_text(target.client.create_token(name, "diagnose-only").token)
    return Connection(url=target.url, token_file=token, home=tmp_path / "home")


@pytest.fixture
def state(tmp_path):
    with closing(State(tmp_path / "state")) as opened:
        yield opened


@pytest.fixture
def ingesting(gateway, tmp_path, capsys):
    @contextmanager
    def running(reading=None, *, wait=True, **options):
        stop, options = threading.Event(), IngestOptions(state=tmp_path / "state", **options)
        thread = threading.Thread(target=run_ingest, args=(options, reading or ReadOptions(), gateway, stop))
        thread.start()
        try:
            wait_for(lambda: not wait or "Taking recordings" in capsys.readouterr().out)
            yield tmp_path / "state" / "set-aside"
        finally:
            stop.set()
            thread.join()

    return running


def as_json(recording, **changes):
    time = recording.recorded_at and recording.recorded_at.isoformat()
    body = {"samples": recording.samples.tolist(), "rate": recording.rate, "channels": recording.channels}
    return json.dumps(body | {"name": recording.name, "recorded_at": time} | changes).encode()


def packed(values, rate=500, time=0, **facts):
    """As the manual lays it out, and without the product's own encoder."""
    text, kind = json.dumps(facts).encode() if facts else b"", {"f": 1, "i": 2}[values.dtype.kind]
    rows, channels = values.shape
    return b"FFR1" + struct.pack("<HHIIdq", kind, channels, rows, len(text), rate, time) + text + values.tobytes()


def as_csv(recording):
    lines = [",".join(map(str, row)) for row in (recording.channels, *recording.samples)]
    return "\n".join([*lines, ""])


def names_at(target, asset):
    return [each.recording for each in sorted(target.client.diagnoses(asset), key=lambda each: each.id)]


def reasons_in(folder):
    return {path: path.read_text() for path in folder.rglob("*.reason.txt")}


def test_the_binary_form_keeps_all_that_json_does(piece):
    facts = {"units": {"current": "A"}, "speed": 1500, "orders": {"outer": 3.5}, "name": "née"}
    sent = piece("jam", recorded_at=NOON + timedelta(microseconds=1), **facts)
    for got in (forms.from_binary(forms.to_binary(sent)), forms.from_json(as_json(sent, **facts))):
        assert np.array_equal(got.samples, sent.samples)
        for field in ("rate", "channels", "recorded_at", *facts):
            assert getattr(got, field) == getattr(sent, field)


def test_int16_is_scaled_by_channel_and_only_its_lowest_value_is_an_overload():
    counts = np.array([[1, 32767], [-3, -32768], [2, -10]], "<i2")
    got = forms.from_binary(packed(counts, time=int(NOON.timestamp()) * 10**6, scale=[0.5, 2]))
    assert got.samples.tolist() == [[0.5, 65534], [-1.5, -20], [1, -20]]
    assert (got.recorded_at, got.rate, got.origin.overloads) == (NOON, 500, {"ch2": (1, 1)})


@pytest.mark.parametrize(("value", "rows"), [(9.9e37, 2), (np.inf, 2), (-np.inf, 2), (9.9e37, 100), (np.nan, 1)])
def test_overloads_and_nans_mean_the_same_in_both_forms(target, asset, piece, value, rows):
    recording = piece("healthy")
    (values := recording.samples.copy())[50 : 50 + rows, 1] = value
    path, facts = f"/v1/assets/{asset}/diagnose", {"channels": recording.channels, "name": recording.name}
    binary = target.http.post(f"{path}/binary", content=packed(values, recording.rate, **facts))
    body = as_json(recording, samples=values.astype(float).tolist())
    text = target.http.post(f"{path}/samples", content=body, headers={"Content-Type": "application/json"})
    assert binary.json() == text.json()
    assert ("is overloaded in 2 samples" if rows == 2 else "at sample 51 of channel 2") in binary.text


ONES = np.ones((4, 1), "<f4")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"RIFF" + packed(ONES)[4:], "with FFR1"),
        (packed(ONES)[:20], "header of 32 bytes"),
        (packed(ONES)[:-4], "has 44 bytes, but its header adds up to 48"),
        (packed(ONES) + b"\0", "has 49 bytes"),
        (b"FFR1" + struct.pack(">HHIIdq", 1, 1, 4, 0, 500, 0) + ONES.tobytes(), "little-endian"),
        (packed(ONES, rate=np.nan), "the rate nan"),
        (packed(ONES, time=2**62), "microseconds since 1970"),
        (packed(ONES, rpm=3), "rpm: Extra inputs"),
        (packed(ONES, scale=[2]), "float32 samples none"),
        (packed(ONES.astype("<i2")), "a scale for each channel"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_binary_recording_is_explained(content, message):
    with pytest.raises(RecordingError, match=message):
        forms.from_binary(content)


def test_messages_are_stored_once_and_in_order_through_a_restart_of_the_broker(
    target, asset, piece, mosquitto, ingesting
):
    broker = mosquitto()
    url, topic = f"mqtt://127.0.0.1:{broker.port}/plant/hall", f"plant/hall/{asset}/recordings"
    with ingesting(mqtt=url):
        pass
    dead = forms.to_binary(ff.Recording(np.zeros((600, 4)), 500, channels=piece("jam").channels, name="dead"))
    sent = [(as_json, forms.to_binary)[n % 2](piece("jam", n, recorded_at=NOON if n < 4 else None)) for n in range(8)]
    with publishing(broker) as publish:
        for content in (*sent, *sent, dead, dead, dead):
            publish(topic, content).wait_for_publish()
    broker.stop()
    broker.start()
    with ingesting(mqtt=url):
        wait_for(lambda: len(names_at(target, asset)) >= 11)
    assert names_at(target, asset) == [f"r{n}" for n in range(8)] + ["dead"] * 3


def test_bad_messages_are_set_aside_and_can_be_tried_again(target, pulled, asset, piece, mosquitto, ingesting):
    broker, good, later = mosquitto(), forms.to_binary(piece("jam")), f"{asset}-later"
    bad = {
        "neither a JSON object": (f"{asset}/recordings", b"\xff\xfe"),
        "header adds up": (f"{asset}/recordings", good[:-1]),
        "rate: Field required": (f"{asset}/recordings", b'{"samples": [1]}'),
        "at most 1 MiB as JSON": (f"{asset}/recordings", b"{" + b" " * 2**20),
        "half of a surrogate pair": (f"{asset}/recordings", as_json(piece("jam"), speed="\ud800")),
        "shorter than a window": (f"{asset}/recordings", forms.to_binary(piece("jam", rows=9))),
        "topic is not faultferry/<asset>/recordings": (f"{asset}/recording", good),
        "cannot be the name": ("../recordings", good),
        f'no asset "{later}"': (f"{later}/recordings", good),
    }
    with ingesting(mqtt=f"mqtt://127.0.0.1:{broker.port}") as set_aside, publishing(broker) as publish:
        for topic, content in (*bad.values(), (f"{asset}/recordings", good)):
            publish(f"faultferry/{topic}", content)
        wait_for(lambda: names_at(target, asset) and len([*set_aside.rglob("*.message")]) == len(bad))
        for problem, (_, content) in bad.items():
            (reason,) = (path for path, text in reasons_in(set_aside).items() if problem in text)
            kept = Path(str(reason).replace(".reason.txt", ".message"))
            assert kept.read_bytes() == content
        os.utime(kept, (NOON.timestamp(),) * 2)
        target.client.create_asset(later, pulled.name, pulled.source)
        reason.unlink()
        wait_for(lambda: not kept.exists())
    assert [(each.label, each.recorded_at) for each in target.client.diagnoses(later)] == [("jam", NOON)]


def test_a_message_is_neither_acknowledged_nor_set_aside_until_the_site_has_it(
    target, asset, piece, mosquitto, ingesting, gateway, caplog
):
    broker, token = mosquitto(), gateway.token_file.read_text()
    gateway.token_file.write_text("revoked")
    url = f"mqtt://127.0.0.1:{broker.port}"
    with ingesting(mqtt=url), publishing(broker) as publish:
        publish(f"faultferry/{asset}/recordings", forms.to_binary(piece("jam")))
        wait_for(lambda: "expired, revoked" in caplog.text)
    caplog.clear()
    with ingesting(mqtt=url) as set_aside:
        wait_for(lambda: "expired, revoked" in caplog.text)
        gateway.token_file.write_text(token)
        wait_for(lambda: names_at(target, asset) == ["r0"])
    assert not reasons_in(set_aside)


def test_a_dead_sensors_message_counts_once_if_its_answer_is_lost(
    target, asset, piece, mosquitto, ingesting, monkeypatch
):
    broker, send = mosquitto(), TargetClient.diagnose_message
    dead = as_json(piece("jam"), samples=np.zeros((600, 4)).tolist())

    def losing_the_answer(*arguments, **options):
        send(*arguments, **options)
        raise SiteError(500, "It failed.")

    url, topic = f"mqtt://127.0.0.1:{broker.port}", f"faultferry/{asset}/recordings"
    with monkeypatch.context() as patch, ingesting(mqtt=url), publishing(broker) as publish:
        patch.setattr(TargetClient, "diagnose_message", losing_the_answer)
        publish(topic, dead)
        wait_for(lambda: names_at(target, asset))
    broker.stop()
    broker.start()
    with ingesting(mqtt=url), publishing(broker) as publish:
        publish(topic, dead)
        publish(topic, as_json(piece("jam", 1)))
        wait_for(lambda: "r1" in names_at(target, asset))
    assert names_at(target, asset) == ["r0", "r0", "r1"]


@pytest.mark.parametrize("form", [as_json, forms.to_binary])
@pytest.mark.parametrize("changes_at", [None, 1, 2999])
@pytest.mark.parametrize("year", [None, 1980, 2026, 2150])
def test_only_a_dead_sensor_with_no_believable_time_costs_a_key(form, changes_at, year):
    values = np.stack([np.full(3000, 1.25), np.arange(3000) == changes_at], 1)
    content = form(ff.Recording(values, 500, recorded_at=year and NOON.replace(year=year)))
    assert needs_a_key(content) == (changes_at is None and year != 2026)


def test_a_packet_id_that_comes_round_again_gets_a_new_key(state):
    state._run("PRAGMA synchronous = OFF")
    first = state.key_for(7, b"same", is_redelivery=False)
    assert state.key_for(7, b"same", is_redelivery=True) == first
    assert (second := state.key_for(7, b"same", is_redelivery=False)) != first
    for packet in range(8, 8 + KEYS_KEPT):
        state.key_for(packet, b"same", is_redelivery=False)
    assert state.key_for(7, b"same", is_redelivery=True) != second


def test_mqtts_checks_the_broker_and_no_password_is_shown(mosquitto, ingesting, tmp_path, caplog, monkeypatch):
    (authority := trustme.CA()).cert_pem.write_to_path(trusted := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "broker.pem")
    broker = mosquitto(f"certfile {own}", f"keyfile {own}", users={"ferry": SECRET})
    url = f"mqtts://ferry:wrong-word@127.0.0.1:{broker.port}"
    with ingesting(mqtt=url, wait=False):
        wait_for(lambda: "CERTIFICATE_VERIFY_FAILED" in caplog.text)
    with ingesting(mqtt=url, mqtt_certificate=trusted, wait=False):
        wait_for(lambda: "refused the connection" in caplog.text)
    monkeypatch.setenv("FAULTFERRY_MQTT_PASSWORD", SECRET)
    with ingesting(mqtt=url, mqtt_certificate=trusted):
        pass
    assert "wrong-word" not in caplog.text
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either --folder or --mqtt"),
        (["--folder", "nowhere"], "nowhere is no folder"),
        (["--mqtt", f"mqtt://ferry:{SECRET}@127.0.0.1"], "FAULTFERRY_MQTT_PASSWORD"),
        (["--mqtt", "mqtt://127.0.0.1/plant/#"], "no wildcard"),
        (["--mqtt", "mqtt://127.0.0.1:99999"], "Port out of range"),
        (["--mqtt", "mqtt://127.0.0.1", "--rate", 100], "--rate is for files"),
        (["--mqtt", "mqtt://127.0.0.1", "--mqtt-certificate", "ca.pem"], "starts with mqtts://"),
    ],
)
def test_bad_options_are_explained(tmp_path, arguments, message):
    printed = run(app, "ingest", "--home", tmp_path, *arguments, status=1).output
    assert message in printed
    assert "word@7" not in printed


def test_one_state_serves_one_process(state, tmp_path):
    assert "any other ingest" in run(app, "ingest", "--folder", tmp_path, "--state", state.folder, status=1).output


def test_a_folder_is_diagnosed_once_across_restarts_and_left_as_it_is(
    target, pulled, asset, piece, ingesting, tmp_path, monkeypatch
):
    root, later = tmp_path / "plant", f"{asset}-later"
    files = {
        f"{asset}/2026/old.csv": as_csv(piece("jam")),
        f"{asset}/broken.npy": "not an array",
        f"{asset}/photo.jpg": "",
        f"{asset}/.hidden.csv": as_csv(piece("jam", 1)),
        f"{asset}/next.csv.part": as_csv(piece("jam", 2)),
        f"{later}/early.csv": as_csv(piece("jam", 3)),
        "loose.csv": as_csv(piece("jam", 4)),
    }
    for file, text in files.items():
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text(text)
    with ingesting(READING, folder=root, settle_seconds=0) as set_aside:
        wait_for(lambda: len(reasons_in(set_aside)) == 4 and names_at(target, asset))
        for problem in ("broken.npy", "in no format", "in no asset's folder", f'no asset "{later}"'):
            (reason,) = (path for path, text in reasons_in(set_aside).items() if problem in text)
        target.client.create_asset(later, pulled.name, pulled.source)
        reason.unlink()
        wait_for(lambda: names_at(target, later))
    assert {file: (root / file).read_text() for file in files} == files
    sent, send = [], TargetClient.diagnose
    monkeypatch.setattr(TargetClient, "diagnose", lambda *a, **k: sent.append(a[2][0].name) or send(*a, **k))
    os.utime(root / asset / "2026/old.csv", (NOON.timestamp(),) * 2)
    with ingesting(READING, folder=root, settle_seconds=0):
        (root / asset / "next.csv.part").rename(root / asset / "next.csv")
        wait_for(lambda: len(names_at(target, asset)) == 2)
    assert names_at(target, asset) == [f"{asset}/2026/old.csv", f"{asset}/next.csv"]
    assert set(sent) <= {f"{asset}/broken.npy", f"{asset}/next.csv"}


@pytest.mark.parametrize("extension", ["csv", "wav"])
def test_of_a_file_that_grows_only_what_is_new_is_diagnosed(target, asset, piece, gateway, state, tmp_path, extension):
    healthy, jam = piece("healthy", rows=1500), piece("jam", rows=1000)
    (path := tmp_path / asset / f"log.{extension}").parent.mkdir()
    with closing(sending.Sender(gateway, threading.Event())) as sender:
        files = Files(tmp_path, ReadOptions(rate=jam.rate, channels=",".join(jam.channels)), sender, state)
        for parts in ([healthy], [healthy, jam], [jam]):
            whole = ff.Recording(np.concatenate([part.samples for part in parts]), jam.rate, channels=jam.channels)
            if extension == "csv":
                path.write_text(as_csv(whole))
            else:
                soundfile.write(path, whole.samples, int(jam.rate), "FLOAT")
            files.take(path.relative_to(tmp_path), Version.of(path))
    stored = sorted(target.client.diagnoses(asset), key=lambda each: each.id)
    found = [(each.recording.removeprefix(f"{asset}/{path.name}"), each.label) for each in stored]
    assert found == [("", "healthy"), (" [3-5 s]", "jam"), ("", "jam")]


def test_a_file_that_was_locked_is_tried_again_by_itself(target, asset, piece, gateway, state, tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Permission denied")

    (path := tmp_path / asset / "a.csv").parent.mkdir()
    path.write_text(as_csv(piece("jam")))
    monkeypatch.setattr("faultferry_target.ingest.folder.COPY_AGAIN_SECONDS", 0)
    with closing(sending.Sender(gateway, threading.Event())) as sender:
        files = Files(tmp_path, READING, sender, state)
        with monkeypatch.context() as patch:
            patch.setattr("shutil.copyfile", locked)
            files.take(path.relative_to(tmp_path), Version.of(path))
        assert "Permission denied" in str(reasons_in(state.folder))
        files.take(path.relative_to(tmp_path), Version.of(path))
    assert (names_at(target, asset), reasons_in(state.folder)) == ([f"{asset}/a.csv"], {})


def test_a_file_is_waited_for_until_it_stops_changing(state, tmp_path):
    (path := tmp_path / "pump" / "a.csv").parent.mkdir()
    watcher = Watcher(tmp_path, state, 10)

    def settled(*times):
        return [len(watcher.settled_files(now)) for now in times]

    path.write_text("1,2\n")
    assert settled(0, 9) == [0, 0]
    path.write_text("1,2\n3,")
    assert settled(10, 21, 39, 40) == [0, 0, 0, 1]  # longer, since it ends in the middle of a line
    path.write_text("1,2\n3,4\n")
    assert settled(41, 50, 51) == [0, 0, 1]


def test_old_files_cost_a_poll_nothing_and_a_change_to_one_is_still_found(state, tmp_path, monkeypatch):
    (folder := tmp_path / "pump").mkdir()
    for number in range(50):
        (path := folder / f"{number}.npy").write_text("old")
        os.utime(path, (number, number))
        state.note_diagnosed(path.relative_to(tmp_path), Diagnosed(Version.of(path), Digests(b"", b"")))
    watcher, looked_at, version_of = Watcher(tmp_path, state, 0), [], Version.of
    assert watcher.settled_files(0) == watcher.settled_files(5) == []
    with monkeypatch.context() as patch:
        patch.setattr(Version, "of", lambda path: looked_at.append(path) or version_of(path))
        patch.setattr(os, "scandir", None)
        assert (watcher.settled_files(10), len(looked_at)) == ([], 3)
    (folder / "0.npy").write_text("changed")
    watcher.settled_files(200)
    assert [file for file, _ in watcher.settled_files(201)] == [Path("pump/0.npy")]
    (folder / "1.npy").unlink()
    os.utime(folder, (time.time() + 1,) * 2)
    watcher.settled_files(202)
    assert len(state.diagnosed_in(Path("pump"))) == 49


def test_the_overlay_gives_ingestion_a_token_that_only_diagnoses(target, tmp_path, monkeypatch):
    for user in ("DEVICE", "INGEST"):
        monkeypatch.setenv(f"MQTT_{user}_PASSWORD", user)
    services = configuration(files := (*BASE, "deploy/compose.mqtt.yml"))["services"]
    assert [mount["source"] for mount in services["target-ingest"]["volumes"]] == ["target-ingest"]
    assert [port["host_ip"] for port in services["target-broker"]["ports"]] == ["127.0.0.1"]
    project, hand_over = Project(files, tmp_path), tmp_path / "target-hand-over"
    hand_over.mkdir()
    (hand_over / "admin.token").write_text(target.token)
    trustme.CA().cert_pem.write_to_path(hand_over / "site.crt")
    command = [target.url if word.startswith("https:") else word for word in services["target-ingest-token"]["command"]]
    done = project.run("target-ingest-token", command)
    assert done.returncode == 0, done.stderr
    with target.http_with((tmp_path / "target-ingest" / "ingest.token").read_text()) as http:
        assert "The diagnose-only role may not" in http.get("/v1/assets").text


@pytest.mark.kills
def test_kills_lose_and_double_nothing(mosquitto, model, lab, tmp_path):
    with Deployment(tmp_path, "faultferry_target") as site:
        happened, wrong = kill_while_ingesting(site, mosquitto(), model, lab, kills=4, seed=0)
    assert wrong == dict.fromkeys(wrong, 0)
    assert all(happened.values())
