"""Jobs under cancellations, crashes and freezes."""

import os
import signal

import psutil
import pytest
from sqlalchemy import select, update

from faultferry.site.jobs import leases
from faultferry.site.store.database import migrate
from faultferry.site.store.site import Site
from faultferry.site.store.tables import JobRow, WorkerRow
from support import wait_for
from support.deployment import Deployment, has_ended, job_when, ok, signal_all, submit, times_stored, workers_of
from support.states import SITES, migrations_of


def test_a_silent_job_is_cancelled_and_a_poison_job_fails_and_neither_blocks_the_queue(tmp_path):
    with Deployment(tmp_path) as site:
        process, http = site.serve()
        (worker,) = workers_of(process)
        assert worker.nice() > psutil.Process(process.pid).nice()
        silent, poison = submit(http, gate=tmp_path / "never"), submit(http, crash=True)
        for _ in range(60):
            ok(http.post(f"/v1/jobs/{submit(http)}/cancel"))
        sound = submit(http)
        wait_for(lambda: ok(http.get(f"/v1/jobs/{silent}"))["progress"] == 0.5)
        ok(http.post(f"/v1/jobs/{silent}/cancel"))
        job_when(http, sound, "succeeded", seconds=120)
        assert has_ended(worker)
        assert (
            "5 times during this job. The last time, it ended with code 7" in job_when(http, poison, "failed")["error"]
        )
        assert (ok(http.get(f"/v1/jobs/{silent}"))["state"], times_stored(http)) == ("cancelled", 1)
        assert site.log.count("The job was cancelled, or") < 60, "they left the queue one by one"


def test_a_job_outlives_its_site_and_sigterm_leaves_no_child(tmp_path):
    with Deployment(tmp_path) as site:
        process, http = site.serve(workers=2)
        job = submit(http, gate=tmp_path / "gate")
        job_when(http, job, "running")
        second = site.start("serve")
        assert (second.wait(), "already running" in site.log) == (1, True)
        workers = workers_of(process)
        process.terminate()
        assert (process.wait(), [each.is_running() for each in workers]) == (0, [False, False])

        process, http = site.serve()
        job_when(http, job, "running")
        (worker,) = workers_of(process)
        process.kill()
        wait_for(lambda: has_ended(worker))

        process, http = site.serve()
        job_when(http, job, "running")
        workers_of(process)[0].kill()
        (tmp_path / "gate").touch()
        job_when(http, job, "succeeded")
        assert times_stored(http) == 1
        with site.state().sessions() as session:
            assert tuple(session.execute(select(JobRow.crashes, JobRow.losses)).one()) == (1, 1)


def test_a_job_is_given_up_for_its_sites_deaths_only_after_very_many(tmp_path):
    site = Site(SITES["source"], tmp_path)
    migrate(site.engine, migrations_of("source"))
    with site.writing() as session:
        session.add(JobRow(key="job", actor="admin", subject="toy", request={}))
    states = []
    for _ in range(leases.MAX_LOSSES):
        leases.take(site, "worker")
        leases.update_at_once(site, update(JobRow).values(state="running", worker="worker"))
        leases.expire(site, after=-1)
        assert not leases.renew(site, "worker")
        with site.sessions() as session:
            states.append(session.scalar(select(JobRow.state)))
    assert states == ["queued"] * 24 + ["failed"]


@pytest.fixture
def cluster(tmp_path, postgres):
    shared = {"storage_url": tmp_path / "files", "secrets": tmp_path / "secrets"}
    with Deployment(tmp_path, database_url=postgres.new_database(), **shared) as site:
        yield site


def test_a_frozen_worker_that_wakes_cannot_touch_the_job_that_was_taken_from_it(cluster, tmp_path):
    first = cluster.start("worker", home=tmp_path / "first")
    _, http = cluster.serve(workers=0)
    job = submit(http, gate=tmp_path / "gate")
    job_when(http, job, "running")
    (frozen,) = workers_of(first)
    signal_all(first, signal.SIGSTOP)
    second = cluster.start("worker", home=tmp_path / "second")
    assert leases.update_at_once(cluster.state(), update(WorkerRow).values(renewed=0))  # to spare the test the wait
    wait_for(lambda: cluster.log.count("The job started") == 2)
    (heir,) = workers_of(second)

    (tmp_path / f"gate{frozen.pid}").touch()
    signal_all(first, signal.SIGCONT)
    wait_for(lambda: has_ended(frozen))
    assert (ok(http.get(f"/v1/jobs/{job}"))["state"], times_stored(http)) == ("running", 0)
    (tmp_path / "gate").touch()
    assert (job_when(http, job, "succeeded")["result"], times_stored(http)) == (heir.pid, 1)


def test_a_worker_that_freezes_with_the_write_lock_loses_it_and_its_job(cluster, tmp_path):
    workers = [cluster.start("worker", home=tmp_path / name) for name in ("first", "second")]
    _, http = cluster.serve(workers=0)
    job = submit(http, freeze=tmp_path / "frozen")
    result = job_when(http, job, "succeeded", seconds=90)["result"]
    (frozen,) = [each for each in workers if psutil.Process(each.pid).status() == psutil.STATUS_STOPPED]
    (sleeper,) = workers_of(frozen)
    os.killpg(frozen.pid, signal.SIGCONT)
    wait_for(lambda: has_ended(sleeper))
    assert result != sleeper.pid
    assert (job_when(http, job, "succeeded")["result"], times_stored(http)) == (result, 1)
