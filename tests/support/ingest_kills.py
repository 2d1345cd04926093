"""Killing ingestion, a site and its broker at random moments, and counting what is lost or doubled."""

import io
import itertools
import random
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from sqlalchemy import func, select

import faultferry as ff
from faultferry.service.samples import to_binary
from faultferry_target.tables import DiagnosisRow
from support import wait_for
from support.deployment import import_model, listed, ok, workers_of
from support.receivers import Webhook

VICTIMS = ("mqtt", "folder", "broker", "api", "worker")
ASSETS = ("dated", "undated", "dead", "filed1", "filed2")
FAULTY, EPISODE = 4, 16  # an asset has so many faulty recordings, and then enough healthy ones to clear its alarm
BACKLOG = 60
START = datetime(2026, 1, 1, tzinfo=UTC)


@contextmanager
def publishing(broker):
    """Gives a function that publishes with QoS 1, as a device would, through restarts of the broker."""
    client = Client(CallbackAPIVersion.VERSION2)
    client.reconnect_delay_set(0.1, 0.1)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()

    def publish(topic, content):
        wait_for(client.is_connected)
        return client.publish(topic, content, qos=1)

    try:
        yield publish
    finally:
        client.disconnect()
        client.loop_stop()


class Devices(threading.Thread):
    """Send the next recording of every asset, again and again, and stay a little ahead of the site."""

    def __init__(self, publish, folder, recordings, count_stored):
        super().__init__(daemon=True)
        self._publish, self._folder, self._count_stored = publish, folder, count_stored
        self._of_label, self._rng = {each.label: each for each in recordings}, np.random.default_rng(0)
        self.sent, self.stopping, self.between_messages = Counter(), threading.Event(), threading.Lock()
        self.episodes = 0

    def run(self):
        while not self.stopping.is_set():
            for step in range(EPISODE):
                while self.sent.total() > self._count_stored() + BACKLOG and not self.stopping.wait(0.05):
                    pass
                for asset in ASSETS:
                    with self.between_messages:
                        self._send(asset, self.episodes * EPISODE + step, "jam" if step < FAULTY else "healthy")
            self.episodes += 1

    def _send(self, asset, number, label):
        whole, name = self._of_label[label], "dead" if asset == "dead" else f"{asset}/{number}.npy"
        samples = whole.samples[:600] + self._rng.normal(0, 1e-4, (600, len(whole.channels))).astype(np.float32)
        if asset.startswith("filed"):
            np.save(content := io.BytesIO(), samples)
            (self._folder / name).write_bytes(content.getvalue())
        else:
            time = START + timedelta(minutes=number) if asset == "dated" else None
            facts = {"channels": whole.channels, "name": name, "recorded_at": time}
            recording = ff.Recording(np.zeros_like(samples) if asset == "dead" else samples, whole.rate, **facts)
            sent = self._publish(f"faultferry/{asset}/recordings", to_binary(recording))
            wait_for(lambda: _is_published(sent))
        self.sent[asset, name] += 1


def _is_published(sent):
    with suppress(RuntimeError):  # it found the connection gone, and is sent on the next
        return sent.is_published()
    sent.rc = 0
    return False


def kill_while_ingesting(site, broker, model, recordings, kills, seed):
    """Gives what happened, and what went wrong, as counts."""
    rng, folder = random.Random(seed), site.folder / "plant"
    for asset in ASSETS:
        (folder / asset).mkdir(parents=True)
    reading = ["--rate", recordings[0].rate, "--channels", ",".join(recordings[0].channels)]
    commands = {
        "api": ["serve"],
        "mqtt": ["ingest", "--mqtt", f"mqtt://127.0.0.1:{broker.port}"],
        "folder": ["ingest", "--folder", folder, "--settle-seconds", 0.1, *reading],
    }
    api, http = site.serve()
    running = {"api": api} | {name: site.start(*commands[name]) for name in ("mqtt", "folder")}
    import_model(http, model)
    for asset in ASSETS:
        ok(http.post("/v1/assets", json={"name": asset, "model": "rig"}))
    assert any("Taking recordings" in line for line in running["mqtt"].stdout), site.log[-3000:]
    state = site.state("target")

    def count_stored(*conditions):
        with state.sessions() as session:
            return session.scalar(select(func.count(DiagnosisRow.id)).where(*conditions))

    def wait_for_more(*conditions):
        goal = count_stored(*conditions) + rng.randint(5, 25)
        wait_for(lambda: count_stored(*conditions) >= goal, 120)

    victims = list(itertools.islice(itertools.cycle(VICTIMS), kills))
    rng.shuffle(victims)
    with Webhook() as receiver, publishing(broker) as publish:
        ok(http.post("/v1/notifiers", json={"name": "crew", "url": receiver.url}))
        (devices := Devices(publish, folder, recordings, count_stored)).start()
        try:
            for victim in victims:
                is_filed = DiagnosisRow.recording.startswith("filed")
                wait_for_more(is_filed if victim == "folder" else ~is_filed)  # so that it is struck at work
                time.sleep(rng.uniform(0, 0.1))
                if victim == "broker":
                    # A device that sends an undated dead sensor's message twice has sent two, for all anyone can tell.
                    with devices.between_messages:
                        broker.stop()
                        broker.start()
                elif victim == "worker":
                    wait_for(lambda: workers_of(running["api"]))
                    workers_of(running["api"])[0].kill()
                else:
                    running[victim].kill()
                    running[victim].wait()
                    running[victim] = site.start(*commands[victim])
                    http = site.connect(running["api"], wait=False) if victim == "api" else http
        finally:
            devices.stopping.set()
            devices.join()
        with suppress(AssertionError):  # what never comes is counted
            wait_for(lambda: count_stored() >= devices.sent.total(), 90)
            wait_for(lambda: all(each["state"] != "waiting" for each in listed(http, "/v1/deliveries")), 180)
    return _count(http, devices, receiver.received, site.folder)


def _count(http, devices, received, folder):
    stored = Counter(
        (asset, each["recording"]) for asset in ASSETS for each in listed(http, f"/v1/assets/{asset}/diagnoses")
    )
    alarms = ok(http.get("/v1/alarms", params={"state": "all", "limit": 1000}))["items"]
    raised = Counter((alarm["asset"], alarm["kind"]) for alarm in alarms)
    due = Counter(
        {(asset, "fault"): devices.episodes for asset in ASSETS if asset != "dead"} | {("dead", "channel"): 1}
    )
    events = Counter((alarm["id"], event["event"]) for alarm in alarms for event in alarm["events"])
    told = Counter((each.data["alarm"], each.data["event"]) for each in {each.id: each for each in received}.values())
    happened = {"recordings sent": devices.sent.total(), "alarms due": due.total(), "messages due": events.total()}
    wrong = {
        "diagnoses lost": (devices.sent - stored).total(),
        "diagnoses doubled": (stored - devices.sent).total(),
        "alarms lost": (due - raised).total(),
        "alarms doubled": (raised - due).total(),
        "messages that never arrived": (events - told).total(),
        "messages doubled under a new id": (told - events).total(),
        "recordings set aside": len([*folder.rglob("*.reason.txt")]),
    }
    return happened, wrong
