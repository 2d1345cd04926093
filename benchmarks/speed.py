"""Time the default method beside `sfuda`, its diagnoses, and its growth with the data.

    python benchmarks/speed.py

The signals are made up, and have the sizes of the FLEA and CWRU suites. Nothing here measures accuracy.
"""

import resource
import time

import numpy as np

import faultferry as ff

SIZES = {"4 channels of 256, 4 classes": (4, 256, 4), "1 channel of 2,048, 10 classes": (1, 2048, 10)}


def snapshots(count, channels, window, classes, *, labelled, gain=1.0):
    """Recordings one window long: noise, with a tone that depends on the class."""
    rng, ticks = np.random.default_rng(count), np.arange(window, dtype=np.float32)[:, None]
    recordings = []
    for number in range(count):
        label = number % classes
        tone = np.sin(ticks * (0.2 + 0.25 * label) + 6 * rng.random())
        samples = gain * (tone + rng.standard_normal((window, channels), np.float32))
        recordings.append(ff.Recording(samples, 1000, label=str(label) if labelled else None))
    return recordings


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def main():
    for title, size in SIZES.items():
        source, target = snapshots(600, *size, labelled=True), snapshots(300, *size, labelled=False, gain=1.5)
        ff.adapt(ff.train(source), target)  # torch's first calls are slow
        seconds = {}
        for method in ("sfuda", "guarded"):
            model, training = timed(ff.train, source, method=method)
            adapted, adapting = timed(ff.adapt, model, target)
            seconds[method] = np.array([training, adapting])
        assert adapted.report.outcome == "adapted", "a kept model would flatter the time"
        for job, slow, quick in zip(("train", "adapt"), *seconds.values(), strict=True):
            print(f"{title}, {job}: sfuda {slow:.1f} s, guarded {quick:.2f} s, {slow / quick:.0f} times", flush=True)

    for count in (10_000, 100_000):
        many = snapshots(count, *size, labelled=False, gain=1.5)
        _, adapting = timed(ff.adapt, model, many)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"adapt on {count:,} windows: {adapting:.1f} s, with a peak of {peak:.2f} GB for the whole process")
    joined = ff.Recording(np.concatenate([recording.samples for recording in many[:20_000]]), 1000)
    for title, recordings in {"one long recording": [joined], "recordings of one window": many[:20_000]}.items():
        print(f"diagnose {title}: {20_000 / timed(adapted.predict, recordings)[1]:,.0f} windows a second")


if __name__ == "__main__":
    main()
