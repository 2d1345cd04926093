"""Delivering a message, as a DBOS workflow. DBOS is given only ids, so its tables and its log hold no secret."""

import asyncio
import logging
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Any

from dbos import DBOS, StepOptions
from sqlalchemy import Row, bindparam, select, update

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
        *(DeliveryRow.key, DeliveryRow.message, DeliveryRow.attempts, DeliveryRow.created_at),
        *(NotifierRow.name, NotifierRow.url, NotifierRow.secret),
        links.PUBLIC_URL.scalar_subquery().label("public_url"),
    )
    .join(NotifierRow)
    .where(DeliveryRow.key == bindparam("delivery"), DeliveryRow.state == "waiting")
)
_RECORD = update(DeliveryRow).where(DeliveryRow.key == bindparam("delivery"), DeliveryRow.state == "waiting")

log = logging.getLogger("faultferry.site.messages")


class _NotYet(Exception):
    pass


def _should_retry(error: BaseException) -> bool:
    error.__traceback__ = None  # DBOS keeps every attempt's error, and a day's tracebacks add up
    return isinstance(error, _NotYet)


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
        self._unrecorded: set[str] = set()  # sent, so an outage of the database must not send them again

    async def __call__(self, key: str, line: str) -> None:
        await DBOS.run_step_async(RETRIES, self._step, key, line)

    def attempt(self, key: str) -> bool:
        """True once there is no more to do."""
        with ignoring_outage("A message waits for the database"):
            with self._site.engine.connect() as connection:
                row = connection.execute(_WAITING, {"delivery": key}).first()
            state = row and self._record(row, None if key in self._unrecorded else self._send(row))
            self._unrecorded.discard(key)
            return state != "waiting"
        return False

    async def _step(self, key: str, line: str) -> None:
        async with self._lines[line]:
            if not await asyncio.get_running_loop().run_in_executor(self._threads, self.attempt, key):
                raise _NotYet

    def _send(self, row: Row[Any]) -> str | None:
        message = Message(**row.message | {"link": links.link_to(row.public_url, row.message["alarm"])})
        try:
            if row.secret:
                error = webhooks.send(row.url, row.secret, row.key, row.created_at, message)
            else:
                error = services.send(row.url, message)
        except Exception as unexpected:  # whose text may quote the URL
            error = f"It could not be sent ({type(unexpected).__name__}). Check the notifier's URL."
        if not error:
            self._unrecorded.add(row.key)
        return error

    def _record(self, row: Row[Any], error: str | None) -> DeliveryState:
        now, attempts = datetime.now(UTC), row.attempts + 1
        is_last = not row.message["alarm"] or (now - row.created_at > PATIENCE and attempts >= FEWEST_ATTEMPTS)
        state: DeliveryState = "delivered" if not error else "failed" if is_last else "waiting"
        outcome = {"state": state, "attempts": attempts, "attempted_at": now, "error": error}
        with self._site.engine.begin() as connection:
            connection.execute(_RECORD, {"delivery": row.key, **outcome})
        if error and (is_last or attempts == 1):
            fields = with_fields(delivery=row.key, notifier=row.name)
            log.warning("A message %s: %s", "failed" if is_last else "will be tried again", error, extra=fields)
        return state
