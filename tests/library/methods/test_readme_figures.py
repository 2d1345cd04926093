"""The README's headline accuracies, measured again on a fixed part of the real data."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import faultferry as ff

README = Path(__file__).parents[3] / "README.md"
SLACK = 3  # points, for one seed and some of the tasks, where the README has the mean of three seeds and all tasks


def claimed(test):
    """The figures in the row of the README's table that starts with these words."""
    row = re.search(rf"^\| {re.escape(test)}.*\| ([\d. /]+) \|$", README.read_text(encoding="utf-8"), re.MULTILINE)
    assert row, f'README.md has no row of figures for "{test}"'
    return np.array([float(figure) for figure in row[1].split("/")])


def on_other_rigs(data):
    """Around a ring, so that each rig with a healthy run is once the source and once the target."""
    field = import_module("field")
    rigs = [field.Pack(data / f"machines/{name}.npz", False) for name in ("cwru-drive-end", "hit", "cwru-fan-end")]
    for source, target in zip(rigs, [*rigs[1:], rigs[0]], strict=True):
        model = ff.train([source.recording(samples, speed, label) for label, speed, samples in source.runs()])
        rng = np.random.default_rng(0)
        test, truth = target.seconds("late", dict.fromkeys(field.BEARING, 18), rng)
        mostly_healthy, _ = target.seconds("early", {"healthy": 34, "inner": 3, "outer": 3}, rng)
        baseline = [target.recording(x, speed, label) for label, speed, x in target.runs("healthy", "early")]
        models = model, ff.adapt(model, mostly_healthy), ff.adapt(model, baseline)
        yield [field.accuracy(each.predict(test), truth) for each in models]


def on_flea(data):
    for pack in sorted(data.glob("electrical/*.npz")):
        for task in import_module("suites").load_tasks(pack)[::2]:
            source = [ff.Recording(samples, task.rate, label=label) for label, samples in task.source_recordings()]
            model = ff.train(source, window=task.window)
            adapted = ff.adapt(model, [ff.Recording(each, task.rate) for each in task.adapt_snapshots("balanced")[0]])
            windows, classes = task.test_snapshots()
            test, truth = [ff.Recording(each, task.rate) for each in windows], np.array(task.labels)[classes]
            yield [import_module("field").accuracy(each.predict(test), truth) for each in (model, adapted)]


@pytest.mark.parametrize(
    ("test", "measure"), [("another rig or specimen, with speed", on_other_rigs), ("NASA's FLEA actuator", on_flea)]
)
def test_the_product_is_not_clearly_below_the_readmes_accuracy(reference, monkeypatch, test, measure):
    monkeypatch.syspath_prepend(reference / "bench")
    measured = np.mean(list(measure(reference / "data")), 0)
    assert (measured >= claimed(test) - SLACK).all(), measured
