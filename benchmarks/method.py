"""Measure the default method on the reference suites, in ways that their own scorer does not.

python benchmarks/method.py ablation ../shared
python benchmarks/method.py calibration ../shared
python benchmarks/method.py whole ../shared
python benchmarks/method.py unknown ../shared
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
from faultferry.recordings.windows import Windows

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


def whole(reference):
    """Adapt on whole recordings or on the same windows shuffled, and diagnose whole recordings."""
    scores = defaultdict(lambda: defaultdict(list))
    for task, model, _, _ in trials(reference, 6):
        early, late = (parts(task, part) for part in ("early", "late"))
        windows = Windows.covering([recording.samples for recording in early], task.window, at_least=300)
        shuffled = np.random.default_rng(0).permutation(np.concatenate(list(windows.batches())).transpose(0, 2, 1))
        for row, target in {
            "snapshots": recordings(task, shuffled),
            "whole": [r.with_label(None) for r in early],
        }.items():
            found = list(zip(late, ff.adapt(model, target).predict(late), strict=True))
            scores[f"{row}: windows right"][task.suite] += [w.label == r.label for r, d in found for w in d.timeline]
        scores["whole: recordings right"][task.suite] += [d.label == r.label for r, d in found]
        scores["whole: healthy cleared"][task.suite] += [d.state == "healthy" for r, d in found if r.label == "healthy"]
        scores["whole: faults cleared"][task.suite] += [d.state == "healthy" for r, d in found if r.label != "healthy"]
    print_shares(scores)


def unknown(reference):
    """How much of a fault ends up plainly healthy, if the source never saw it and the target holds it."""
    scores = defaultdict(lambda: defaultdict(list))
    for number, (task, _, test, truth) in enumerate(trials(reference, 6)):
        faults = [label for label in task.labels if label != "healthy"]
        new = faults[number % len(faults)]
        known = [ff.Recording(x, task.rate, label=label) for label, x in task.source_recordings() if label != new]
        source = ff.train(known, window=task.window)
        adapted = ff.adapt(source, recordings(task, task.adapt_snapshots("balanced")[0]))
        for row, model in {"not adapted": source, "adapted": adapted}.items():
            scores[row][task.suite] += np.array([d.state == "healthy" for d in model.predict(test)])[
                truth == new
            ].tolist()
    print_shares(scores)


def parts(task, part):
    keys = [key.split("/") for key in task.recordings]
    wanted = [key for key in keys if key[0] == task.target and key[2] in (part, "whole")]
    return [ff.Recording(task.recordings["/".join(key)], task.rate, label=key[1]) for key in wanted]


def print_shares(scores):
    for row, suites in scores.items():
        shares = [100 * np.mean(values) for values in suites.values()]
        print(f"| {row} |", *(f"{share:.1f} |" for share in (*shares, np.mean(shares))))


if __name__ == "__main__":
    {"ablation": ablation, "calibration": calibration, "whole": whole, "unknown": unknown}[sys.argv[1]](
        Path(sys.argv[2])
    )
