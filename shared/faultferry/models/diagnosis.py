"""From the scores of windows to a diagnosis of each recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor

from faultferry.models.manifest import Manifest
from faultferry.models.network import ROWS_AT_ONCE, Network
from faultferry.models.ranges import describe_problems
from faultferry.models.results import MOST_EVIDENCE, Diagnosis, WindowDiagnosis
from faultferry.models.standstill import stopped_windows
from faultferry.models.timeline import at_an_end, lasting_or_recurring, smooth_in_time
from faultferry.recordings.recording import Recording
from faultferry.recordings.windows import Windows

CLEAR_SEVERITY = 1.5  # times the healthy limit, from where an unfamiliar window counts whatever its neighbours say


def score_windows(network: Network, inputs: Tensor, problems: Tensor) -> tuple[Tensor, Tensor]:
    """Each window's probabilities and novelty score, before smoothing in time.

    One with a faulty channel gets almost uniform probabilities, whose highest is still the nearest class.
    """
    probabilities, novelty = network.assess(inputs)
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
        network: Network,
        manifest: Manifest,
        recordings: Sequence[Recording],
        windows: Windows,
        inputs: Tensor,
        problems: Tensor,
    ) -> "Timeline":
        owners, broken = torch.from_numpy(windows.owners), has_faulty_channel(problems)
        scores = map(partial(score_windows, network), inputs.split(ROWS_AT_ONCE), problems.split(ROWS_AT_ONCE))
        own, novelty = map(torch.cat, zip(*scores, strict=True))
        known_fault = (own.argmax(1) != manifest.healthy_number) & (novelty <= 1)
        stopped = stopped_windows(network.ranges, windows, recordings, manifest.rate) & ~known_fault

        runs = 2 * owners + stopped  # so that smoothing does not mix stopped and running windows
        probabilities = torch.where(broken[:, None], own, smooth_in_time(own, runs))
        unfamiliar = ~stopped & (broken | (smooth_in_time(novelty.log()[:, None], runs)[:, 0] > 0))
        reference = probabilities.argmax(1)[torch.searchsorted(owners, owners)]
        reference = torch.full_like(reference, manifest.healthy_number) if manifest.healthy else reference
        severities = torch.cat([*map(network.severity, inputs.split(ROWS_AT_ONCE), reference.split(ROWS_AT_ONCE))])

        named, leans_to_fault = ~broken & ~stopped, own.argmax(1) != reference
        shown = unfamiliar | named & (probabilities.argmax(1) != reference)
        smoothed_out = (
            named & ~shown & (leans_to_fault & (severities > 1) | (novelty > 1) & (severities > CLEAR_SEVERITY))
        )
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
    alarming: list[bool]  # by window: whether it keeps the recording from being cleared, and its channels are sound
    inputs: Tensor  # of those windows


@torch.inference_mode()
def diagnose(network: Network, manifest: Manifest, recordings: Sequence[Recording]) -> list[Finding]:
    if not recordings:
        return []
    layout = manifest.layout
    windows = layout.windows(recordings)
    owners, inputs, problems = torch.from_numpy(windows.owners), network.prepare(windows), network.problems(windows)
    timeline = Timeline.of(network, manifest, recordings, windows, inputs, problems)
    edges = [0, *owners.bincount().cumsum(0).tolist()]
    reference, running = timeline.reference[edges[:-1]], ~timeline.stopped

    def total(values: Tensor) -> Tensor:
        return values.new_zeros(len(recordings), *values.shape[1:]).index_add_(0, owners, values)

    def deciding(flags: Tensor) -> Tensor:
        """A fault that starts late must not be averaged away, so these windows decide alone, if there are any."""
        for others in (running, torch.ones_like(running)):
            flags = flags | others & (total(flags.int()) == 0)[owners]
        return flags.float()

    has_fault, flagged = total(timeline.shows_fault.int()) > 0, total(timeline.stays_unfamiliar.int()) > 0
    weights = deciding(timeline.shows_fault)[:, None]
    pooled = total(timeline.probabilities * weights) / total(weights)
    pooled[has_fault, reference[has_fault]] = 0  # which could win where the windows name different faults
    cleared = (pooled.argmax(1) == reference) & ~flagged
    may_hide_fault = torch.tensor([each.origin.may_hide_a_fault(layout.window_in(each)) for each in recordings])
    stopped = (total(timeline.stopped.int()) > total(running.int())) & ~has_fault & ~flagged & ~may_hide_fault
    flagged |= stopped | may_hide_fault & ~has_fault

    # Likewise the severity is that of the windows that raise the alarm, and the evidence that of the worst of them.
    weights = deciding(timeline.shows_fault | timeline.stays_unfamiliar)
    distances = timeline.severities * weights
    worst = torch.tensor([first + int(distances[first:last].argmax()) for first, last in pairwise(edges)])
    severities = total(distances) / total(weights)
    # It is over 1 exactly where a running machine is not cleared, so a known fault that lies close to healthy counts.
    severities = torch.where(cleared & ~may_hide_fault, severities.clamp(max=1), severities.clamp(min=1.01)) * ~stopped
    labels = timeline.probabilities.argmax(1)
    evidence = [
        sorted(found, key=lambda each: -each.strength)[:MOST_EVIDENCE]
        for rows in worst.split(ROWS_AT_ONCE)
        for found in network.evidence(inputs[rows], timeline.reference[rows], labels[rows], manifest)
    ]

    problems = problems * running[:, None]
    broken, described = (total(has_faulty_channel(problems).int()) > 0).tolist(), timeline.describe(windows, manifest)
    results = zip(recordings, *(each.tolist() for each in (*pooled.max(1), flagged, stopped, severities)), strict=True)
    diagnoses = [
        Diagnosis(
            recording=recording.name,
            label=manifest.classes[label],
            confidence=min(confidence, 1),
            unfamiliar=is_flagged,
            stopped=is_stopped,
            severity=severity,
            evidence=[] if is_stopped else evidence[n],
            problems=recording.origin.problems(layout.window_in(recording))
            + (describe_problems(problems[edges[n] : edges[n + 1]], manifest.channels) if broken[n] else []),
            timeline=described[edges[n] : edges[n + 1]],
        )
        for n, (recording, confidence, label, is_flagged, is_stopped, severity) in enumerate(results)
    ]
    alarming = (weights > 0) & ~has_faulty_channel(problems) & (~cleared & ~stopped)[owners]
    return [
        Finding(diagnosis, alarming[first:last].tolist(), inputs[first:last][alarming[first:last]])
        for diagnosis, (first, last) in zip(diagnoses, pairwise(edges), strict=True)
    ]
