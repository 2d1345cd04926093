"""Measure the default method on the reference suites: each part taken out in turn, and its calibration.

python benchmarks/method.py ablation ../shared
python benchmarks/method.py calibration ../shared
"""

import sys
from collections import defaultdict
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np

import faultferry as ff
from faultferry.methods import guarded, matching_cost
from faultferry.models import view_space

MIXES = ("balanced", "mostly-healthy", "some-faults", "one-fault")
ABLATIONS = {
    "nothing": [],
    "damping of nuisance directions": [patch.object(view_space, "NUISANCE_LEFT", 1e6)],
    "the convolutions": [patch.object(guarded, "LEARNING_RATE", 0)],
    "fine-tuning": [patch.object(guarded, "_fine_tune")],
    "centroid filtering": [patch.object(guarded, "FILTER_ROUNDS", 0)],
    "keeping the model": [
        patch.object(guarded, "LEAST_GAIN", -1),
        patch.object(guarded, "_one_familiar_state", return_value=False),
    ],
    "the source's vote": [patch.object(guarded, "VOTE", 100)],
    **{
        f"cost: {term}": [patch.dict(matching_cost.WEIGHTS, {term: 0})]
        for term in ("scatter", "fit", "pattern", "shift", "classes", "unconfirmed", "unevenness")
    },
}


def trials(reference, most_a_suite):
    """Each task with its source model, its test recordings and their labels."""
    sys.path.insert(0, str(reference / "bench"))
    for pack in sorted((reference / "data").glob("*.npz")):
        tasks, models = import_module("suites").load_tasks(pack), {}
        for task in tasks[:: -(-len(tasks) // most_a_suite)]:
            if task.source not in models:
                source = [ff.Recording(samples, task.rate, label=label) for label, samples in task.source_recordings()]
                models[task.source] = ff.train(source, window=task.window)
            windows, classes = task.test_snapshots()
            yield task, models[task.source], recordings(task, windows), np.array(task.labels)[classes]


def recordings(task, windows):
    return [ff.Recording(window, task.rate) for window in windows]


def diagnoses(task, model, test, mixes):
    yield "source", model.predict(test)
    for mix in mixes:
        yield mix, ff.adapt(model, recordings(task, task.adapt_snapshots(mix)[0])).predict(test)


def ablation(reference):
    print("| without | not adapted |", " | ".join(MIXES), "| worst loss of a suite |")
    for name, patches in ABLATIONS.items():
        scores = defaultdict(lambda: defaultdict(list))
        with ExitStack() as stack:
            for each in patches:
                stack.enter_context(each)
            for task, model, test, truth in trials(reference, 6):
                for row, found in diagnoses(task, model, test, MIXES):
                    scores[row][task.suite].append(100 * np.mean([d.label for d in found] == truth))
        table = np.array([[np.mean(values) for values in row.values()] for row in scores.values()])
        print(f"| {name} |", *(f"{value:.1f} |" for value in (*table.mean(1), (table[0] - table).max())), flush=True)


def calibration(reference):
    """Expected calibration error over ten bins of confidence, in points, for each suite."""
    gaps = defaultdict(lambda: defaultdict(list))
    for task, model, test, truth in trials(reference, 12):
        for row, found in diagnoses(task, model, test, MIXES[:2]):
            gaps[row][task.suite] += [(d.confidence, d.label == label) for d, label in zip(found, truth, strict=True)]
    for row, suites in gaps.items():
        errors = {}
        for suite, pairs in suites.items():
            confidence, right = np.array(pairs).T
            errors[suite] = (
                100 * np.abs(np.bincount((confidence * 9.999).astype(int), confidence - right)).sum() / len(pairs)
            )
        print(
            row,
            *(f"{suite} {error:.1f}," for suite, error in errors.items()),
            f"mean {np.mean([*errors.values()]):.1f}",
        )


if __name__ == "__main__":
    {"ablation": ablation, "calibration": calibration}[sys.argv[1]](Path(sys.argv[2]))
