import tracemalloc

import numpy as np

from faultferry.recordings.reading import find_files, read_files
from faultferry.site.http import spool
from support import READING


def test_an_upload_is_read_with_the_memory_of_a_few_files(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MOST_BYTES_HELD", 2**20)
    signals = np.random.default_rng(0).normal(size=(40, 50_000, 3)).astype(np.float32)
    for number, signal in enumerate(signals):
        np.save(tmp_path / f"{number:02}.npy", np.asfortranarray(signal) if number % 2 else signal)
    read_files(find_files(tmp_path / "00.npy"), READING)  # whose imports are no part of it
    tracemalloc.start()
    try:
        recordings = read_files(find_files(tmp_path), READING, on_read=spool.Spool().add)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < signals.nbytes / 4
    assert np.array_equal([recording.samples for recording in recordings], signals)
