"""Time the default method beside `sfuda`, its diagnoses, and its growth with the data.

    python benchmarks/speed.py ratios
    python benchmarks/speed.py growth

The signals are made up, and have the sizes of the FLEA and CWRU suites. Nothing here measures accuracy.
"""

import resource
import sys
import time

import numpy as np

import faultferry as ff

FLEA, CWRU = (4, 256, 4, 100), (1, 2048, 10, 12_000)  # channels, window, classes and rate
ORDERS = {"outer": 3.585, "inner": 5.415, "ball": 4.714}


def snapshots(count, channels, window, classes, rate, *, labelled, gain=1.0):
    """Recordings one window long: noise, with a tone that depends on the class."""
    rng, ticks = np.random.default_rng(count), np.arange(window, dtype=np.float32)[:, None]
    recordings = []
    for number in range(count):
        label = number % classes
        tone = np.sin(ticks * (0.2 + 2.5 * label / max(classes, 10)) + 6 * rng.random())
        samples = gain * (tone + rng.standard_normal((window, channels), np.float32))
        recordings.append(ff.Recording(samples, rate, label=str(label) if labelled else None))
    return recordings


def bearings(count, rate, *, labelled, seconds=1):
    """Noise, with impacts at no order, the outer or the inner, in turn."""
    rng, turns = np.random.default_rng(count), np.arange(seconds * rate) * 30 / rate
    recordings = []
    for number in range(count):
        label = ("healthy", "outer", "inner")[number % 3]
        samples = rng.standard_normal(len(turns)) + 12 * np.diff(np.floor(turns * ORDERS.get(label, 0)), prepend=0)
        recordings.append(ff.Recording(samples, rate, label=label if labelled else None, speed=1800, orders=ORDERS))
    return recordings


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def ratios():
    cases = {"bearings with orders": (bearings(102, 12_000, labelled=True), bearings(51, 12_000, labelled=False))}
    cases["4 channels of 256"] = snapshots(600, *FLEA, labelled=True), snapshots(300, *FLEA, labelled=False, gain=1.5)
    for title, (source, target) in cases.items():
        ff.adapt(ff.train(source), target)  # torch's first calls are slow
        seconds = {}
        for method in ("sfuda", "guarded"):
            model, training = timed(ff.train, source, method=method)
            adapted, adapting = timed(ff.adapt, model, target)
            seconds[method] = np.array([training, adapting])
        assert adapted.report.outcome == "adapted", "a kept model would flatter the time"
        for job, slow, quick in zip(("train", "adapt"), *seconds.values(), strict=True):
            print(f"{title}, {job}: sfuda {slow:.1f} s, guarded {quick:.2f} s, {slow / quick:.0f} times", flush=True)


def growth():
    model = ff.train(snapshots(600, *CWRU, labelled=True))
    adapted = ff.adapt(model, snapshots(300, *CWRU, labelled=False, gain=1.5))
    with_orders = ff.train(bearings(12, 25_600, labelled=True))
    for count, seconds in ((1, 120), (120, 1)):
        speed = 120 / timed(with_orders.predict, bearings(count, 25_600, labelled=False, seconds=seconds))[1]
        print(f"diagnose {count} of {seconds} s at 25.6 kHz with orders: {speed:.0f} times real time")
    times = []
    for classes in (10, 64):
        shape = 1, 2048, classes, 12_000
        source, target = (
            snapshots(60 * classes, *shape, labelled=True),
            snapshots(30 * classes, *shape, labelled=False, gain=1.5),
        )
        times.append(timed(ff.adapt, ff.train(source), target)[1])
    print(f"adapt with 64 classes: {times[1]:.2f} s, {times[1] / times[0]:.1f} times as long as with 10")

    for count in (10_000, 100_000):
        many = snapshots(count, *CWRU, labelled=False, gain=1.5)
        _, adapting = timed(ff.adapt, model, many)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"adapt on {count:,} windows: {adapting:.1f} s, with a peak of {peak:.2f} GB for the whole process")
    joined = ff.Recording(np.concatenate([recording.samples for recording in many[:20_000]]), CWRU[-1])
    for title, recordings in {"one long recording": [joined], "recordings of one window": many[:20_000]}.items():
        print(f"diagnose {title}: {20_000 / timed(adapted.predict, recordings)[1]:,.0f} windows a second")


if __name__ == "__main__":
    {"ratios": ratios, "growth": growth}[sys.argv[1]]()
