"""How often the ONNX file agrees with `predict`, on every test window of the reference suites.

python benchmarks/export.py ../shared [TASKS_A_SUITE]
"""

import os
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from method import recordings, trials

import faultferry as ff
from faultferry.exporting import to_onnx

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

LEAST_AGREEMENT = 0.999


def compare(model, file, test):
    """For each window: whether the labels agree, whether the flags do, the product's flag, and the confidences' gap."""
    windows = np.stack([recording.samples.T for recording in test], dtype=np.float32)
    probabilities, scores = onnxruntime.InferenceSession(file).run(None, {"windows": windows})
    return [
        (
            model.manifest.classes[row.argmax()] == d.label,
            (score > 1) == d.unfamiliar,
            d.unfamiliar,
            abs(row.max() - d.confidence),
        )
        for row, score, d in zip(probabilities, scores, model.predict(test), strict=True)
    ]


def main(reference, most_a_suite=sys.maxsize):
    results, seconds = defaultdict(list), []
    for task, source, test, _ in trials(Path(reference), int(most_a_suite)):
        models = [("source", source)]
        for mix in ("balanced", "mostly-healthy"):
            models.append(("adapted", ff.adapt(source, recordings(task, task.adapt_snapshots(mix)[0]))))
        for kind, model in models:
            start = time.perf_counter()
            file = to_onnx(model)
            seconds.append(time.perf_counter() - start)
            results[task.suite, kind] += compare(model, file, test)

    print("| suite | model | windows | unfamiliar | same label | same flag | largest gap in confidence |")
    worst = 1
    for (suite, kind), rows in results.items():
        labels, flags, unfamiliar, gaps = np.array(rows).T
        worst = min(worst, labels.mean(), flags.mean())
        shares = f"{unfamiliar.mean():.1%} | {labels.mean():.3%} | {flags.mean():.3%}"
        print(f"| {suite} | {kind} | {len(rows):,} | {shares} | {gaps.max():.0e} |")
    print(f"Of {len(seconds)} exports, the first took {seconds[0]:.1f} s and the median {np.median(seconds):.3f} s.")
    return 0 if worst >= LEAST_AGREEMENT else f"Agreement is under {LEAST_AGREEMENT:.1%}."


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
