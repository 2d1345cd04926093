"""How much a target site can ingest, and whether kills lose anything.

    python benchmarks/ingestion.py load [--assets 1000] [--rate 100] [--seconds 60]
    python benchmarks/ingestion.py kills [--kills 50] [--seed 0]

load   The model is trained on CWRU's drive end, and commissioned once on HIT's healthy bearing. Every asset gets a
       file of its own with those weights. Each recording is a real second of HIT's at 25.6 kHz, as float32, and a
       tenth of the assets send faulty ones. The site, the broker, ingest and the load all share this machine.
kills  Kills ingest, the API and the worker, and restarts the broker. The recordings are simulated. It fails if
       anything is lost or doubled.
"""

import argparse
import http.client
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import numpy as np
import psutil
from sqlalchemy import func, insert, select, update

import faultferry as ff
from faultferry.models.file import ModelFile
from faultferry.recordings.simulator import simulate
from faultferry.service.alarm_schemas import FILES_NEEDED
from faultferry.service.samples import FLOAT32, HEADER, MAGIC
from faultferry_target.tables import AssetModelRow, AssetRow, DiagnosisRow

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import LAB, wait_for
from support.deployment import Deployment, as_upload, import_model, job_when, ok, workers_of
from support.ingest_kills import kill_while_ingesting, publishing
from support.receivers import Webhook
from support.servers import Mosquitto

MACHINES = Path(__file__).parents[2] / "shared" / "data" / "machines"
RATE, RPM, CONNECTIONS = 25_600, 1200, 8


def read_machine(name):
    """Its facts, and its runs by `<label>/<specimen>/<rpm>/<part>/<n>`."""
    with np.load(MACHINES / f"{name}.npz") as pack:
        return json.loads(str(pack["meta"])), {key: pack[key].astype("<f4") for key in pack if key != "meta"}


def source_model():
    facts, runs = read_machine("cwru-drive-end")
    return ff.train(
        ff.Recording(
            run, facts["rate"], label=key.split("/")[0], speed=float(key.split("/")[2]), orders=facts["orders"]
        )
        for key, run in runs.items()
    )


