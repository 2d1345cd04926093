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


def membership(reference):
    row("data", "windows", "AUC", "its interval", "found at 1%", "verdicts", "AUC at epsilon 8")
    sets = [(name, [(each, task.window) for task, each in tasks]) for name, tasks in suites(reference)]
    sets += [(f"simulated, {n} a class", [(simulated_recordings(LAB, n, 0), 256)]) for n in (50, 200, 800)]
    for name, domains in sets:
        audits, private = (
            [ff.audit(each, window=window, epsilon=epsilon) for each, window in domains] for epsilon in (None, 8)
        )
        auc, low, high = np.mean([(a.auc.value, a.auc.low, a.auc.high) for a in audits], 0)
        rates = [a.true_positives.shown(".1%") for a in audits if a.true_positives]
        verdicts = ", ".join(f"{verdict} ({n})" for verdict, n in Counter(a.verdict for a in audits).items())
        windows = round(np.mean([a.members + a.others for a in audits]))
        protected = np.mean([a.auc.value for a in private])
        row(name, windows, f"{auc:.2f}", f"{low:.2f} to {high:.2f}", *rates[:1] or "-", verdicts, f"{protected:.2f}")


def scores(source, window, adapting, test, truth):
    """For each epsilon: accuracy at the source, at the target before and after adapting, and whether it is trusted."""
    for epsilon in EPSILONS:
        for seed in range(REPEATS if epsilon else 1):
            model = ff.train(source, window=window, epsilon=epsilon, seed=seed)
            adapted = ff.adapt(model, adapting)
            before, after = (np.mean([d.label for d in each.predict(test)] == truth) for each in (model, adapted))
            yield epsilon, (model.examination.accuracy, before, after, adapted.report.trusted)


def table(sets):
    row("data", "windows a class", *(f"epsilon {epsilon}" if epsilon else "no epsilon" for epsilon in EPSILONS))
    trusted = []
    for name, windows, results in sets:
        found = defaultdict(list)
        for epsilon, (*accuracies, is_trusted) in results:
            found[epsilon].append(accuracies)
            trusted += [accuracies[-1]] if epsilon and is_trusted else []
        row(name, windows, *(" / ".join(f"{100 * a:.0f}" for a in np.mean(found[e], 0)) for e in EPSILONS))
    print(f"{len(trusted)} adaptations of private models were trusted, {sum(a < 0.9 for a in trusted)} under 90%.")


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
    sizes = (50, 100, 200, 400, 800, 1600)
    table(("simulated", n, scores(simulated_recordings(LAB, n, 0), 256, adapting, test, truth)) for n in sizes)


if __name__ == "__main__":
    {"membership": membership, "real": real, "simulated": simulated}[sys.argv[1]](*sys.argv[2:])
