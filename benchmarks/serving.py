"""How quickly a target site diagnoses and lists, with a large fleet. The recordings are simulated.

python benchmarks/serving.py [--assets 1000] [--history 200] [--seconds 60]

The site, its worker and the load all share this machine. The history is written straight into the database.
"""

import argparse
import http.client
import io
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import httpx
import numpy as np
import psutil
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import func, insert, select, update

import faultferry as ff
from faultferry.cli.demo import LAB
from faultferry.cli.local_sites import local_site
from faultferry.models.file import ModelFile
from faultferry.recordings import simulator
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files
from faultferry.service.connection import Connection
from faultferry.service.invitation import Invitation
from faultferry.service.target_client import TargetClient
from faultferry.service.target_schemas import BatchRequest
from faultferry.site.store.site import Site
from faultferry.site.store.tables import RecordingRow
from faultferry_target.definition import SITE
from faultferry_target.tables import AssetModelRow, AssetRow, DiagnosisRow

RATE_HELD, DEVICES = 300, 8
WHEN = "TIME-OF-RECORDING"  # which each request replaces, or it would be a repeat


class Device:
    """A lean client with one connection, so that the load takes little from the site."""

    def __init__(self, home):
        self._connection = http.client.HTTPConnection((home / "address").read_text().removeprefix("http://"))
        self._token = {"Authorization": f"Bearer {(home / 'admin.token').read_text().strip()}"}

    def call(self, method, path, body=None, kind="application/json"):
        """The seconds that it took."""
        start = time.perf_counter()
        self._connection.request(method, f"/v1/{path}", body, self._token | {"Content-Type": kind})
        response = self._connection.getresponse()
        content = response.read()
        assert response.status < 300, content
        return time.perf_counter() - start


def requests_for(recording, window, many=64):
    """For each way of sending one window, some different requests, as the path's end, the body and its type."""
    ways = {"JSON": [], "CSV file": []}
    for samples in (recording.samples[start : start + window] for start in range(many)):
        body = {"samples": samples.astype(float).round(5).tolist(), "rate": recording.rate, "recorded_at": WHEN}
        ways["JSON"].append(("diagnose/samples", json.dumps(body | {"channels": recording.channels}).encode()))
        np.savetxt(text := io.BytesIO(), samples, "%.5f", ",", header=",".join(recording.channels), comments="")
        fields = {"rate": recording.rate, "recorded_at": WHEN}
        form = httpx.Request("POST", "/", files={"files": ("w.csv", text.getvalue())}, data=fields)
        ways["CSV file"].append(("diagnose", form.read(), form.headers["Content-Type"]))
    return ways


def diagnose(device, asset, requests, number):
    end, body, *kind = requests[number % len(requests)]
    dated = body.replace(WHEN.encode(), datetime.now(UTC).isoformat().encode())
    return device.call("POST", f"assets/a{asset}/{end}", dated, *kind)


def fill(client, site, model, lab, arguments):
    """Each asset gets a model file of its own, so that the site cannot hold just one."""
    key = Ed25519PrivateKey.generate()
    invitation = Invitation(
        url="http://127.0.0.1", token="unused", public_key=key.public_key().public_bytes_raw().hex()
    )
    client.add_source("maker", invitation.encode())
    manifest, tensors = model.manifest.model_copy(update={"name": "rig", "version": 1}), model.to_file().tensors
    (carried := site.home / "carried").write_bytes(ModelFile.of(manifest, tensors).signed(key).to_bytes())
    client.import_model("maker", carried)
    diagnosis = model.predict(lab[0])[0].model_dump(exclude={"state"})
    diagnosis |= {"timeline": diagnosis["timeline"][:1], "model": 1, "samples_hash": ""}
    recording = {"purpose": "learning", "name": "old", "channels": [], "units": {}, "rate": 1, "samples": 1}
    times = [datetime.now(UTC) - timedelta(hours=hours) for hours in range(arguments.history, 0, -1)]
    for number in range(1, arguments.assets + 1):
        client.create_asset(f"a{number}", "rig", tags=[f"line{number % 10}"])
        with site.writing() as session:
            asset = session.scalar(select(AssetRow.id).filter_by(name=f"a{number}"))
            site.store_model(own := ModelFile.of(manifest.model_copy(update={"name": f"a{number}"}), tensors))
            session.execute(update(AssetModelRow).filter_by(asset_id=asset).values(digest=own.digest))
            of_asset = diagnosis | {"asset_id": asset, "healthy": number % 10 > 0, "suspect": number % 10 == 0}
            session.execute(insert(DiagnosisRow), [of_asset | {"recorded_at": at} for at in times])
            if number > 1:  # the first is adapted, so it needs recordings that have samples
                rows = [recording | {"owner": asset, "digest": str(at), "recorded_at": at} for at in times]
                session.execute(insert(RecordingRow), rows)


