"""Which diagnosed recordings a site keeps the samples of, for feedback and to check new models on."""

import time
from collections.abc import Mapping
from threading import Lock

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from faultferry.recordings.recording import Recording
from faultferry.site.store.recordings import RecordingStore
from faultferry.site.store.site import Site
from faultferry_target.tables import AssetRow

# A week of one fault, or of a dead channel, must not push out all of another.
SUSPECT_KEPT, KEPT_OF_EACH_FAULT = 200, 20
HEALTHY_KEPT = 10


class TokenBucket:
    """Allows a burst, and after it a steady rate."""

    def __init__(self, burst: float, per_second: float) -> None:
        self._burst, self._per_second = burst, per_second
        self._tokens, self._counted_at, self._lock = burst, time.monotonic(), Lock()

    def take(self) -> bool:
        with self._lock:
            now = time.monotonic()
            self._tokens = min(self._burst, self._tokens + (now - self._counted_at) * self._per_second)
            self._counted_at, has_token = now, self._tokens >= 1
            self._tokens -= has_token
            return has_token


# Writing samples costs as much as diagnosing them, so a busy site keeps only some of the healthy ones.
_healthy_writes = TokenBucket(burst=100, per_second=2)
_ASSET = select(AssetRow).filter_by(id=bindparam("asset"))


def keep_samples(
    site: Site, session: Session, asset_id: int, suspect: Mapping[str, Recording], healthy: Mapping[str, Recording]
) -> None:
    """The recordings are by their digests."""
    keeps_healthy = healthy and _healthy_writes.take()
    if not (suspect or keeps_healthy) or not (asset := session.scalar(_ASSET, {"asset": asset_id})):
        return
    if suspect:
        RecordingStore(site, session, asset, "diagnosed").add_latest(suspect, SUSPECT_KEPT, KEPT_OF_EACH_FAULT)
    if keeps_healthy:
        RecordingStore(site, session, asset, "recent").add_latest(healthy, HEALTHY_KEPT)
