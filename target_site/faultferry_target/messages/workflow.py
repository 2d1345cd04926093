"""Delivering a message, as a DBOS workflow. DBOS is given only ids, so its tables and its log hold no secret."""

import asyncio
import logging
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dbos import DBOS, StepOptions
from sqlalchemy import bindparam, select, update

from faultferry.service.message_schemas import DeliveryState
from faultferry.site.logs import with_fields
from faultferry.site.store.outages import ignoring_outage
from faultferry.site.store.site import Site
from faultferry_target.messages import links, services, webhooks
from faultferry_target.messages.content import Message
from faultferry_target.messages.tables import DeliveryRow, NotifierRow

PATIENCE = timedelta(days=1)
FEWEST_ATTEMPTS = 15  # about ten minutes' worth, for a message whose day passed while the site was off
AT_ONCE = 6  # to one notifier from one worker, as browsers have it

_WAITING = (
    select(
        *(DeliveryRow.message, DeliveryRow.attempts, DeliveryRow.created_at),
        *(NotifierRow.name, NotifierRow.url, NotifierRow.secret),
        links.PUBLIC_URL.scalar_subquery().label("public_url"),
    )
    .join(NotifierRow)
    .where(DeliveryRow.key == bindparam("delivery"), DeliveryRow.state == "waiting")
)
_RECORD = update(DeliveryRow).where(DeliveryRow.key == bindparam("delivery"), DeliveryRow.state == "waiting")

log = logging.getLogger("faultferry.site.messages")


class NotYet(Exception):
    """The message must be tried again."""


class _Attempt(NamedTuple):
    state: DeliveryState
    attempts: int
    attempted_at: datetime
    error: str | None


def _should_retry(error: BaseException) -> bool:
    error.__traceback__ = None  # DBOS keeps every attempt's error, and a day's tracebacks add up
    return isinstance(error, NotYet)


# The row decides when to give up, since DBOS counts again in each new worker.
RETRIES = StepOptions(
    name="deliver",
    retries_allowed=True,
    should_retry=_should_retry,
    max_attempts=10**6,
    interval_seconds=1,
    backoff_rate=1.5,
    max_interval_seconds=300,
)


class Courier:
    """A worker's deliveries. Each notifier has a line of its own, so one that hangs holds up no other."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._lines: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(AT_ONCE))
        self._threads = ThreadPoolExecutor(10_000)  # made as they are needed, so the lines are the limit
        self._unrecorded: dict[str, _Attempt] = {}  # kept through an outage of the database, so as not to send again

    async def __call__(self, key: str, line: str) -> None:
        await DBOS.run_step_async(RETRIES, self.attempt, key, line)

    async def attempt(self, key: str, line: str) -> None:
        """Raises NotYet, unless there is no more to do."""
        with ignoring_outage("A message waits for the database"):
            if key not in self._unrecorded:
                async with self._lines[line]:
                    made = await asyncio.get_running_loop().run_in_executor(self._threads, self._send, key)
                if made is None:
                    return
                self._unrecorded[key] = made
            # Outside the line, so that the next message does not wait for the database's lock.
            await asyncio.to_thread(self._record, key, self._unrecorded[key])
            if self._unrecorded.pop(key).state != "waiting":
                return
        raise NotYet

    def _send(self, key: str) -> _Attempt | None:
        """None if it is gone, or a worker that was then killed has finished it."""
        with self._site.engine.connect() as connection:
            row = connection.execute(_WAITING, {"delivery": key}).first()
        if row is None:
            return None
        message = Message(**row.message | {"link": links.link_to(row.public_url, row.message["alarm"])})
        try:
            if row.secret:
                error = webhooks.send(row.url, row.secret, key, row.created_at, message)
            else:
                error = services.send(row.url, message)
        except Exception as unexpected:  # whose text may quote the URL
            error = f"It could not be sent ({type(unexpected).__name__}). Check the notifier's URL."
        now, attempts = datetime.now(UTC), row.attempts + 1
        is_last = not message.alarm or (now - row.created_at > PATIENCE and attempts >= FEWEST_ATTEMPTS)
        if error and (is_last or attempts == 1):
            fields = with_fields(delivery=key, notifier=row.name)
            log.warning("A message %s: %s", "failed" if is_last else "will be tried again", error, extra=fields)
        return _Attempt("delivered" if not error else "failed" if is_last else "waiting", attempts, now, error)

    def _record(self, key: str, attempt: _Attempt) -> None:
        with self._site.engine.begin() as connection:
            connection.execute(_RECORD, {"delivery": key, **attempt._asdict()})
