"""From the scores of windows to a diagnosis of each recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from faultferry.models.manifest import Manifest
from faultferry.models.network import ROWS_AT_ONCE, Network, Reading
from faultferry.models.ranges import describe_problems, extents_of
from faultferry.models.results import MOST_EVIDENCE, Diagnosis, WindowDiagnosis
from faultferry.models.speeds import speed_notes, window_speeds
from faultferry.models.standstill import stopped_windows
from faultferry.models.timeline import at_an_end, lasting_or_recurring, smooth_in_time
from faultferry.recordings.recording import Recording
from faultferry.recordings.windows import Windows

CLEAR_SEVERITY = 1.5  # times the healthy limit, from where an unfamiliar window counts whatever its neighbours say

Flags = NDArray[np.bool_]


def score_windows(reading: Reading, problems: Tensor) -> tuple[Tensor, Tensor]:
    """Each window's probabilities and novelty score, before smoothing in time.

    One with a faulty channel gets almost uniform probabilities, whose highest is still the nearest class.
    """
    probabilities, novelty = reading.assess()
    guess = 1 / probabilities.shape[1] + 1e-3 * probabilities
    return torch.where(has_faulty_channel(problems)[:, None], guess, probabilities), novelty


def has_faulty_channel(problems: Tensor) -> Tensor:
    return (problems > 0).any(1)


@dataclass(frozen=True)
class Timeline:
    """What each window shows, after smoothing with its neighbours."""

    probabilities: Tensor
    reference: Tensor  # the healthy class. If there is none, the class of the recording's first window.
    severities: Tensor
    unfamiliar: Tensor
    stopped: Tensor
    shows_fault: Tensor  # for long enough, or often enough, not to be a single transient
    stays_unfamiliar: Tensor  # likewise

    @classmethod
    def of(
        cls,
        readings: Sequence[Reading],
        manifest: Manifest,
        recordings: Sequence[Recording],
        windows: Windows,
        problems: Tensor,
        quiet: Tensor,
    ) -> "Timeline":
        """There is a reading for each batch of windows. `quiet` are those in which the machine seems stopped."""
        owners, broken = torch.from_numpy(windows.owners), has_faulty_channel(problems)
        scores = map(score_windows, readings, problems.split(ROWS_AT_ONCE))
        own, novelty = map(torch.cat, zip(*scores, strict=True))
        known_fault = (own.argmax(1) != manifest.healthy_number) & (novelty <= 1)
        stopped = quiet & ~known_fault

        runs = 2 * owners + stopped  # so that smoothing does not mix stopped and running windows
        smoothed = smooth_in_time(torch.cat([own, novelty.log()[:, None]], 1), runs)
        probabilities = torch.where(broken[:, None], own, smoothed[:, :-1])
        unfamiliar = ~stopped & (broken | (smoothed[:, -1] > 0))
        reference = probabilities.argmax(1)[torch.searchsorted(owners, owners)]
        reference = torch.full_like(reference, manifest.healthy_number) if manifest.healthy else reference
        batches = zip(readings, reference.split(ROWS_AT_ONCE), strict=True)
        severities = torch.cat([reading.severity(classes) for reading, classes in batches])

        named, leans_to_fault = ~broken & ~stopped, own.argmax(1) != reference
        shown = unfamiliar | named & (probabilities.argmax(1) != reference)
        smoothed_out = (
            named & ~shown & (leans_to_fault & (severities > 1) | (novelty > 1) & (severities > CLEAR_SEVERITY))
        )
        if not (shown | smoothed_out).any():
            return cls(probabilities, reference, severities, stopped, stopped, shown, shown)
        split = {each.origin: n for n, each in enumerate(recordings) if len(each.origin.parts) > 1}
        files = torch.tensor([split.get(each.origin, n) for n, each in enumerate(recordings)])[owners]
        has_gaps = torch.tensor([each.origin.has_gaps for each in recordings])[owners]
        # Beside a gap or a standstill, one window may be all that is left to see of a fault.
        cut_short = at_an_end(runs) & (has_gaps | known_fault & ~at_an_end(owners))
        counts = lasting_or_recurring(shown, smoothed_out, named & leans_to_fault, owners, files)
        counts |= (shown | smoothed_out) & cut_short
        probabilities = torch.where((counts & smoothed_out)[:, None], own, probabilities)
        unfamiliar |= counts & smoothed_out & (novelty > 1)
        shows_fault, stays_unfamiliar = counts & named & (probabilities.argmax(1) != reference), counts & unfamiliar
        return cls(probabilities, reference, severities, unfamiliar | stopped, stopped, shows_fault, stays_unfamiliar)

    def describe(self, windows: Windows, manifest: Manifest) -> list[WindowDiagnosis]:
        columns = (windows.starts, *self.probabilities.max(1), self.unfamiliar, self.stopped)
        return [
            WindowDiagnosis(
                start=start / manifest.rate,
                end=(start + manifest.window) / manifest.rate,
                label=manifest.classes[label],
                confidence=confidence,
                unfamiliar=unfamiliar,
                stopped=stopped,
            )
            for start, confidence, label, unfamiliar, stopped in zip(*(each.tolist() for each in columns), strict=True)
        ]


@dataclass(frozen=True)
class Finding:
    diagnosis: Diagnosis
    alarming: Flags  # by window: whether it keeps the recording from being cleared, and its channels are sound
    inputs: Tensor  # the network's, of all its windows

    def mean_alarming(self) -> Tensor:
        return self.inputs[torch.from_numpy(self.alarming)].mean(0)


@torch.inference_mode()
def diagnose(network: Network, manifest: Manifest, recordings: Sequence[Recording]) -> list[Finding]:
    if not recordings:
        return []
    layout = manifest.layout
    windows = layout.windows(recordings)
    inputs, extents = network.prepare(windows), extents_of(windows)
    problems = network.ranges(extents)
    quiet = stopped_windows(network.ranges, windows, extents, recordings, layout.rate)
    readings = [*map(network.read, inputs.split(ROWS_AT_ONCE))]
    timeline = Timeline.of(readings, manifest, recordings, windows, problems, quiet)

    # The rest is on a few numbers, which NumPy handles in a fraction of torch's time.
    owners, edges = windows.owners, np.searchsorted(windows.owners, np.arange(len(recordings) + 1))
    rows = [slice(first, last) for first, last in pairwise(edges.tolist())]
    reference, running = timeline.reference.numpy()[edges[:-1]], ~timeline.stopped.numpy()
    shows_fault, stays_unfamiliar = timeline.shows_fault.numpy(), timeline.stays_unfamiliar.numpy()

    def total(values: NDArray[Any]) -> NDArray[np.float64]:
        return np.add.reduceat(values, edges[:-1], dtype=np.float64)

    def deciding(flags: Flags) -> Flags:
        """A fault that starts late must not be averaged away, so these windows decide alone, if there are any."""
        flags = flags | running & (total(flags) == 0)[owners]
        return np.asarray(flags | (total(flags) == 0)[owners])

    has_fault, flagged = total(shows_fault) > 0, total(stays_unfamiliar) > 0
    weights = deciding(shows_fault)[:, None]
    pooled = total(timeline.probabilities.numpy() * weights) / total(weights)
    pooled[has_fault, reference[has_fault]] = 0  # which could win where the windows name different faults
    cleared = (pooled.argmax(1) == reference) & ~flagged
    may_hide_fault = np.array([each.origin.may_hide_a_fault(layout.window_in(each)) for each in recordings])
    stopped = (total(~running) > total(running)) & ~has_fault & ~flagged & ~may_hide_fault
    flagged |= stopped | may_hide_fault & ~has_fault

    # Likewise the severity is that of the windows that raise the alarm, and the evidence that of the worst of them.
    weights = deciding(shows_fault | stays_unfamiliar)
    distances = timeline.severities.numpy() * weights
    worst = np.array([own.start + distances[own].argmax() for own in rows])
    severities = total(distances) / total(weights)
    # It is over 1 exactly where a running machine is not cleared, so a known fault that lies close to healthy counts.
    severities = np.where(cleared & ~may_hide_fault, severities.clip(max=1), severities.clip(min=1.01)) * ~stopped
    classes = (each.split(ROWS_AT_ONCE) for each in (timeline.reference, timeline.probabilities.argmax(1)))
    evidence = [
        sorted(found, key=lambda each: -each.strength)[:MOST_EVIDENCE]
        for number, (reading, references, labels) in enumerate(zip(readings, *classes, strict=True))
        if len(chosen := worst[worst // ROWS_AT_ONCE == number] % ROWS_AT_ONCE)
        for found in reading.evidence(torch.from_numpy(chosen), references, labels, manifest)
    ]

    broken, described = has_faulty_channel(problems).numpy() & running, timeline.describe(windows, manifest)
    alarming = weights & ~broken & (~cleared & ~stopped)[owners]
    baseline_speeds = manifest.report.baseline_speeds if manifest.report else []

    def finding(number: int) -> Finding:
        recording, own = recordings[number], rows[number]
        found = recording.origin.problems(layout.window_in(recording))
        if broken[own].any():
            found = found + describe_problems(problems[own][torch.from_numpy(running[own])], manifest.channels)
        speeds = window_speeds(recording, windows.starts[own][running[own]], layout.window, layout.rate)
        diagnosis = Diagnosis(
            recording=recording.name,
            label=manifest.classes[pooled[number].argmax()],
            confidence=min(float(pooled[number].max()), 1),
            unfamiliar=bool(flagged[number]),
            stopped=bool(stopped[number]),
            severity=float(severities[number]),
            evidence=[] if stopped[number] else evidence[number],
            problems=found,
            notes=[] if stopped[number] else speed_notes(speeds, baseline_speeds),
            timeline=described[own],
        )
        return Finding(diagnosis, alarming[own], inputs[own])

    return [*map(finding, range(len(recordings)))]
