"""What becomes of one MQTT message: the site stores its diagnosis, or it is set aside."""

import hashlib
import logging
import os
import re
from codecs import BOM_UTF8
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pydantic_core

from faultferry.errors import RecordingError
from faultferry.files import write_atomically
from faultferry.recordings.overloads import is_in_range
from faultferry.recordings.signals import never_changes
from faultferry.service import samples
from faultferry.service.schemas import MAX_BINARY_BYTES
from faultferry.text import printable
from faultferry_target.ingest.sending import Sender, is_believable
from faultferry_target.ingest.set_aside import MESSAGE, NO_ASSET, SetAside, give_reason
from faultferry_target.ingest.state import State

LAST_LEVEL = "recordings"

log = logging.getLogger("faultferry")


class Message(NamedTuple):
    topic: str
    content: bytes
    packet: int
    is_redelivery: bool
    is_retained: bool


class Messages:
    """For one thread."""

    def __init__(self, prefix: str, sender: Sender, state: State) -> None:
        self._prefix, self._sender, self._state, self._set_aside = prefix, sender, state, SetAside(state.folder)
        self._noted: set[str] = set()

    def take(self, message: Message) -> None:
        """Once this returns, the message is on the site's disk or on this one, and may be acknowledged."""
        asset, _, last = message.topic.removeprefix(f"{self._prefix}/").partition("/")
        key = self._key_for(message)
        try:
            if last != LAST_LEVEL:
                asset = ""
                raise RecordingError(f"Its topic is not {self._prefix}/<asset>/{LAST_LEVEL}. Publish it there.")
            self._send(asset, message.content, key)
        except RecordingError as error:
            self._keep(asset, message, key, str(error))

    def retry(self, path: Path) -> None:
        """One that was set aside. It is dated by its file, so that an old recording cannot pass for the latest."""
        asset, name = path.parent.name, path.name.removesuffix(MESSAGE)
        try:
            content, received_at = path.read_bytes(), datetime.fromtimestamp(path.stat().st_mtime, UTC)
        except FileNotFoundError:
            return
        try:
            if asset == NO_ASSET:
                raise RecordingError("Its topic named no asset. Move it to a folder that has its asset's name.")
            key = hashlib.sha256(os.fsencode(name)).hexdigest() if needs_a_key(content) else None
            self._send(asset, content, key, received_at)
        except RecordingError as error:
            give_reason(path.with_name(name), f"the message {path.name}", str(error))
        else:
            path.unlink(missing_ok=True)

    def _send(self, asset: str, content: bytes, key: str | None, received_at: datetime | None = None) -> None:
        if not samples.is_binary(content) and not content.removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
            raise RecordingError("It is neither a JSON object nor a binary recording, which starts with FFR1.")
        answer = self._sender.send(
            asset, lambda site: site.diagnose_message(asset, content, received_at=received_at, idempotency_key=key)
        )
        if answer.notes and asset not in self._noted:  # once, since a wrong clock stays wrong
            self._noted.add(asset)
            log.warning("Note on %s: %s", asset, printable(" ".join(answer.notes)))

    def _key_for(self, message: Message) -> str | None:
        if not needs_a_key(message.content):
            return None
        digest = _digest(message)
        if message.is_retained:  # which the broker sends again at every connection
            return digest.hex()
        return self._state.key_for(message.packet, digest, is_redelivery=message.is_redelivery)

    def _keep(self, asset: str, message: Message, key: str | None, problem: str) -> None:
        place = self._set_aside.place(asset, key or _digest(message).hex())
        # The reason comes first, or the message would be taken for one to try again.
        give_reason(place, f"a message on {message.topic}", problem)
        if not (kept := Path(f"{place}{MESSAGE}")).exists():  # a repeat keeps the time of the first
            write_atomically(kept, message.content)


def needs_a_key(content: bytes) -> bool:
    """A site tells a repeat by its samples and time. That fails only for a dead sensor that does not state the time."""
    is_binary = samples.is_binary(content)
    if len(content) > (MAX_BINARY_BYTES if is_binary else samples.MAX_JSON_BYTES):
        return False
    if not is_binary and _first_rows_vary(content):
        return False
    try:
        recording = samples.from_binary(content) if is_binary else samples.from_json(content.removeprefix(BOM_UTF8))
    except RecordingError:
        return False
    is_dated = recording.recorded_at and is_believable(recording.recorded_at.timestamp())
    return not is_dated and all(map(never_changes, recording.samples.T))


def _first_rows_vary(text: bytes) -> bool:
    """To parse all of a second of vibration takes 10 ms, and its start nearly always shows that the sensor lives."""
    if found := re.search(rb'"samples"\s*:\s*(?=\[)', text):
        with suppress(ValueError, TypeError, OverflowError), np.errstate(over="ignore"):
            rows = pydantic_core.from_json(text[found.end() : found.end() + 4096], allow_partial=True)
            whole = np.array(rows[:-1], np.float32)
            return is_in_range(whole) and bool((whole != whole[0]).any())
    return False


def _digest(message: Message) -> bytes:
    return hashlib.sha256(f"{message.topic}\0".encode() + message.content).digest()[:16]
