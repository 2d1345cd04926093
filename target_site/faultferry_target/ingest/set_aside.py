"""What could not be diagnosed: set-aside/<asset>/ holds each one's reason and, for a message, its content.

Whatever has no reason is tried again, so deleting one is how a user asks for that.
"""

import hashlib
import logging
import os
import re
from contextlib import suppress
from pathlib import Path

from faultferry.cli.output import with_flags
from faultferry.files import write_atomically
from faultferry.text import printable, printable_lines
from faultferry_target.ingest.sending import ASSET_NAME

REASON, MESSAGE = ".reason.txt", ".message"
NO_ASSET = "_no-asset"  # which no asset can be called

log = logging.getLogger("faultferry")


def safe_name(text: str) -> str:
    """A file name that people can tell the text by, and that no other text gets."""
    readable = re.sub(r"[^A-Za-z0-9._-]+", "_", text)[-60:].lstrip("._")
    return f"{readable}-{hashlib.sha256(os.fsencode(text)).hexdigest()[:8]}"


class SetAside:
    def __init__(self, state: Path) -> None:
        self.folder = state / "set-aside"
        self.folder.mkdir(exist_ok=True)

    def retry_all(self) -> None:
        """But for messages with a bad topic, which nothing can have mended, and whose reasons give that topic."""
        for reason in self.folder.glob(f"*/*{REASON}"):
            message = reason.with_name(reason.name.removesuffix(REASON) + MESSAGE)
            if reason.parent.name != NO_ASSET or not message.exists():
                reason.unlink(missing_ok=True)

    def place(self, asset: str, name: str) -> Path:
        """Where an item goes, but for its extension."""
        folder = self.folder / (asset if ASSET_NAME.fullmatch(asset) else NO_ASSET)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def messages_to_retry(self) -> list[Path]:
        """Oldest first."""
        found = []
        for folder, _, names in os.walk(self.folder):
            present = set(names)
            waiting = (name for name in names if name.removesuffix(MESSAGE) + REASON not in present)
            for path in (Path(folder, name) for name in waiting if name.endswith(MESSAGE)):
                with suppress(FileNotFoundError):
                    found.append((path.stat().st_mtime_ns, path))
        return [path for _, path in sorted(found)]


def give_reason(place: Path, subject: str, problem: str) -> Path:
    reason, problem = Path(f"{place}{REASON}"), with_flags(printable_lines(problem))
    write_atomically(reason, f"{printable(subject)}\n{problem}\nDelete this file to have it tried again.\n".encode())
    log.warning("Set aside %s: %s See %s", printable(subject), printable(problem), reason)
    return reason
