"""Killing a target site at random moments while it takes uploads and runs jobs, and counting what it lost."""

import hashlib
import itertools
import random
import signal
import threading
import time
from collections import Counter

import httpx
import numpy as np
from sqlalchemy import select

from faultferry.site.store.recordings import load_recording
from faultferry.site.store.tables import JobRow, RecordingRow
from faultferry_target.tables import AssetModelRow
from support import wait_for
from support.deployment import as_upload, import_model, listed, ok, signal_all, workers_of

ASSETS = [f"pump{number}" for number in range(4)]
VICTIMS = ("api", "worker", "both")
BACKLOG = 3


class Load:
    """Uploads new recordings without pause, keeps the queue filled, and notes all that was acknowledged."""

    def __init__(self, http, recordings, seed):
        self.http, self._recordings, self._rng = http, recordings, np.random.default_rng(seed)
        self.uploads, self.jobs, self.models, self.refusals = set(), set(), set(), []
        self._waiting, self._stopping = [], threading.Event()
        self._threads = [threading.Thread(target=self._repeat, args=(step,)) for step in (self._upload, self._adapt)]

    def __enter__(self):
        for number in range(len(ASSETS)):
            self._upload(number)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, step):
        number = len(ASSETS)
        while not self._stopping.wait(0.05):
            try:
                step(number)
                number += 1
            except httpx.TransportError:  # so a job is sent again under the same key
                continue
            except Exception as error:
                self.refusals.append(repr(error))

    def _upload(self, number):
        """The first to each asset are long, so that there is enough to adapt on. The rest keep the jobs short."""
        asset, is_first = ASSETS[number % len(ASSETS)], number < len(ASSETS)
        chosen = self._recordings if is_first else [self._recordings[self._rng.integers(len(self._recordings))]]
        arrays = [each.samples + self._rng.normal(0, 1e-3, each.samples.shape).astype(np.float32) for each in chosen]
        when = "2020-01-01T00:00:00Z" if is_first else "2021-01-01T00:00:00Z"
        form = {"rate": chosen[0].rate, "channels": ",".join(chosen[0].channels), "recorded_at": when}
        added = ok(self.http.post(f"/v1/assets/{asset}/recordings", files=as_upload(arrays), data=form))["added"]
        self.uploads |= {(each["id"], _hash(samples)) for each, samples in zip(added, arrays, strict=True)}

    def _adapt(self, number):
        jobs = [ok(self.http.get(f"/v1/jobs/{each}")) for each in self._waiting]
        self.models |= {(job["subject"], job["result"]) for job in jobs if job["result"]}
        self._waiting = [job["id"] for job in jobs if job["state"] in ("queued", "running")]
        if len(self._waiting) < BACKLOG:
            body = {"asset": ASSETS[number % len(ASSETS)], "until": "2020-06-01T00:00:00Z"}
            job = ok(self.http.post("/v1/jobs", json=body, headers={"Idempotency-Key": str(number)}))
            self.jobs.add(job["id"])
            self._waiting.append(job["id"])


def kill_under_load(site, model, recordings, kills, seed):
    """Gives what happened, and what went wrong, as counts."""
    rng = random.Random(seed)
    process, http = site.serve()
    import_model(http, model)
    for asset in ASSETS:
        ok(http.post("/v1/assets", json={"name": asset, "model": "rig"}))
    victims = list(itertools.islice(itertools.cycle(VICTIMS), kills))
    rng.shuffle(victims)
    with Load(http, recordings, seed) as load:
        for victim in victims:
            if rng.random() < 0.8:  # the others strike a worker that is still starting
                _wait_for_an_end(site)
            time.sleep(rng.uniform(0, 1))
            if victim == "worker":
                wait_for(lambda process=process: workers_of(process))
                workers_of(process)[0].kill()
                continue
            process.kill() if victim == "api" else signal_all(process, signal.SIGKILL)
            process.wait()
            load.http = http = site.connect(process := site.start("serve"), wait=False)
    wait_for(lambda: all(job["state"] not in ("queued", "running") for job in listed(http, "/v1/jobs")), 300)
    return _count(site.state("target"), load)


def _wait_for_an_end(site):
    before = site.log.count("The job succeeded")
    wait_for(lambda: site.log.count("The job succeeded") > before, 300)


def _count(state, load):
    with state.sessions() as session:
        jobs = session.scalars(select(JobRow)).all()
        adapted = session.scalars(select(AssetModelRow).where(AssetModelRow.number > 1)).all()
        models = {(row.asset.name, row.number) for row in adapted if state.model_file(row.digest).digest == row.digest}
        uploads = {
            (row.id, _hash(load_recording(state, row, None).samples)) for row in session.scalars(select(RecordingRow))
        }
    made = Counter((job.subject, job.result) for job in jobs if job.state == "succeeded")
    happened = {
        "recordings acknowledged": len(load.uploads),
        "jobs acknowledged": len(load.jobs),
        "jobs cut off while they ran": sum(job.crashes + job.losses for job in jobs),
        "models": len(models),
    }
    wrong = {
        "recordings lost or changed": len(load.uploads - uploads),
        "jobs lost or failed": len(load.jobs - {job.key for job in jobs if job.state == "succeeded"}),
        "models lost": len((load.models | made.keys()) - models),
        "models without a job of their own": len(models - made.keys()) + made.total() - len(made),
        "requests refused": len(load.refusals),
    }
    return happened, wrong


def _hash(samples):
    return hashlib.sha256(np.ascontiguousarray(samples).tobytes()).hexdigest()
