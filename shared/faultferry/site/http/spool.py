"""Keeping an upload's samples on the disk while it is read, so that memory need hold only one file's."""

import tempfile

import numpy as np

from faultferry.recordings.recording import Recording

MOST_BYTES_HELD = 2**26


class Spool:
    def __init__(self) -> None:
        self._held: list[Recording] = []
        self._bytes = 0

    def add(self, recording: Recording) -> None:
        """Its samples may later be swapped for a map of the same values."""
        self._held.append(recording)
        self._bytes += recording.samples.nbytes
        if self._bytes > MOST_BYTES_HELD:
            self._move_to_disk()

    def _move_to_disk(self) -> None:
        """Many to a file, since each map keeps a descriptor. The file has no name, and goes with the last of them."""
        with tempfile.TemporaryFile() as file:
            file.writelines(np.ascontiguousarray(recording.samples).data for recording in self._held)
            file.flush()
            rest = np.asarray(np.memmap(file, np.float32, "c"))
        for recording in self._held:
            size = recording.samples.size
            recording.samples, rest = rest[:size].reshape(recording.samples.shape), rest[size:]
        self._held, self._bytes = [], 0
