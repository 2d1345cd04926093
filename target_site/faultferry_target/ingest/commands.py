"""The command that feeds a site from a folder or a broker."""

import signal
from contextlib import closing, suppress
from threading import Event

from faultferry.errors import OptionError
from faultferry.recordings.options import ReadOptions
from faultferry.service.connection import Connection
from faultferry_target.ingest.folder import ingest_folder
from faultferry_target.ingest.options import IngestOptions
from faultferry_target.ingest.sending import Stopped
from faultferry_target.ingest.set_aside import safe_name
from faultferry_target.ingest.state import State


def ingest(options: IngestOptions, reading: ReadOptions, connection: Connection) -> None:
    """Diagnose recordings as they appear in a folder or on an MQTT broker, until it is stopped."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            run_ingest(options, reading, connection, Event())
    finally:
        signal.signal(signal.SIGTERM, earlier)


def run_ingest(options: IngestOptions, reading: ReadOptions, connection: Connection, stop: Event) -> None:
    root = options.folder and options.folder.resolve()
    if root and not root.is_dir():
        raise OptionError(f"{options.folder} is no folder. Give `folder` one that has a subfolder for each asset.")
    if not root and reading.model_fields_set:
        raise OptionError(
            f"`{min(reading.model_fields_set)}` is for files. Leave it out: a message states its own, and an asset "
            "remembers its speed and orders."
        )
    # By the host and prefix alone, so that a change to mqtts keeps the session and its queue.
    origin = str(root) if root else f"{options.broker.host}/{options.broker.prefix}"
    folder = (options.state or connection.home_of("target") / "ingest" / safe_name(origin)).resolve()
    if folder == root:
        raise OptionError("Give `state` a folder of its own.")
    with closing(State(folder)) as state, suppress(Stopped):
        print(f"Whatever cannot be diagnosed is set aside in {folder / 'set-aside'}", flush=True)
        if root:
            print(f"Taking recordings from {root / '<asset>'}", flush=True)
            ingest_folder(root, reading, options.settle_seconds, connection, state, stop)
        else:
            from faultferry_target.ingest.mqtt import Subscriber  # no other command need wait for paho to load

            Subscriber(options, connection, state, stop).run()


COMMANDS = [ingest]
