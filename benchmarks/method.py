"""Measure the default method on the reference suites, in ways that their own scorer does not.

python benchmarks/method.py ablation ../shared [PART...]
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
from faultferry.methods.guarded import method, naming
from faultferry.models import architectures
from faultferry.models.guarded.settings import SETTINGS

MIXES = ("balanced", "mostly-healthy", "some-faults", "one-fault")


def setting(**changes):
    return patch.dict(vars(SETTINGS), changes)


def without_term(term):
    return setting(cost_weights=tuple(pair for pair in SETTINGS.cost_weights if pair[0] != term))


ABLATIONS = {
    "nothing": [],
    "the convolutions": [
        patch.object(architectures, "is_slow", return_value=False),
        patch("faultferry.methods.training_set._with_parts", lambda layout, *_, **__: layout),
    ],
    "fine-tuning": [patch.object(method, "fine_tune")],
    "centroid filtering": [setting(filter_rounds=0)],
    "damping of nuisance directions": [setting(nuisance_left=1e6)],
    "keeping the model": [setting(least_gain=-1, clear_lead=0)],
    "the levels' veto": [patch.object(naming, "_levels_veto", return_value=False)],
    **{f"cost: {term}": [without_term(term)] for term in ("scatter", "fit", "classes", "inconsistency", "imbalance")},
}


def trials(reference, most_a_suite, folder="data"):
    """Each task with its source model, its test recordings and their labels."""
    sys.path.insert(0, str(reference / "bench"))
    for pack in sorted((reference / folder).glob("*.npz")):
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


def ablation(reference, *names):
    print("| without | not adapted |", " | ".join(MIXES), "| worst loss | FLEA, not adapted | balanced | other rigs |")
    for name in names or ABLATIONS:
        with ExitStack() as stack:
            for each in ABLATIONS[name]:
                stack.enter_context(each)
            suites, flea = (
                table(trials(reference, 3), MIXES),
                table(trials(reference, 12, "data/electrical"), MIXES[:1]),
            )
            rigs = other_rigs(reference)
        figures = (*suites.mean(1), (suites[0] - suites).max(), *flea.mean(1), rigs)
        print(f"| {name} |", *(f"{value:.1f} |" for value in figures), flush=True)


def table(tasks, mixes):
    """Accuracy before adapting and on each mix, by suite."""
    scores = defaultdict(lambda: defaultdict(list))
    for task, model, test, truth in tasks:
        for row, found in diagnoses(task, model, test, mixes):
            scores[row][task.suite].append(100 * np.mean([d.label for d in found] == truth))
    return np.array([[np.mean(values) for values in row.values()] for row in scores.values()])


def other_rigs(reference):
    """Accuracy with no adapting, from the CWRU drive end to the three other rigs."""
    field = import_module("field")
    source, *targets = (field.Pack(path, blind=False) for path in sorted((reference / "data/machines").glob("*.npz")))
    model = ff.train([source.recording(samples, speed, label) for label, speed, samples in source.runs()])
    tests = [target.seconds("late", dict.fromkeys(field.BEARING, 12), np.random.default_rng(0)) for target in targets]
    return np.mean([field.accuracy(model.predict(test), truth) for test, truth in tests])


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
    {"ablation": ablation, "calibration": calibration}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
