"""From the scores of windows to a diagnosis of each recording."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor

from faultferry.models.manifest import Manifest
from faultferry.models.network import ROWS_AT_ONCE, Network
from faultferry.models.ranges import describe_problems
from faultferry.models.results import MOST_EVIDENCE, Diagnosis, WindowDiagnosis
from faultferry.models.timeline import lasting, smooth_in_time
from faultferry.recordings.windows import Windows


def score_windows(network: Network, inputs: Tensor, problems: Tensor) -> tuple[Tensor, Tensor]:
    """All that a window says by itself: its probabilities and its strangeness.

    A window with a faulty channel gets a guess, which leans just enough to name the nearest class.
    """
    probabilities, strangeness = network.assess(inputs)
    guess = 1 / probabilities.shape[1] + 1e-3 * probabilities
    return torch.where(has_faulty_channel(problems)[:, None], guess, probabilities), strangeness


def has_faulty_channel(problems: Tensor) -> Tensor:
    return (problems > 0).any(1)


@torch.inference_mode()
def diagnose(network: Network, manifest: Manifest, names: Sequence[str], windows: Windows) -> list[Diagnosis]:
    owners = torch.from_numpy(windows.owners)
    inputs, problems = network.prepare(windows), network.problems(windows)
    scores = map(partial(score_windows, network), inputs.split(ROWS_AT_ONCE), problems.split(ROWS_AT_ONCE))
    probabilities, strangeness = map(torch.cat, zip(*scores, strict=True))
    faulty_channel = has_faulty_channel(problems)
    probabilities = torch.where(faulty_channel[:, None], probabilities, smooth_in_time(probabilities, owners))
    unfamiliar = faulty_channel | (smooth_in_time(strangeness.log()[:, None], owners)[:, 0] > 0)
    confidences, labels = probabilities.max(1)

    def total(values: Tensor) -> Tensor:
        return values.new_zeros(len(names), *values.shape[1:]).index_add_(0, owners, values)

    # A fault that starts late must not be averaged away, so the windows that show a lasting one decide alone.
    # Where no class is known to be healthy, a change from how the recording began takes that role.
    usual = labels[torch.searchsorted(owners, owners)]
    usual = torch.full_like(usual, manifest.healthy_number) if manifest.healthy else usual
    shows_fault = lasting((labels != usual) & ~faulty_channel, owners)
    deciding = shows_fault | (total(shows_fault.int()) == 0)[owners]
    pooled = total(probabilities * deciding[:, None]) / total(deciding.int())[:, None]
    stays_unfamiliar = lasting(unfamiliar, owners)
    flagged = total(stays_unfamiliar.int()) > 0
    named = (total(faulty_channel.int()) > 0).tolist()

    # Likewise the severity is that of the windows that raise the alarm, and the evidence that of the worst of them.
    edges = [0, *owners.bincount().cumsum(0).tolist()]
    alarming = shows_fault | stays_unfamiliar
    counted = alarming | (total(alarming.int()) == 0)[owners]
    distances = torch.cat([*map(network.severity, inputs.split(ROWS_AT_ONCE), usual.split(ROWS_AT_ONCE))]) * counted
    worst = torch.tensor([first + int(distances[first:last].argmax()) for first, last in pairwise(edges)])
    severities = total(distances) / total(counted.int())
    # It is over 1 exactly where a recording is not cleared, so a known fault that lies close to healthy counts too.
    cleared = (pooled.argmax(1) == usual[worst]) & ~flagged
    severities = torch.where(cleared, severities.clamp(max=1), severities.clamp(min=1.01))
    evidence = [
        sorted(found, key=lambda each: -each.strength)[:MOST_EVIDENCE]
        for rows in worst.split(ROWS_AT_ONCE)
        for found in network.evidence(inputs[rows], usual[rows], labels[rows], manifest)
    ]

    columns = (windows.starts, labels, confidences, unfamiliar)
    timeline = [
        WindowDiagnosis(
            start=start / manifest.rate,
            end=(start + manifest.window) / manifest.rate,
            label=manifest.classes[label],
            confidence=confidence,
            unfamiliar=flag,
        )
        for start, label, confidence, flag in zip(*(column.tolist() for column in columns), strict=True)
    ]
    results = zip(names, *(column.tolist() for column in (*pooled.max(1), flagged, severities)), strict=True)
    return [
        Diagnosis(
            recording=name,
            label=manifest.classes[label],
            confidence=min(confidence, 1),
            unfamiliar=flag,
            severity=severity,
            evidence=evidence[n],
            problems=describe_problems(problems[edges[n] : edges[n + 1]], manifest.channels) if named[n] else [],
            timeline=timeline[edges[n] : edges[n + 1]],
        )
        for n, (name, confidence, label, flag, severity) in enumerate(results)
    ]
