"""From the scores of windows to a diagnosis of each recording."""

from collections.abc import Sequence

import torch
from torch import Tensor

from faultferry.models.manifest import Manifest
from faultferry.models.network import Network
from faultferry.models.ranges import describe_problems
from faultferry.models.results import Diagnosis, WindowDiagnosis
from faultferry.models.timeline import lasting, smooth_in_time
from faultferry.recordings.windows import Windows


def score_windows(network: Network, batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """All that a window says by itself: its probabilities, its strangeness, and each channel's problem.

    A window with a faulty channel gets a guess, which leans just enough to name the nearest class.
    """
    probabilities, strangeness = network.assess(network.front_end(batch))
    problems = network.ranges(batch)
    guess = 1 / probabilities.shape[1] + 1e-3 * probabilities
    return torch.where(has_faulty_channel(problems)[:, None], guess, probabilities), strangeness, problems


def has_faulty_channel(problems: Tensor) -> Tensor:
    return (problems > 0).any(1)


@torch.inference_mode()
def diagnose(network: Network, manifest: Manifest, names: Sequence[str], windows: Windows) -> list[Diagnosis]:
    owners = torch.from_numpy(windows.owners)
    scores = [score_windows(network, torch.from_numpy(batch)) for batch in windows.batches()]
    probabilities, strangeness, problems = map(torch.cat, zip(*scores, strict=True))
    faulty_channel = has_faulty_channel(problems)
    probabilities = torch.where(faulty_channel[:, None], probabilities, smooth_in_time(probabilities, owners))
    unfamiliar = faulty_channel | (smooth_in_time(strangeness.log()[:, None], owners)[:, 0] > 0)
    confidences, labels = probabilities.max(1)

    def total(values: Tensor) -> Tensor:
        return values.new_zeros(len(names), *values.shape[1:]).index_add_(0, owners, values)

    # A fault that starts late must not be averaged away, so the windows that show a lasting one decide alone.
    # Where no class is known to be healthy, a change from how the recording began takes that role.
    usual = manifest.healthy_number if manifest.healthy else labels[torch.searchsorted(owners, owners)]
    shows_fault = lasting((labels != usual) & ~faulty_channel, owners)
    deciding = shows_fault | (total(shows_fault.int()) == 0)[owners]
    pooled = total(probabilities * deciding[:, None]) / total(deciding.int())[:, None]
    flagged = total(lasting(unfamiliar, owners).int()) > 0
    named = (total(faulty_channel.int()) > 0).tolist()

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
    edges = [0, *owners.bincount().cumsum(0).tolist()]
    results = zip(names, *(column.tolist() for column in (*pooled.max(1), flagged)), strict=True)
    return [
        Diagnosis(
            recording=name,
            label=manifest.classes[label],
            confidence=min(confidence, 1),
            unfamiliar=flag,
            problems=describe_problems(problems[edges[n] : edges[n + 1]], manifest.channels) if named[n] else [],
            timeline=timeline[edges[n] : edges[n + 1]],
        )
        for n, (name, confidence, label, flag) in enumerate(results)
    ]
