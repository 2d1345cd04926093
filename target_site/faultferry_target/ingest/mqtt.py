"""Following an MQTT broker. It holds each message until that is acknowledged, so a kill here loses nothing."""

import logging
import socket
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from threading import Event, Lock, Semaphore, Thread
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from faultferry.errors import FaultFerryError
from faultferry.service.connection import Connection
from faultferry_target.ingest.messages import LAST_LEVEL, Message, Messages
from faultferry_target.ingest.options import IngestOptions
from faultferry_target.ingest.sending import LONGEST_PAUSE, Sender, Stopped
from faultferry_target.ingest.set_aside import SetAside
from faultferry_target.ingest.state import State

LANES = 4  # threads that send. A topic always takes the same one, which keeps an asset's recordings in order.
MOST_HELD = 200  # messages in memory. A broker limits only those that are sent with QoS 1.
RETRY_POLL = 1.0

log = logging.getLogger("faultferry")


@dataclass
class _Receipt:
    packet: int
    qos: int
    is_due: bool = False


class Subscriber:
    def __init__(self, options: IngestOptions, connection: Connection, state: State, stop: Event) -> None:
        self._broker, self._connection, self._state, self._stop = options.broker, connection, state, stop
        self._lanes = [SimpleQueue[tuple[Message, _Receipt] | None]() for _ in range(LANES)]
        self._receipts, self._receipts_lock, self._room = deque[_Receipt](), Lock(), Semaphore(MOST_HELD)
        self._failure: Exception | None = None
        self._told = ""
        self._client = client = _new_client(options, options.mqtt_client_id or state.client_id)
        client.on_connect, client.on_subscribe, client.on_message = self._connected, self._subscribed, self._received
        client.on_connect_fail, client.on_disconnect = self._failed_to_connect, self._disconnected

    def run(self) -> None:
        """Until it is stopped, or fails."""
        SetAside(self._state.folder).retry_all()
        for work in (self._retry, *(partial(self._send, lane) for lane in self._lanes)):
            # Daemons, since a request that is cut off is only sent again.
            Thread(target=self._work, args=(work, Sender(self._connection, self._stop)), daemon=True).start()
        self._client.connect_async(self._broker.host, self._broker.port)
        self._client.loop_start()
        try:
            self._stop.wait()
        finally:
            self._stop.set()
            for lane in self._lanes:
                lane.put(None)
            self._room.release()
            self._client.disconnect()
            self._client.loop_stop()
        if self._failure:
            raise self._failure

    def _work(self, work: Callable[[Messages], None], sender: Sender) -> None:
        try:
            with closing(sender), suppress(Stopped):
                work(Messages(self._broker.prefix, sender, self._state))
        except Exception as error:  # such as a full disk. What is not acknowledged stays with the broker.
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        if not self._stop.is_set():
            self._failure = error
            self._stop.set()

    def _send(self, lane: "SimpleQueue[tuple[Message, _Receipt] | None]", messages: Messages) -> None:
        while (item := lane.get()) and not self._stop.is_set():
            message, receipt = item
            messages.take(message)
            with self._receipts_lock:
                receipt.is_due = True
                while self._receipts and self._receipts[0].is_due:  # MQTT wants them in the order received
                    first = self._receipts.popleft()
                    self._client.ack(first.packet, first.qos)
            self._room.release()

    def _retry(self, messages: Messages) -> None:
        set_aside, pause = SetAside(self._state.folder), 0.0
        while not self._stop.wait(pause):
            start = time.monotonic()
            waiting, pause = set_aside.messages_to_retry(), max(RETRY_POLL, 20 * (time.monotonic() - start))
            for path in waiting:
                messages.retry(path)

    def _received(self, _client: Client, _data: Any, received: MQTTMessage) -> None:
        if self._stop.is_set():
            return
        self._room.acquire()
        try:
            topic = received.topic
        except UnicodeDecodeError:
            topic = "a topic that is not UTF-8"
        message = Message(topic, bytes(received.payload), received.mid, received.dup, received.retain)
        with self._receipts_lock:
            self._receipts.append(receipt := _Receipt(received.mid, received.qos))
        self._lanes[hash(topic) % LANES].put((message, receipt))

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self._tell(f"{self._broker} refused the connection ({reason}). Check `mqtt_username` and its password.")
        else:
            client.subscribe(f"{self._broker.prefix}/#", qos=1)  # all of it, so that a mistyped topic is noticed

    def _subscribed(
        self, _client: Client, _data: Any, _packet: int, reasons: list[ReasonCode], _properties: Any
    ) -> None:
        if reasons[0].value != 1:
            problem = f"{self._broker} refused a subscription with QoS 1 ({reasons[0]}). Allow it in the broker."
            self._fail(FaultFerryError(problem))
        else:
            self._told = ""
            print(f"Taking recordings from {self._broker}/<asset>/{LAST_LEVEL}\n", end="", flush=True)

    def _failed_to_connect(self, _client: Client, _data: Any) -> None:
        # paho calls this while it handles the error, and does not pass it.
        self._tell(f"Waiting for {self._broker}: {sys.exception()}. Check its address, and for mqtts its certificate.")

    def _disconnected(self, *_: Any) -> None:
        with self._receipts_lock:
            self._receipts.clear()  # on the next connection, their packet ids may be other messages'
        if not (self._told or self._stop.is_set()):
            self._tell(f"Lost the connection to {self._broker}. Connecting again.")

    def _tell(self, problem: str) -> None:
        if problem != self._told:
            log.warning("%s", problem)
        self._told = problem


def _new_client(options: IngestOptions, client_id: str) -> Client:
    client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=False, manual_ack=True)
    client.username_pw_set(*options.credentials)
    client.reconnect_delay_set(1, round(LONGEST_PAUSE))
    client.on_socket_open = _send_at_once
    if options.broker.scheme == "mqtts":
        try:
            client.tls_set(str(options.mqtt_certificate) if options.mqtt_certificate else None)
        except OSError as error:
            raise FaultFerryError(f"`mqtt_certificate` cannot be used ({error.strerror}). Give a PEM file.") from error
    return client


def _send_at_once(_client: Client, _data: Any, opened: Any) -> None:
    """Or an acknowledgement may wait 40 ms, and the broker's next message with it."""
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
