"""Measure what models reveal, and what differential privacy costs in accuracy.

python benchmarks/privacy.py membership ../shared
python benchmarks/privacy.py real ../shared
python benchmarks/privacy.py simulated
"""

import sys
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path

import numpy as np

import faultferry as ff
from faultferry.cli.demo import FIELD, LAB
from faultferry.recordings import simulator

EPSILONS = (1, 3, 8, None)
REPEATS = 3


def suites(reference):
    """Each suite's name, and one task for each of its source domains, with that domain's recordings."""
    sys.path.insert(0, str(Path(reference, "bench")))
    for pack in sorted(Path(reference, "data").glob("*.npz")):
        tasks = {task.source: task for task in import_module("suites").load_tasks(pack)}.values()
        yield pack.stem, [(t, [ff.Recording(x, t.rate, label=k) for k, x in t.source_recordings()]) for t in tasks]


def simulated_recordings(condition, windows_a_class, seed):
    """Five windows to a recording."""
    return simulator.simulate(condition, simulator.STATES * (windows_a_class // 5), seconds=2.56, seed=seed)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def machines(reference):
    """Each rig, with speeds and orders."""
    sys.path.insert(0, str(Path(reference, "bench")))
    for path in sorted(Path(reference, "data", "machines").glob("*.npz")):
        pack = import_module("field").Pack(path, blind=False)
        yield pack.name, [([pack.recording(x, speed, label) for label, speed, x in pack.runs()], None)]


def mean_auc(estimates):
    return f"{np.mean([each.value for each in estimates]):.2f}" if all(estimates) else "-"


def membership(reference):
    row("data", "recordings", "windows", "AUC by window", "by recording", "verdicts", "both at epsilon 8", "advice")
    sets = [(name, [(each, task.window) for task, each in tasks]) for name, tasks in suites(reference)]
    sets += machines(reference)
    sets += [(f"simulated, {n}", [(simulator.simulate(LAB, simulator.STATES * n), 256)]) for n in (6, 32, 128)]
    for name, domains in sets:
        audits, private = (
            [ff.audit(each, window=window, epsilon=epsilon) for each, window in domains] for epsilon in (None, 8)
        )
        counts = np.mean([(sum(a.recordings.values()), a.members) for a in audits], 0).round().astype(int)
        aucs, protected = (
            [mean_auc([a.auc for a in each]), mean_auc([a.recording_auc for a in each])] for each in (audits, private)
        )
        verdicts = ", ".join(f"{verdict} ({n})" for verdict, n in Counter(a.verdict for a in audits).items())
        needed = max((a.recordings_needed() for a in audits if a.verdict != "passes"), default="-")
        row(name, *counts, *aucs, verdicts, " / ".join(protected), needed)


def scores(source, window, adapting, test, truth, unit="window"):
    """For each epsilon: accuracy held out and at the target before and after adapting, missed faults, and trust."""
    for epsilon in EPSILONS:
        for seed in range(REPEATS if epsilon else 1):
            model = ff.train(
                source, window=window, seed=seed, epsilon=epsilon, privacy_unit=unit if epsilon else "window"
            )
            adapted = ff.adapt(model, adapting)
            diagnoses = model.predict(test), adapted.predict(test)
            before, after = (np.mean([d.label for d in each] == truth) for each in diagnoses)
            missed = np.array([d.label == "healthy" and not d.unfamiliar for d in diagnoses[0]])[truth != "healthy"]
            yield epsilon, (model.examination.accuracy, before, after, missed.mean(), adapted.report.trusted)


def table(sets):
    row("data", "units a class", *(f"epsilon {epsilon}" if epsilon else "no epsilon" for epsilon in EPSILONS))
    trusted = []
    for name, units, results in sets:
        found = defaultdict(list)
        for epsilon, (*shares, is_trusted) in results:
            found[epsilon].append(shares)
            trusted += [shares[2]] if epsilon and is_trusted else []
        row(name, units, *(" / ".join(f"{100 * a:.0f}" for a in np.mean(found[e], 0)) for e in EPSILONS))
    print(f"{len(trusted)} adaptations of private models were trusted, {sum(a < 0.8 for a in trusted)} under 80%.")


def real(reference):
    def results(tasks):
        for task, source in tasks:
            (test, truth), (adapting, _) = task.test_snapshots(), task.adapt_snapshots("balanced")
            adapting, test = ([ff.Recording(x, task.rate) for x in windows] for windows in (adapting, test))
            yield from scores(source, task.window, adapting, test, np.array(task.labels)[truth])

    def windows(task, source):
        return sum(len(recording) // task.window for recording in source) // len(task.labels)

    table((name, windows(*tasks[0]), results(tasks)) for name, tasks in suites(reference))


def simulated():
    adapting = [recording.with_label(None) for recording in simulated_recordings(FIELD, 75, 1)]
    later = simulated_recordings(FIELD, 75, 2)
    test = [ff.Recording(x, r.rate, channels=r.channels) for r in later for x in np.split(r.samples, 5)]
    truth = np.repeat([recording.label for recording in later], 5)
    for unit, windows in {"window": 1, "recording": 5}.items():
        sources = {n: simulated_recordings(LAB, n * windows, 0) for n in (25, 50, 100, 200, 400)}
        table((f"simulated {unit}s", n, scores(own, 256, adapting, test, truth, unit)) for n, own in sources.items())


if __name__ == "__main__":
    {"membership": membership, "real": real, "simulated": simulated}[sys.argv[1]](*sys.argv[2:])
