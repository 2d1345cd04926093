"""Pooled against per-asset adaptation on the reference suites, with nine assets in ten healthy.

python benchmarks/pooling.py ../shared [--tasks N] [--seeds N]

The suites have one machine under several conditions, so an asset here is a draw of windows from one condition. A fleet
has ten assets for each fault: nine that were always healthy, and one that has had that fault for half of its windows.
The assets of an "alike" fleet are all under the target's condition. Those of a "mixed" one are spread over every
condition but the source's. Each is scored on every class equally, on later windows of its own condition.
"If trusted" keeps the source model otherwise, as a site does. A false alarm is a healthy window not plainly cleared.
"""

import argparse
import sys
from collections import defaultdict
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

import faultferry as ff

WINDOWS_AN_ASSET, TESTS_A_CLASS = 100, 40
SCORED = 4  # of the healthy assets, and of the others, since they are draws from the same few conditions


def windows_of(task, condition, label, part, count, rng):
    """From the early or the late part. A recording that has no parts is halved, so the two never share a sample."""
    stretches = []
    for key, samples in task.recordings.items():
        if key.startswith(f"{condition}/{label}/{part}/"):
            stretches.append(samples)
        elif key.startswith(f"{condition}/{label}/whole/"):
            stretches.append(np.array_split(samples, 2)[part == "late"])
    chosen = (stretches[n] for n in rng.integers(len(stretches), size=count))
    starts = ((x, rng.integers(len(x) - task.window + 1)) for x in chosen)
    return [ff.Recording(x[start : start + task.window], task.rate) for x, start in starts]


def with_room_to_halve(task):
    """One of FLEA's recordings is under two windows long, so that suite gets a shorter window."""
    halves = [len(samples) // 2 for key, samples in task.recordings.items() if "/whole/" in key]
    return replace(task, window=task.window // 2) if min(halves, default=task.window) < task.window else task


def test_set(task, condition, rng):
    windows = [each for label in task.labels for each in windows_of(task, condition, label, "late", TESTS_A_CLASS, rng)]
    return windows, np.repeat(task.labels, TESTS_A_CLASS)


def fleet_of(task, conditions, rng):
    """Each asset's condition, whether it has had a fault, and its recordings."""
    faults = [label for label in task.labels if label != "healthy"]
    assets, half = [], WINDOWS_AN_ASSET // 2
    for fault in [*faults, *["healthy"] * 9 * len(faults)]:
        condition = conditions[rng.integers(len(conditions))]
        own = [
            window for label in ("healthy", fault) for window in windows_of(task, condition, label, "early", half, rng)
        ]
        assets.append((condition, fault != "healthy", own))
    return assets


def grade(model, test):
    windows, truth = test
    diagnoses = model.predict(windows)
    cleared = np.array([d.state == "healthy" for d in diagnoses])
    return {
        "accuracy": np.mean([d.label for d in diagnoses] == truth),
        "faults called healthy": cleared[truth != "healthy"].mean(),
        "false alarms": 1 - cleared[truth == "healthy"].mean(),
    }


def measure(task, source, conditions, rng):
    """For each way of adapting, the mean over the fleet's assets."""
    assets, tests = fleet_of(task, conditions, rng), {each: test_set(task, each, rng) for each in conditions}
    pooled = ff.adapt(source, [window for _, _, own in assets for window in own])
    rows = defaultdict(lambda: defaultdict(float))
    for had_fault, share in {True: 0.1, False: 0.9}.items():
        scored = [asset for asset in assets if asset[1] == had_fault][:SCORED]
        for condition, _, own in scored:
            before = grade(source, tests[condition])
            graded = {"not adapted": before}
            for way, model in {"each alone": ff.adapt(source, own), "pooled": pooled}.items():
                after = grade(model, tests[condition])
                graded[way] = after | {"trusted": model.report.trusted}
                graded[f"{way}, if trusted"] = after if model.report.trusted else before
            for way, figures in graded.items():
                for figure, value in figures.items():
                    rows[way][figure] += 100 * value * share / len(scored)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--tasks", type=int, default=6, help="at most this many a suite")
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.reference / "bench"))
    scores = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for pack in sorted((arguments.reference / "data").glob("*.npz")):
        tasks = import_module("suites").load_tasks(pack)
        for task in map(with_room_to_halve, tasks[:: -(-len(tasks) // arguments.tasks)]):
            labelled = [ff.Recording(x, task.rate, label=label) for label, x in task.source_recordings()]
            source = ff.train(labelled, window=task.window)
            others = sorted({each.target for each in tasks} - {task.source})
            for fleet, conditions in {"alike": [task.target], "mixed": others}.items():
                for seed in range(arguments.seeds):
                    for way, figures in measure(task, source, conditions, np.random.default_rng(seed)).items():
                        for figure, value in figures.items():
                            scores[figure][f"{fleet}: {way}"][task.suite].append(value)
        print(pack.stem, "done", file=sys.stderr)
    for figure, rows in scores.items():
        suites = list(next(iter(rows.values())))
        print(f"\n| {figure}, % | {' | '.join(suites)} | mean |\n{'|---' * (len(suites) + 2)}|")
        for row, by_suite in rows.items():
            means = [np.mean(values) for values in by_suite.values()]
            print(f"| {row} |", *(f"{value:.1f} |" for value in (*means, np.mean(means))))


if __name__ == "__main__":
    main()
