"""The toy site's job. It is apart, so that a worker starts without the site's routes."""

import os
import signal
import time
from pathlib import Path

from pydantic import BaseModel


class Order(BaseModel):
    gate: str | None = None  # works in silence until the file `gate`, or `gate` and its process id, exists
    freeze: str | None = None  # freezes while it has the write lock, unless this file exists, which it then makes
    crash: bool = False


def task(site, body, progress):
    order = Order(**body)
    if order.crash:
        os._exit(7)
    progress(0.5)
    while order.gate and not (Path(order.gate).exists() or Path(f"{order.gate}{os.getpid()}").exists()):
        time.sleep(0.02)
    site.storage.check()

    def store(work):
        if order.freeze and not Path(order.freeze).exists():
            Path(order.freeze).touch()
            os.killpg(0, signal.SIGSTOP)
        work.audit("stored", "toy")
        return os.getpid()

    return store
