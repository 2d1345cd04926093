"""Cutting a transfer task from two labelled domains. Needs no torch.

Target labels choose the windows of a mix. After that only `Task.truth` holds them, for scoring.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.random import Generator

from faultferry.errors import RecordingError
from faultferry.evaluation.clips import Clip, clips_of
from faultferry.evaluation.options import Mix, Protocol
from faultferry.methods.training_set import TrainingSet, required_label
from faultferry.options import TrainOptions
from faultferry.recordings.layout import Layout
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording

PAPER_WINDOWS_A_CLASS = 150
HEALTHY_SHARE = 0.85  # of the mostly-healthy mix

Pools = dict[str, list[Clip]]  # by class


@dataclass(frozen=True)
class Source:
    recordings: list[Recording]
    data: TrainingSet
    pools: Pools

    @classmethod
    def of(cls, recordings: list[Recording], protocol: Protocol, seed: int) -> "Source":
        data = TrainingSet.of(recordings, TrainOptions(window=protocol.window, healthy=protocol.healthy))
        pools = dict(sorted(_pools(recordings, data).items()))
        if protocol.split == "paper-halves":
            kept, _ = _split(pools, data.layout, protocol, seed)
            recordings = [window.as_recording(label) for label in kept for window in kept[label]]
        return cls(recordings, data, pools)

    def sample(self, count: int, seed: int) -> tuple[list[Recording], list[str]]:
        """Windows of every class equally, and their labels."""
        return _mixed(self.pools, dict.fromkeys(self.pools, 1), count, self.data.layout, seed)


@dataclass(frozen=True)
class Task:
    """The target's windows are recordings with no label and no name, in random order."""

    adapting: list[Recording]
    testing: list[Recording]  # every class equally whatever the mix, since faults still to come must be found too
    truth: list[str]

    @classmethod
    def of(cls, source: Source, target: Sequence[Recording], protocol: Protocol, mix: Mix, seed: int) -> "Task":
        layout, pools = source.data.layout, _pools(target, source.data)
        kept, held = _split(pools, layout, protocol, seed)
        if short := [label for label in pools if not (kept[label] and held[label])]:
            raise RecordingError(
                f"There is too little of {', '.join(short)} beside {target[0].name} to adapt on one part and test on "
                "another. Add a second recording, or use a smaller `window`."
            )
        if mix == "disjoint":
            kept = {label: _cut(signals, layout.window) for label, signals in kept.items()}
        shares = _shares(mix, list(pools), source.data.healthy, np.random.default_rng(seed))
        adapting, _ = _mixed(kept, shares, protocol.windows, layout, seed)
        return cls(adapting, *_mixed(held, dict.fromkeys(held, 1), protocol.windows, layout, seed))


def _pools(recordings: Sequence[Recording], data: TrainingSet) -> Pools:
    classes = {key(label): label for label in data.signals}
    pools: Pools = {}
    for clip in clips_of(recordings, data.layout):
        pools.setdefault(classes[key(required_label(clip.origin))], []).append(clip)
    return pools


def _split(pools: Pools, layout: Layout, protocol: Protocol, seed: int) -> tuple[Pools, Pools]:
    if protocol.split == "held-out":
        clips: Any = pools  # holding out needs only len, comparison and slicing
        data, tested, _ = TrainingSet(layout, None, clips).hold_out(seed)
        return cast("tuple[Pools, Pools]", (data.signals, tested.signals))
    rng, kept, held = np.random.default_rng(seed), {}, {}
    for label, signals in pools.items():
        if protocol.split == "paper-halves":
            windows, share = _drawn(signals, layout.window, PAPER_WINDOWS_A_CLASS, rng), 0.5
        else:
            windows, share = _cut(signals, layout.window), 0.8
        shuffled, count = [windows[n] for n in rng.permutation(len(windows))], max(1, int(share * len(windows)))
        kept[label], held[label] = shuffled[:count], shuffled[count:]
    return kept, held


def _shares(mix: Mix, classes: list[str], healthy: str | None, rng: Generator) -> dict[str, float]:
    if mix in ("balanced", "disjoint"):
        return dict.fromkeys(classes, 1)
    if healthy is None:
        raise RecordingError(f"The {mix} mix needs a healthy class. Give `healthy` one of: {', '.join(classes)}.")
    faults = [classes[n] for n in rng.permutation(len(classes)) if classes[n] != healthy]
    match mix:
        case "mostly-healthy":
            return {healthy: HEALTHY_SHARE} | dict.fromkeys(faults, (1 - HEALTHY_SHARE) / len(faults))
        case "healthy-only":
            return {healthy: 1}
        case "one-fault":
            return {faults[0]: 1}
        case "some-faults":
            return dict.fromkeys([healthy, *faults[: (len(faults) + 1) // 2]], 1)


def _mixed(
    pools: Pools, shares: dict[str, float], most: int, layout: Layout, seed: int
) -> tuple[list[Recording], list[str]]:
    """Windows in these proportions, and their labels. There are fewer than `most` where a class runs out."""
    rng, size = np.random.default_rng(seed), layout.window
    limits = [sum(len(signal) - size + 1 for signal in pools[label]) / share for label, share in shares.items()]
    scale = min(most / sum(shares.values()), *limits)
    drawn = [
        (window, label)
        for label, share in shares.items()
        for window in _drawn(pools[label], size, max(1, round(scale * share)), rng)
    ]
    shuffled = [drawn[n] for n in rng.permutation(len(drawn))]
    return [window.as_recording() for window, _ in shuffled], [label for _, label in shuffled]


def _drawn(signals: list[Clip], size: int, most: int, rng: Generator) -> list[Clip]:
    """Windows at random, no two from the same place."""
    ends = np.cumsum([0, *(len(signal) - size + 1 for signal in signals)])
    places = rng.choice(ends[-1], min(most, ends[-1]), replace=False)
    owners = np.searchsorted(ends, places, side="right") - 1
    return [signals[owner][start : start + size] for owner, start in zip(owners, places - ends[owners], strict=True)]


def _cut(signals: list[Clip], size: int) -> list[Clip]:
    return [signal[start : start + size] for signal in signals for start in range(0, len(signal) - size + 1, size)]