def show(title, seconds):
    middle, high = 1000 * np.quantile(seconds, [0.5, 0.95])
    print(f"| {title} | {middle:.1f} | {high:.1f} |", flush=True)


def hold(site, process, title, requests, assets, seconds):
    """Requests fall due at a steady rate, and each is timed from then, so that a backlog shows."""

    def stored():
        with site.sessions() as session:
            return session.scalar(select(func.count(DiagnosisRow.id)))

    def send(_):
        device, waits = Device(site.home), []
        while (number := next(numbers)) < RATE_HELD * seconds and time.perf_counter() < start + seconds:
            time.sleep(max(0, (due := start + number / RATE_HELD) - time.perf_counter()))
            diagnose(device, 1 + number % assets, requests, number // assets)
            waits.append(time.perf_counter() - due)
        return waits

    before, cpu, numbers, start = stored(), sum(process.cpu_times()[:2]), count(), time.perf_counter()
    with ThreadPoolExecutor(DEVICES) as threads:
        waits = [wait for own in threads.map(send, range(DEVICES)) for wait in own]
    rate = len(waits) / (time.perf_counter() - start)
    each = 1000 * (sum(process.cpu_times()[:2]) - cpu) / len(waits)
    held = f"{rate:.0f} a second held at {each:.1f} ms of CPU each"
    show(f"{title}: {held}, {stored() - before} of {len(waits)} stored", waits)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--assets", type=int, default=1000)
    parser.add_argument("--history", type=int, default=200, help="recordings, and diagnoses, of each asset")
    parser.add_argument("--seconds", type=float, default=60, help="that the load is held for")
    arguments = parser.parse_args()
    model = ff.train(lab := simulator.simulate(LAB, seed=1))
    healthy, faulty = (
        requests_for(next(each for each in lab if each.label == label), model.manifest.window)
        for label in ("healthy", "jam")
    )
    with tempfile.TemporaryDirectory() as folder, local_site("target", home := Path(folder, "home")) as local:
        local.wait_until_listening()
        site, client = Site(SITE, home), TargetClient.connect(Connection(home=home))
        fill(client, site, model, lab, arguments)
        device, process = Device(home), psutil.Process(local.process.pid)
        print(f"| {arguments.assets} assets | median, ms | p95, ms |\n|---|---|---|")
        listings = ["assets", "assets?order=attention", "assets?attention=true", "assets?limit=1000"]
        for path in (*listings, "assets/a2/diagnoses", "assets/a2/recordings"):
            show(f"GET {path}", [device.call("GET", path) for _ in range(21)][1:])
        for state, ways in {"healthy": healthy, "faulty": faulty}.items():
            for way, requests in ways.items():
                show(f"one {state} window as {way}", [diagnose(device, 2, requests, n) for n in range(201)][1:])

        memory = process.memory_info().rss
        hold(
            site, process, "healthy JSON from every asset in turn", healthy["JSON"], arguments.assets, arguments.seconds
        )
        hold(site, process, "healthy CSV files likewise", healthy["CSV file"], arguments.assets, arguments.seconds / 4)
        hold(site, process, "faulty JSON likewise", faulty["JSON"], arguments.assets, arguments.seconds / 4)
        grown = process.memory_info().rss

        simulator.save(lab, recordings := Path(folder, "recordings"))
        client.upload("a1", find_files(recordings), ReadOptions(rate=simulator.RATE))
        batches = [client.adapt_many(BatchRequest(assets=["a1"])) for _ in range(100)]
        client.wait_for_batch(batches[0].id)
        device = Device(home)
        for way, requests in healthy.items():
            show(f"one window as {way} while jobs run", [diagnose(device, 2, requests, n) for n in range(200)])
        assert not client.batch(batches[-1].id).finished, "the jobs ended before the measurement did"
        show("POST batches for all assets", [device.call("POST", "batches", json.dumps({"all": True}))])
        print(f"\nThe API's memory: {memory >> 20} MiB before the load, and {grown >> 20} MiB after it.")


if __name__ == "__main__":
    main()
