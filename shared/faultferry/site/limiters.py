"""Running slow work off the threads that all other requests share."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio
import anyio.to_thread

from faultferry.errors import SiteError

Result = TypeVar("Result")
AT_ONCE = 2
WAIT_SECONDS = 60

_limiters: WeakValueDictionary[str, anyio.CapacityLimiter] = WeakValueDictionary()


async def run_limited(kind: str, work: Callable[[], Result]) -> Result:
    """Each kind of work has threads of its own, and waiting for one takes none. `kind` follows "busy with"."""
    limiter = _limiters.setdefault(kind, anyio.CapacityLimiter(AT_ONCE))
    with anyio.move_on_after(WAIT_SECONDS):  # which never abandons work that has begun
        return await anyio.to_thread.run_sync(work, limiter=limiter)
    raise SiteError(503, f"The site is busy with {kind}. Try again when those have ended.")
