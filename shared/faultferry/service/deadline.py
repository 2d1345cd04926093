"""A limit on the whole of a client's time. httpx's are on each read, so a byte now and then never meets them."""

import socket
import threading
from contextlib import suppress
from typing import Any


class Deadline:
    """Cuts its connections off when the time is up, whatever they are waiting for."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.has_passed = seconds, False
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()
        self._timer = threading.Timer(seconds, self._cut_off)
        self._timer.daemon = True
        self._timer.start()

    def trace(self, event: str, info: dict[str, Any]) -> None:
        """For a request's `trace` extension."""
        if event.endswith("connect_tcp.complete"):
            with self._lock:
                self._sockets.append(info["return_value"].get_extra_info("socket").dup())  # TLS takes the first over
            if self.has_passed:
                self._cut_off()

    def close(self) -> None:
        self._timer.cancel()
        with self._lock:
            for each in self._sockets:
                each.close()

    def _cut_off(self) -> None:
        self.has_passed = True
        with self._lock:
            for each in self._sockets:
                with suppress(OSError):  # it has ended already
                    each.shutdown(socket.SHUT_RDWR)
