"""A worker's process. It takes jobs and errands from DBOS's queues, and takes over those of workers that have died."""

import gc
import json
import logging
import os
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, StepOptions

from faultferry.site.definition import SiteDefinition
from faultferry.site.jobs import leases
from faultferry.site.jobs.queue import APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW
from faultferry.site.jobs.supervisor import PULSE_SECONDS, READY, STARTING
from faultferry.site.jobs.worker import Task, Worker, exit_worker_process
from faultferry.site.logs import log_as_json
from faultferry.site.settings import WorkerSettings
from faultferry.site.store.database import open_database
from faultferry.site.store.outages import ignoring_outage, outage_in, root_cause
from faultferry.site.store.site import Site

NICENESS = 5  # so that diagnoses come first
POLL_SECONDS = 0.05
ERRAND_POLL_SECONDS = 0.1
WATCH_SECONDS = 0.25
CHORE_SECONDS = 3
FORGET_SECONDS, FORGET_AT_ONCE = 60, 200
DBOS_THREADS = 3  # one runs the job. More would only wait for each other's locks, each with a connection.

log = logging.getLogger("faultferry.site.jobs.worker")


class Heartbeat:
    def __init__(self, site: Site, key: str) -> None:
        leases.take(site, key)
        self._site, self._key = site, key
        self._last = self._steady_since = time.time()  # not the monotonic clock, which stops while a laptop sleeps

    def beat(self) -> None:
        if not leases.renew(self._site, self._key):
            exit_worker_process("This worker has lost its lease, so it stops.")
        if self._has_lapsed():
            self._steady_since = time.time()
        self._last = time.time()

    def take_over(self) -> None:
        # After an outage every lease looks stale, so the others get time to renew theirs.
        if not self._has_lapsed() and time.time() - self._steady_since > 2 * leases.RENEWAL_SECONDS:
            leases.expire(self._site)
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        with self._site.sessions() as session:
            dead = {str(workflow.executor_id) for workflow in pending} - leases.holders(session)
        if dead:
            DBOS.recover_workflows(list(dead))

    def _has_lapsed(self) -> bool:
        return time.time() - self._last > leases.LEASE_SECONDS / 2


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the supervisor, which then stops this process
    gc.set_threshold(50_000)  # as the commands do, to import sooner
    is_ready = threading.Event()
    threading.Thread(target=_pulse, args=(is_ready,), daemon=True).start()
    orders = json.load(sys.stdin)
    settings, key = WorkerSettings(**orders["settings"]), orders["key"]
    log_as_json(settings.log_level)
    with _fatal_on_failure():
        definition = SiteDefinition(**orders["site"])
        site = Site(definition, settings.home_of(definition.kind), settings)
        # Jobs are taken while torch loads. That thread starts first, so that it keeps the usual priority.
        task = ThreadPoolExecutor(1).submit(_load_task, definition.task)
        worker = Worker(site, lambda *given: task.result()(*given), key)
        os.nice(NICENESS)
        heartbeat = Heartbeat(site, key)
        _repeat_in_thread(heartbeat.beat, leases.RENEWAL_SECONDS)
        _repeat_in_thread(worker.watch, WATCH_SECONDS)
        _launch(site, worker, key)
    is_ready.set()
    for chore in definition.chores:
        _repeat_in_thread(partial(pkgutil.resolve_name(chore), site), CHORE_SECONDS)
    for errand in definition.errands:
        _repeat_in_thread(partial(_forget_finished, errand), FORGET_SECONDS)
    _repeat(heartbeat.take_over, 1)


def _load_task(name: str) -> Task:
    with _fatal_on_failure():
        task: Task = pkgutil.resolve_name(name)
    gc.freeze()
    return task


def _launch(site: Site, worker: Worker, key: str) -> None:
    through_outages = StepOptions(
        retries_allowed=True, should_retry=_is_outage, max_attempts=10**6, interval_seconds=2, backoff_rate=1
    )
    DBOS(
        config=DBOSConfig(
            name=APPLICATION,
            system_database_url=site.engine.url.set(query={}).render_as_string(),  # a name only, with no password
            system_database_engine=open_database(site.engine.url, short_transactions=True),
            run_migrations=False,
            serializer=DBOSPortableJSONSerializer(),
            application_version=APPLICATION_VERSION,
            executor_id=key,
            max_executor_threads=DBOS_THREADS,
            log_level="WARNING",
        )
    )

    # DBOS's own limit would count clean restarts too, so `leases` decides when to give up.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    def workflow(job: str) -> None:
        with _fatal_on_failure():
            DBOS.run_step(through_outages, worker.run_job, job)

    for name, make in site.definition.errands.items():
        _register_errand(name, pkgutil.resolve_name(make)(site))
    DBOS.launch()
    DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=POLL_SECONDS)
    for name in site.definition.errands:
        DBOS.register_queue(name, partition_concurrency=1, polling_interval_sec=ERRAND_POLL_SECONDS)


def _register_errand(name: str, errand: Callable[..., Awaitable[None]]) -> None:
    """It is async, so that the thousands that may wait for their next try need no thread."""

    @DBOS.workflow(name=name, max_recovery_attempts=None)
    async def workflow(*arguments: object) -> None:
        with _fatal_on_failure():
            await errand(*arguments)


def _forget_finished(errand: str) -> None:
    """Its outcome is in the site's own tables."""
    while finished := DBOS.list_workflows(
        name=errand, status="SUCCESS", limit=FORGET_AT_ONCE, load_input=False, load_output=False
    ):
        DBOS.delete_workflows([workflow.workflow_id for workflow in finished])


def _is_outage(error: BaseException) -> bool:
    if outage := outage_in(error):
        log.warning("The job waits: %s (%s)", outage, root_cause(error))
    return outage is not None


def _pulse(is_ready: threading.Event) -> None:
    """Shows the supervisor that this process is not frozen, and ends it when the supervisor is gone."""
    try:
        while True:
            os.write(sys.stdout.fileno(), READY if is_ready.is_set() else STARTING)
            time.sleep(PULSE_SECONDS)
    finally:
        os._exit(0)


def _repeat_in_thread(chore: Callable[[], None], seconds: float) -> None:
    threading.Thread(target=_repeat, args=(chore, seconds), daemon=True).start()


def _repeat(chore: Callable[[], None], seconds: float) -> None:
    with _fatal_on_failure():
        while True:
            pause = seconds + 1
            with ignoring_outage("The worker cannot use the database"):
                chore()
                pause = seconds
            time.sleep(pause)


@contextmanager
def _fatal_on_failure() -> Iterator[None]:
    """After an unexpected failure the process ends, so that its job starts again in a new one."""
    try:
        yield
    except BaseException as error:
        log.error("The worker cannot go on: %s", root_cause(error), exc_info=not outage_in(error))
        os._exit(1)


if __name__ == "__main__":
    main()
