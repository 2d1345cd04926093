"""Reading a CSV file, against polars' bare call: `python benchmarks/reading.py 10 1000` for 10 MB and 1 GB."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import faultferry as ff

RATE = 20_000
CHANNELS = ("x", "y", "z")
ROWS_A_BLOCK = 25_000  # about 1 MB
READERS = {"polars": pl.read_csv, "faultferry": ff.read}


def write(path: Path, megabytes: float) -> int:
    rng, rows = np.random.default_rng(0), 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            signals = {name: rng.normal(size=ROWS_A_BLOCK) for name in CHANNELS}
            block = pl.DataFrame({"time": (rows + np.arange(ROWS_A_BLOCK)) / RATE, **signals})
            file.write(block.write_csv(include_header=not rows, float_precision=6).encode())
            rows += ROWS_A_BLOCK
    return rows


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(reader: str, path: str, warm_up: str) -> dict[str, float]:
    """In a process of its own, so that the peak is this reader's. Imports are paid for on a small file first."""
    READERS[reader](warm_up)
    before, runs = peak_bytes(), []
    for _ in range(5):
        wall, cpu = time.perf_counter(), time.process_time()
        READERS[reader](path)
        runs.append((time.perf_counter() - wall, time.process_time() - cpu, peak_bytes() - before))
    return dict(zip(("wall", "cpu", "memory"), map(min, zip(*runs, strict=True)), strict=True))


def compare(megabytes: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, warm_up = Path(folder, "signals.csv"), Path(folder, "small.csv")
        samples = write(path, megabytes) * len(CHANNELS) * 4
        write(warm_up, 1)
        bare, ours = (
            json.loads(subprocess.check_output([sys.executable, __file__, reader, path, warm_up])) for reader in READERS
        )
    print(
        f"{megabytes:g} MB, {samples / 1e6:.0f} MB of samples: {ours['wall']:.3f} s. "
        f"Against polars: wall {ours['wall'] / bare['wall']:.2f}, CPU {ours['cpu'] / bare['cpu']:.2f}. "
        f"Added memory: {ours['memory'] / 1e6:.0f} MB, {ours['memory'] / samples:.2f} of the samples "
        f"(polars: {bare['memory'] / samples:.2f})."
    )


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in READERS:
        print(json.dumps(measure(*sys.argv[1:])))
    else:
        for size in sys.argv[1:] or ["10", "1000"]:
            compare(float(size))
