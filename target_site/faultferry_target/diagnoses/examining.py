"""Running a model on recordings. One interpreter uses one core, so a busy site starts helper processes."""

import gc
import logging
import multiprocessing
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from threading import BoundedSemaphore, Thread
from typing import NamedTuple

from faultferry.models.results import Diagnosis
from faultferry.models.site_faults import SiteFault
from faultferry.recordings.recording import Recording
from faultferry.site.definition import SiteDefinition
from faultferry.site.settings import Places
from faultferry.site.store.site import Site
from faultferry_target.assets.loading import load_model
from faultferry_target.diagnoses.measuring import Measurements, measure_recording

SHORT = 2**17  # samples, which take milliseconds
MOST_HELPERS = min((os.cpu_count() or 1) - 1, 3)  # beyond which the API's own share of the work is the limit
WAITS_FOR_A_HELPER = 50  # requests in a row that found every examiner busy
ANSWER_SECONDS = 20

log = logging.getLogger(__name__)


class Examination(NamedTuple):
    digest: str  # of the model
    recordings: Sequence[Recording]
    faults: Sequence[SiteFault]


Results = list[tuple[Diagnosis, Measurements]]


def examine(site: Site, examination: Examination) -> Results:
    if sum(recording.samples.size for recording in examination.recordings) > SHORT:
        return _examine_here(site, examination)
    return _examiners_of(site).examine(examination)


class Examiners:
    """This process and its helpers, each for one request at a time.

    Each torch call lets go of the GIL, so short diagnoses in many threads would spend half their time passing it on.
    """

    def __init__(self, site: Site) -> None:
        self._site, self._waits, self._vacancies = site, 0, BoundedSemaphore(MOST_HELPERS)
        self._idle: SimpleQueue[Connection | None] = SimpleQueue()
        self._idle.put(None)  # this process

    def examine(self, examination: Examination) -> Results:
        self._waits = self._waits + 1 if self._idle.empty() else 0
        if self._waits >= WAITS_FOR_A_HELPER and self._vacancies.acquire(blocking=False):
            self._waits = -10 * WAITS_FOR_A_HELPER  # it takes seconds to start, and may be enough
            Thread(target=self._start_helper, daemon=True).start()
        if helper := self._idle.get():
            # Whatever failed there is done again here, where the error can be raised.
            return self._ask(helper, examination) or _examine_here(self._site, examination)
        try:
            return _examine_here(self._site, examination)
        finally:
            self._idle.put(None)

    def _start_helper(self) -> None:
        processes, site = multiprocessing.get_context("spawn"), self._site
        ours, theirs = processes.Pipe()
        with theirs:
            processes.Process(target=_help, args=(theirs, site.definition, site.home, site.places), daemon=True).start()
        self._receive(ours, seconds=None)

    def _ask(self, helper: Connection, examination: Examination) -> Results | None:
        with suppress(OSError):  # receiving then fails too
            helper.send(examination)
        return self._receive(helper, ANSWER_SECONDS)

    def _receive(self, helper: Connection, seconds: float | None) -> Results | None:
        """It is then idle again, or else given up."""
        with suppress(OSError, EOFError):
            if helper.poll(seconds):
                results: Results | None = helper.recv()
                self._idle.put(helper)
                return results
        log.warning("A process that helps to diagnose has ended or frozen. Another starts when it is needed.")
        helper.close()
        self._vacancies.release()
        return None


_examiners_of = cache(Examiners)


def _examine_here(site: Site, examination: Examination) -> Results:
    model = load_model(site, examination.digest)
    diagnoses = model.predict(examination.recordings, faults=examination.faults)
    return [*zip(diagnoses, (measure_recording(each, model.manifest) for each in examination.recordings), strict=True)]


def _help(api: Connection, definition: SiteDefinition, home: Path, places: Places) -> None:
    """Until the API's end of the pipe closes, however that process ends."""
    import scipy.signal  # noqa: F401  # as the first diagnosis would, while its request waits

    import faultferry.models.model  # noqa: F401

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    site, results = Site(definition, home, places), None
    gc.freeze()
    with suppress(EOFError, OSError):
        while True:
            api.send(results)
            examination, results = api.recv(), None
            with suppress(Exception):
                results = _examine_here(site, examination)