class Fleet:
    def __init__(self, site, admin, assets):
        self._state, self.assets = site.state("target"), assets
        facts, runs = read_machine("hit")
        baseline, self._healthy, self._faulty = (
            next(run for key, run in runs.items() if key.startswith(start))
            for start in (f"healthy/a/{RPM}/early", f"healthy/a/{RPM}/late", f"outer/5/{RPM}/late")
        )
        import_model(admin, source_model())
        for asset in ("first", *(f"a{number}" for number in range(assets))):
            ok(admin.post("/v1/assets", json={"name": asset, "model": "rig", "speed": RPM, "orders": facts["orders"]}))
        job = ok(admin.post("/v1/assets/first/commission", files=as_upload([baseline]), data={"rate": RATE}))["job"]
        job_when(admin, job["id"], "succeeded", "failed", seconds=300)
        self._copy_commissioned_model()
        self._offsets = count()

    def _copy_commissioned_model(self):
        """Each asset gets a model file of its own, so that the site cannot hold just one."""
        with self._state.writing() as session:
            row = dict(session.execute(select(AssetModelRow.__table__).filter_by(number=2)).mappings().one())
            assert session.get(AssetRow, row["asset_id"]).active_model == 2, row["waiting"]
            file = self._state.model_file(row["digest"])
            manifest = ff.Model.from_file(file, "The commissioned model").manifest
            for asset in session.scalars(select(AssetRow.id).where(AssetRow.name != "first")).all():
                own = ModelFile.of(manifest.model_copy(update={"name": f"copy{asset}"}), file.tensors)
                self._state.store_model(own)
                copy = {name: value for name, value in row.items() if name != "id"}
                session.execute(insert(AssetModelRow.__table__), copy | {"asset_id": asset, "digest": own.digest})
            session.execute(update(AssetRow).values(active_model=2))

    def recording(self, is_faulty):
        """A second that starts one sample later than the last did, and is dated now."""
        run = self._faulty if is_faulty else self._healthy
        start = next(self._offsets) % (len(run) - RATE)
        header = HEADER.pack(MAGIC, FLOAT32, 1, RATE, 0, RATE, time.time_ns() // 1000)
        return header + run[start : start + RATE].tobytes()

    def stored(self):
        with self._state.sessions() as session:
            return session.scalar(select(func.count(DiagnosisRow.id)))


def post_all(admin, schedule):
    """With lean clients, so that the load takes little from the site."""

    def post(_):
        headers = {"Authorization": admin.headers["Authorization"], "Content-Type": "application/octet-stream"}
        with closing(http.client.HTTPConnection(admin.base_url.host, admin.base_url.port)) as connection:
            for asset, content in iter(schedule, None):
                connection.request("POST", f"/v1/assets/{asset}/diagnose/binary", content, headers)
                answer = (response := connection.getresponse()).read()
                assert response.status == 200, answer

    with ThreadPoolExecutor(CONNECTIONS) as threads:
        list(threads.map(post, range(CONNECTIONS)))


def publish_all(publish, schedule):
    for asset, content in iter(schedule, None):
        publish(f"faultferry/{asset}/recordings", content)


def show_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def hold(title, send_all, fleet, receiver, processes, rate, total, faulty_tenth):
    """Recordings fall due at a steady rate, and an alarm is timed from then, so that a backlog shows."""
    numbers, raising = count(), {}

    def schedule():
        if (number := next(numbers)) >= total:
            return None
        time.sleep(max(0, (due := start + number / rate) - time.time()))
        turn, asset = divmod(number, fleet.assets)
        if (is_faulty := asset % 10 == faulty_tenth) and turn + 1 == FILES_NEEDED["normal"]:
            raising[f"a{asset}"] = due
        return f"a{asset}", fleet.recording(is_faulty)

    def cpu():
        helpers = [each for each in processes["API"].children() if each != processes["worker"]]
        own = {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}
        return own | {"API": own["API"] + sum(sum(each.cpu_times()[:2]) for each in helpers)}

    def raised():
        messages = reversed(receiver.received[heard:])
        return {each.data["asset"]: each.at for each in messages if each.data["event"] == "raised"}

    before, heard, cpu_before, start = fleet.stored(), len(receiver.received), cpu(), time.time()
    send_all(schedule)
    with suppress(AssertionError):  # what never comes is counted
        wait_for(lambda: fleet.stored() >= before + total, 600)
    seconds, stored = time.time() - start, fleet.stored() - before
    with suppress(AssertionError):
        wait_for(lambda: raising.keys() <= raised().keys(), 60)
    waits = [at - raising[asset] for asset, at in raised().items() if asset in raising]
    p95 = f"{np.quantile(waits, 0.95):.2f}" if waits else "-"
    alarms = f"{len(waits)} of {len(raising)}, and {len(raised()) - len(waits)} false"
    spent = (f"{1000 * (used - cpu_before[name]) / total:.2f}" for name, used in cpu().items())
    show_row(title, f"{stored / seconds:.0f}", f"{stored} of {total}", alarms, p95, *spent)


def load(site, broker, options):
    api, admin = site.serve(log_level="warning")
    fleet = Fleet(site, admin, options.assets)
    ingest = site.start("ingest", "--mqtt", f"mqtt://127.0.0.1:{broker.port}")
    assert any("Taking recordings" in line for line in ingest.stdout), site.log[-3000:]
    ThreadPoolExecutor(1).submit(ingest.stdout.read)  # or its pipe would fill
    ids = {"API": api.pid, "worker": workers_of(api)[0].pid, "ingest": ingest.pid, "broker": broker.process.pid}
    processes = {name: psutil.Process(pid) for name, pid in (ids | {"load": None}).items()}
    titles = ["held, a second", "stored", "alarms", "to webhook, p95, s", *(f"{name}, CPU ms" for name in processes)]
    show_row(f"{options.assets} assets, {options.rate:g} a second", *titles)
    print("|---" * (len(titles) + 1) + "|")
    with Webhook() as receiver, publishing(broker) as publish:
        ok(admin.post("/v1/notifiers", json={"name": "crew", "url": receiver.url}))
        common, total = (fleet, receiver, processes, options.rate), round(options.rate * options.seconds)
        hold("REST, as each model is first loaded", lambda due: post_all(admin, due), *common, options.assets, None)
        hold("MQTT", lambda due: publish_all(publish, due), *common, total, 0)
        hold("REST", lambda due: post_all(admin, due), *common, total, 5)


def kills(site, broker, options):
    lab = simulate(LAB, seed=1)
    happened, wrong = kill_while_ingesting(site, broker, ff.train(lab), lab, options.kills, options.seed)
    print(f"{options.kills} kills", *(f"  {what}: {n:,}" for what, n in (happened | wrong).items()), sep="\n")
    sys.exit(any(wrong.values()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(required=True)
    (of_load := parts.add_parser("load")).set_defaults(part=load)
    of_load.add_argument("--assets", type=int, default=1000)
    of_load.add_argument("--rate", type=float, default=100, help="recordings a second")
    of_load.add_argument("--seconds", type=float, default=60, help="that each way is held for")
    (of_kills := parts.add_parser("kills")).set_defaults(part=kills)
    of_kills.add_argument("--kills", type=int, default=50)
    of_kills.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto() as broker,
        Deployment(Path(folder), "faultferry_target") as site,
    ):
        options.part(site, broker, options)


if __name__ == "__main__":
    main()
