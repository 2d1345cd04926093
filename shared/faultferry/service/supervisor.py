"""Keeping a site's worker process alive."""

import logging
import multiprocessing
import threading

from faultferry.service.site import Site
from faultferry.service.worker import work

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, site: Site, task_name: str) -> None:
        self._arguments = (site.kind, site.home, task_name)
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "Supervisor":
        self._start_worker()
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._watcher.join()
        self._worker.terminate()
        self._worker.join()

    @property
    def worker_is_alive(self) -> bool:
        return self._worker.is_alive()

    def _start_worker(self) -> None:
        worker = multiprocessing.get_context("spawn").Process(target=work, args=self._arguments)
        worker.start()
        self._worker = worker

    def _watch(self) -> None:
        while not self._stopping.wait(1):
            if not self._worker.is_alive():
                log.error("The worker ended with code %s. Starting another.", self._worker.exitcode)
                self._start_worker()
