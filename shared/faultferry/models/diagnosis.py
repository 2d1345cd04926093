"""From the scores of a recording's windows to its diagnosis."""

import numpy as np
from numpy.typing import NDArray

from faultferry.models.manifest import Manifest
from faultferry.models.results import Diagnosis, WindowDiagnosis
from faultferry.recordings.windows import Indices


def diagnose(
    name: str, manifest: Manifest, starts: Indices, probabilities: NDArray[np.float32], strangeness: NDArray[np.float32]
) -> Diagnosis:
    labels, unfamiliar = probabilities.argmax(1), strangeness > 1
    timeline = [
        WindowDiagnosis(
            start=start / manifest.rate,
            end=(start + manifest.window) / manifest.rate,
            label=manifest.classes[label],
            confidence=confidence,
            unfamiliar=flag,
        )
        for start, label, confidence, flag in zip(
            starts.tolist(), labels.tolist(), probabilities.max(1).tolist(), unfamiliar.tolist(), strict=True
        )
    ]
    # A fault that starts late must not be averaged away, so windows that show a lasting one decide alone.
    faulty = _lasting(np.array([window.label != manifest.healthy for window in timeline]))
    pooled = (probabilities[faulty] if faulty.any() else probabilities).mean(0)
    return Diagnosis(
        recording=name,
        label=manifest.classes[pooled.argmax()],
        confidence=float(pooled.max()),
        unfamiliar=bool(_lasting(unfamiliar).any()),
        timeline=timeline,
    )


def _lasting(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The flags that stand in a run, or at the end, where a run may have only begun."""
    padded: NDArray[np.bool_] = np.concatenate([[False], flags, [True]])
    return flags & (padded[:-2] | padded[2:])
