"""Time a fleet's adaptation by one and by two workers, a job's start, a cancellation and a takeover.

    python benchmarks/workers.py [--assets 200] [--windows 300]

It needs PostgreSQL, which `.ci/run` installs. The signals are made up, and have the size of the FLEA suites.
"""

import argparse
import signal
import statistics
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
from speed import snapshots
from sqlalchemy import select

import faultferry as ff
from faultferry.site.store.tables import JobRow

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import wait_for
from support.deployment import Deployment, as_upload, import_model, job_when, ok, signal_all
from support.servers import Postgres

SIZE = 4, 256, 4  # channels, window, classes
WINDOWS_A_RECORDING = 15


def add_assets(http, model, assets, windows):
    import_model(http, model)
    made = snapshots(windows, *SIZE, labelled=False, gain=1.5)
    by_class = np.concatenate([each.samples for label in range(SIZE[2]) for each in made[label :: SIZE[2]]])
    for number in range(assets):
        samples = by_class + np.random.default_rng(number).normal(0, 0.1, by_class.shape).astype(np.float32)
        files = as_upload(np.array_split(samples, windows // WINDOWS_A_RECORDING))
        ok(http.post("/v1/assets", json={"name": f"a{number}", "model": "rig"}))
        ok(http.post(f"/v1/assets/a{number}/recordings", files=files, data={"rate": 1000}))


def adapt_all(http):
    start, batch = time.perf_counter(), ok(http.post("/v1/batches", json={"all": True}))
    while not batch["finished"]:
        time.sleep(0.25)
        batch = ok(http.get(f"/v1/batches/{batch['id']}"))
    seconds = time.perf_counter() - start
    assert not batch["failures"], batch["failures"][0]
    outcome = ok(http.get("/v1/assets/a0/models"))["items"][-1]["report"]["outcome"]
    assert outcome == "adapted", "a kept model would flatter the time"
    return seconds


def submit(http):
    return ok(http.post("/v1/jobs", json={"asset": "a0"}))["id"]


def time_to_start(site, http):
    """From just before the request is sent."""
    delays = []
    for number in range(20):
        time.sleep(0.3 + number / 370)  # out of step with the worker's polling
        sent, job = datetime.now().astimezone(), submit(http)
        job_when(http, job, "succeeded")
        with site.state("target").sessions() as session:
            delays.append((session.scalar(select(JobRow.started_at).filter_by(key=job)) - sent).total_seconds())
    return f"median {statistics.median(delays):.3f} s, longest {max(delays):.3f} s"


def start_worker(site, http, alive):
    worker = site.start("worker")
    wait_for(lambda: f"faultferry_workers {alive}.0" in http.get("/metrics").text)
    time.sleep(2)  # for it to find the queue
    return worker


def time_silent_jobs(folder, postgres):
    """With a job that never reports its progress, which is the slowest to stop."""
    with Deployment(folder, database_url=postgres.new_database(), workers=1) as site:
        _, http = site.serve(workers=0)
        order, first = {"gate": str(folder / "never")}, start_worker(site, http, 1)
        job_when(http, job := ok(http.post("/v1/jobs", json=order))["id"], "running")
        start_worker(site, http, 2)
        start = time.perf_counter()
        signal_all(first, signal.SIGKILL)
        wait_for(lambda: site.log.count("The job started") == 2)
        print(f"takeover from a worker that died for good: {time.perf_counter() - start:.1f} s")
        start = time.perf_counter()
        ok(http.post(f"/v1/jobs/{job}/cancel"))
        wait_for(lambda: "did not stop, so its worker does" in site.log)
        print(f"stopping a cancelled job that reports nothing: {time.perf_counter() - start:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=int, default=200)
    parser.add_argument("--windows", type=int, default=300)
    options = parser.parse_args()
    model = ff.train(snapshots(600, *SIZE, labelled=True), window=SIZE[1])
    title = f"{options.assets} assets of {options.windows} windows"
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        with Deployment(Path(folder, "embedded"), "faultferry_target") as site:
            _, http = site.serve()
            add_assets(http, model, options.assets, options.windows)
            print(f"SQLite, {title}: {adapt_all(http):.1f} s", flush=True)
            print(f"SQLite, from submitting to the start: {time_to_start(site, http)}", flush=True)
        with Deployment(Path(folder, "shared"), "faultferry_target", database_url=postgres.new_database()) as site:
            _, http = site.serve(workers=0)
            add_assets(http, model, options.assets, options.windows)
            start_worker(site, http, 1)
            one = adapt_all(http)
            print(f"PostgreSQL, from submitting to the start: {time_to_start(site, http)}", flush=True)
            start_worker(site, http, 2)
            two = adapt_all(http)
            print(f"PostgreSQL, {title}: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f} times as fast")
        time_silent_jobs(Path(folder, "silent"), postgres)


if __name__ == "__main__":
    main()
