"""Adapting a copy of a source network to target recordings, and reporting on it."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from faultferry.errors import RecordingError
from faultferry.methods.anchors import UNLABELLED, anchor_classes
from faultferry.methods.method import Adaptation, Method, Target
from faultferry.models.manifest import Manifest
from faultferry.models.network import Network, in_batches
from faultferry.models.ranges import describe_problems
from faultferry.models.results import Report
from faultferry.progress import Progress
from faultferry.recordings.recording import Recording
from faultferry.recordings.windows import Windows

MIN_WINDOWS = 300  # as in the paper; windows overlap to reach it
MAX_WINDOWS = 20_000  # spread evenly over the recordings
SEEN_SHARE = 0.002  # a class with no more than this of the windows may be only mistakes
FEW_PROBLEMS = 0.1
FAR = 3


def adapt_network(
    method: Method,
    source: Network,
    manifest: Manifest,
    recordings: Sequence[Recording],
    device: torch.device,
    progress: Progress,
) -> tuple[Network, Report]:
    if not recordings:
        raise RecordingError("There are no recordings to adapt on. Give at least one.")
    anchors = torch.tensor(anchor_classes(recordings, manifest))
    windows = _choose_windows(recordings, manifest, anchors)
    # A broken sensor or an idle machine must not be learned as a class.
    problems = torch.cat([source.ranges(torch.from_numpy(batch)) for batch in windows.batches()])
    sound = problems.amax(1).numpy() == 0
    windows = windows.only(sound) if sound.any() else windows

    network = copy.deepcopy(source).to(device).eval()
    network.classifier.requires_grad_(False)
    target = _target(network, windows, anchors)
    distance = target.distance
    if sound.any():
        result = method.adapt(network, manifest, target, progress)
    else:
        result = Adaptation(False, "Every window has a problem with a channel.", [])
    labels = in_batches(network.eval(), target.inputs).argmax(1)
    if result.adapted:
        network.fit_familiarity(target.inputs, labels)

    found = describe_problems(problems, manifest.channels)
    doubts = result.doubts + manifest.held_out.doubts() + (found if sound.mean() < 1 - FEW_PROBLEMS else [])
    if distance > FAR:
        doubts.append(f"The recordings lie far from the source's: {distance:.1f} times as far as it finds familiar.")
    fractions = labels.bincount(minlength=len(manifest.classes)).double() / len(labels)
    shares = dict(zip(manifest.classes, fractions.tolist(), strict=True))
    telling = [recordings[owner] for owner in dict.fromkeys(windows.owners[list(result.telling)].tolist())]
    return network, Report(
        outcome="adapted" if result.adapted else "kept",
        reason=result.reason,
        trusted=not doubts,
        verdict=doubts or [*result.grounds, "The source model did well on its own held-out data."],
        shares=shares,
        unseen=[label for label, share in shares.items() if share <= SEEN_SHARE],
        distance=distance,
        to_label=[recording.name for recording in telling if doubts and recording.label is None],
        problems=found,
        recordings=len(recordings),
        windows=int(sound.sum()),
        anchors=sum(recording.label is not None for recording in recordings),
    )


def _choose_windows(recordings: Sequence[Recording], manifest: Manifest, anchors: Tensor) -> Windows:
    """Thinning leaves every anchor at least its first window."""
    windows = Windows.covering(manifest.layout.conform(recordings), manifest.window, at_least=MIN_WINDOWS)
    chosen = (windows.starts == 0) & (anchors.numpy()[windows.owners] != UNLABELLED)
    chosen[windows.evenly(MAX_WINDOWS)] = True
    return windows.only(chosen)


def _target(network: Network, windows: Windows, anchors: Tensor) -> Target:
    times = windows.owners * (windows.starts.max() + 2 * windows.size) + windows.starts
    later = np.minimum(np.searchsorted(times, times + windows.size), len(times) - 1)
    follows = (windows.owners[later] == windows.owners) & (times[later] >= times + windows.size)
    owners, following = torch.from_numpy(windows.owners), torch.from_numpy(np.where(follows, later, UNLABELLED))
    length = 1 + float(np.minimum(np.diff(times) / windows.size, 1).sum())
    device, inputs = network.device, network.prepare(windows)
    distance = float(in_batches(lambda batch: network.assess(batch)[1], inputs).median())
    return Target(inputs, anchors[owners].to(device), owners.to(device), following.to(device), length, distance)
