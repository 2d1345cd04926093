"""Keeping worker processes alive, and telling the site how each one ended."""

import json
import logging
import os
import selectors
import signal
import subprocess
import sys
import threading
import uuid
from contextlib import suppress
from dataclasses import asdict
from typing import Self

from faultferry.site.jobs import leases
from faultferry.site.logs import with_fields
from faultferry.site.settings import WorkerSettings
from faultferry.site.store.outages import root_cause
from faultferry.site.store.site import Site

STARTING, READY = b"\0", b"\1"
PULSE_SECONDS = 0.2
SILENCE_SECONDS = 20  # after which a worker is killed, since nothing else frees a SQLite lock that it froze with

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, site: Site, settings: WorkerSettings) -> None:
        self._site = site
        given = settings.model_dump(mode="json", include=set(WorkerSettings.model_fields))
        given["database_url"] = settings.database_url and settings.database_url.get_secret_value()
        self._orders = {"site": asdict(site.definition), "settings": given}
        # A lone worker has all the cores but the API's. Several gain more from a core each than from sharing.
        threads = (os.cpu_count() or 1) - 1 if site.is_embedded and settings.workers == 1 else 1
        self._environment = {"OMP_NUM_THREADS": str(min(max(threads, 1), 8))} | dict(os.environ)
        self._stopping = threading.Event()
        self._started = [threading.Event() for _ in range(settings.workers)]
        self._threads = [
            threading.Thread(target=self._keep_worker_running, args=(each,), daemon=True) for each in self._started
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(5)  # by when its worker is gone, though the database may not have heard

    @property
    def has_started(self) -> bool:
        return all(each.is_set() for each in self._started)

    def _keep_worker_running(self, started: threading.Event) -> None:
        while not self._stopping.is_set():
            key = uuid.uuid4().hex
            try:
                if crash := self._run_worker(key, started):
                    log.error("A worker %s. Starting another.", crash, extra=with_fields(worker=key))
                leases.release(self._site, key, crash)
            except Exception as error:  # its lease then expires by itself
                log.warning("A worker could not be started or released: %s", root_cause(error))
                self._stopping.wait(2)
            self._stopping.wait(PULSE_SECONDS)

    def _run_worker(self, key: str, started: threading.Event) -> str | None:
        """Says how it crashed, if it did."""
        command = [sys.executable, "-P", "-m", "faultferry.site.jobs.worker_process"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, env=self._environment) as worker:
            assert worker.stdin
            with suppress(BrokenPipeError), worker.stdin:  # not arguments, which other users can read
                worker.stdin.write(json.dumps(self._orders | {"key": key}).encode())
            try:
                is_silent = self._listen(worker, started)
            finally:
                worker.kill()  # which is safe at any moment
        if self._stopping.is_set() or worker.returncode in (0, -signal.SIGTERM):
            return None
        if is_silent:
            return f"did not answer for {SILENCE_SECONDS} s"
        if worker.returncode == -signal.SIGKILL:
            return "was killed (SIGKILL), as happens when memory runs out"
        if worker.returncode < 0:
            return f"ended with a signal ({signal.strsignal(-worker.returncode)})"
        return f"ended with code {worker.returncode}"

    def _listen(self, worker: subprocess.Popen[bytes], started: threading.Event) -> bool:
        """Until the worker ends, it is time to stop, or the worker falls silent, which gives True."""
        assert worker.stdout
        missed, is_ready = 0, False  # counted, not timed, since this process may have been frozen too
        with selectors.DefaultSelector() as selector:
            selector.register(worker.stdout, selectors.EVENT_READ)
            while not self._stopping.is_set() and worker.poll() is None:
                if not selector.select(PULSE_SECONDS):
                    missed += 1
                    if missed * PULSE_SECONDS > SILENCE_SECONDS * (1 if is_ready else 10):  # imports can be slow
                        return True
                elif pulses := worker.stdout.read(4096):
                    missed = 0
                    if is_ready := is_ready or READY in pulses:
                        started.set()
                else:
                    break
        return False
