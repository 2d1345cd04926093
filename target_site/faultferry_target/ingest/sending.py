"""Sending recordings to a site until it has stored or refused them."""

import logging
import re
import time
from collections.abc import Callable
from datetime import datetime
from threading import Event

from faultferry.errors import RecordingError, SiteError
from faultferry.recordings.times import EARLIEST_UNIX_TIME
from faultferry.service.connection import Connection
from faultferry.service.target_client import TargetClient
from faultferry.service.target_schemas import Diagnoses
from faultferry.text import printable

# Any other failure, such as an outage, a revoked token or a 5xx, says nothing against the recording.
REFUSALS = (400, 404, 413, 415, 422)
ASSET_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
FIRST_PAUSE, LONGEST_PAUSE = 0.2, 5.0

log = logging.getLogger("faultferry")


class Stopped(Exception):
    """Ingestion was stopped while it waited for the site."""


class Sender:
    """For one thread."""

    def __init__(self, connection: Connection, stop: Event) -> None:
        self._connection, self._stop = connection, stop
        self._site: TargetClient | None = TargetClient.connect(connection)
        self._states: dict[str, str] = {}

    def close(self) -> None:
        if self._site:
            self._site.close()
        self._site = None

    def send(self, asset: str, call: Callable[[TargetClient], Diagnoses]) -> Diagnoses:
        """Raises `RecordingError` if the recording or its asset is at fault."""
        if not ASSET_NAME.fullmatch(asset):
            raise RecordingError(f'"{asset}" cannot be the name of an asset. Use only letters, digits and . _ -')
        pause, told = FIRST_PAUSE, ""
        while True:
            try:
                self._site = self._site or TargetClient.connect(self._connection)
                answer = call(self._site)
                break
            except (SiteError, OSError) as error:
                if self._site and isinstance(error, SiteError) and error.status in REFUSALS:
                    raise RecordingError(str(error)) from error
                if str(error) != told:
                    log.warning("Waiting to send a recording of %s: %s", asset, printable(told := str(error)))
            self.close()  # so that a new token, certificate or address is read
            if self._stop.wait(pause):
                raise Stopped
            pause = min(2 * pause, LONGEST_PAUSE)
        if told:
            log.warning("The site has stored that recording of %s.", asset)
        self._show_change(asset, answer)
        return answer

    def _show_change(self, asset: str, answer: Diagnoses) -> None:
        """A line for every recording would be hundreds a second."""
        state = ", ".join(dict.fromkeys(each.state for each in answer.diagnoses))
        if state != self._states.get(asset):
            self._states[asset] = state
            print(printable(f"{datetime.now():%Y-%m-%d %H:%M:%S}  {asset}  {state}") + "\n", end="", flush=True)


def is_believable(timestamp: float) -> bool:
    """A site dates a recording on arrival if its time is not, and then has only the samples to tell a repeat by."""
    return EARLIEST_UNIX_TIME < timestamp <= time.time() + 60
