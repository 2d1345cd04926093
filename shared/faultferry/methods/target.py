"""Adapting a copy of a source network to target recordings, and reporting on it."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from faultferry.errors import OptionError, RecordingError
from faultferry.methods.advice import advice_on
from faultferry.methods.anchors import UNLABELLED, anchor_classes
from faultferry.methods.devices import seeded
from faultferry.methods.method import Adaptation, Method, Target, length_of
from faultferry.models.manifest import Manifest
from faultferry.models.model import Model
from faultferry.models.network import Network, in_batches
from faultferry.models.ranges import describe_problems, extents_of
from faultferry.models.results import Report
from faultferry.models.speeds import speed_ranges, window_speeds
from faultferry.models.standstill import stopped_windows
from faultferry.options import AdaptOptions, MethodName
from faultferry.progress import Progress
from faultferry.recordings.overlaps import in_fixed_order
from faultferry.recordings.recording import Recording
from faultferry.recordings.spans import rpm_of
from faultferry.recordings.windows import Windows

MIN_WINDOWS = 300  # as in the paper; windows overlap to reach it
MAX_WINDOWS = 20_000  # spread evenly over the recordings
SEEN_SHARE = 0.002  # a class with no more than this of the windows may be only mistakes
FEW_PROBLEMS = 0.1


def adapt_model(
    name: MethodName,
    method: Method,
    model: Model,
    recordings: Sequence[Recording],
    options: AdaptOptions,
    progress: Progress,
) -> Model:
    """Adapt a copy of the model's source network."""
    manifest, source = model.manifest, model.source or model.network
    if method.architecture != manifest.architecture:
        raise OptionError(
            f"The {name} method needs another network than this model's, which was made by {manifest.method}. "
            f"Leave the method out, or train with {name} too."
        )
    with seeded(options.seed, options.device) as device:
        network, report = _adapt_network(method, source, manifest, recordings, device, progress)
    progress(1)
    changes = {
        "method": name,
        "parent": manifest.parent or model.digest,
        "privacy": None,  # the guarantee does not cover what was learned here
        "non_private": manifest.non_private,
        "report": report,
    }
    return Model(manifest.model_copy(update=changes), network, source)


def _adapt_network(
    method: Method,
    source: Network,
    manifest: Manifest,
    recordings: Sequence[Recording],
    device: torch.device,
    progress: Progress,
) -> tuple[Network, Report]:
    if not recordings:
        raise RecordingError("There are no recordings to adapt on. Give at least one.")
    recordings = in_fixed_order(recordings)
    anchors = torch.tensor(anchor_classes(recordings, manifest))
    windows = _choose_windows(recordings, manifest, anchors)
    network = copy.deepcopy(source)
    # A label, or a shaft's speed and orders, can bring in a machine whose signals have another size.
    extents = extents_of(windows)
    problems, running = network.ranges(extents), anchors.numpy() != UNLABELLED
    running[[number for number, spans in enumerate(windows.spans) if spans]] = True
    at_source = describe_problems(problems, manifest.channels)
    if running[windows.owners].any():
        network.ranges.admit(extents[:, running[windows.owners]])
        problems = network.ranges(extents) if at_source else problems
    # A broken sensor or an idle machine must not be learned as a class.
    stopped = stopped_windows(network.ranges, windows, extents, recordings, manifest.rate)
    usable = ((problems.amax(1) == 0) & ~stopped).numpy()
    windows = windows.only(usable) if usable.any() else windows

    network.to(device).eval().classifier.requires_grad_(False)
    target = _target(network, windows, anchors, recordings)
    distance = float(in_batches(lambda batch: network.assess(batch)[1], target.inputs).median())
    if usable.any():
        result = method.adapt(network, manifest, target, progress)
    else:
        result = Adaptation(False, "Every window has a problem with a channel, or shows a stopped machine.", [])
    labels = in_batches(network.eval(), target.inputs).argmax(1)
    if result.adapted:
        network.fit_familiarity(target.inputs, labels)

    found = describe_problems(problems, manifest.channels)
    doubts = result.doubts + (found if usable.mean() < 1 - FEW_PROBLEMS else [])
    fractions = labels.bincount(minlength=len(manifest.classes)).double() / len(labels)
    shares = dict(zip(manifest.classes, fractions.tolist(), strict=True))
    resized = [f"{problem} It was taken for this machine's own size." for problem in at_source if problem not in found]
    return network, Report(
        outcome="adapted" if result.adapted else "kept",
        reason=result.reason,
        trusted=not doubts,
        verdict=doubts or list(result.grounds),
        shares=shares,
        unseen=[label for label, share in shares.items() if share <= SEEN_SHARE],
        distance=distance,
        advice=[*resized, *advice_on(recordings, manifest)],
        cautions=manifest.held_out.warnings(),
        baseline_looks_faulty=result.baseline_looks_faulty,
        baseline_speeds=_baseline_speeds(recordings, windows, anchors, manifest) if result.adapted else [],
        healthy_states=result.healthy_states,
        to_label=[recordings[owner].name for owner in result.to_label if doubts],
        problems=found,
        recordings=len(recordings),
        windows=int(usable.sum()),
        anchors=sum(recording.label is not None for recording in recordings),
        non_private=manifest.non_private,
    )


def _baseline_speeds(
    recordings: Sequence[Recording], windows: Windows, anchors: Tensor, manifest: Manifest
) -> list[tuple[float, float]]:
    speeds = [
        window_speeds(recording, windows.starts[windows.owners == number], windows.size, manifest.rate)
        for number, (recording, anchor) in enumerate(zip(recordings, anchors.tolist(), strict=True))
        if recording.speed and manifest.healthy and anchor == manifest.healthy_number
    ]
    return speed_ranges(np.concatenate(speeds)) if speeds else []


def _choose_windows(recordings: Sequence[Recording], manifest: Manifest, anchors: Tensor) -> Windows:
    """Thinning leaves every anchor at least its first window."""
    windows = manifest.layout.windows(recordings, at_least=MIN_WINDOWS)
    chosen = (windows.starts == 0) & (anchors.numpy()[windows.owners] != UNLABELLED)
    chosen[windows.evenly(MAX_WINDOWS)] = True
    return windows.only(chosen)


def _target(network: Network, windows: Windows, anchors: Tensor, recordings: Sequence[Recording]) -> Target:
    times = windows.owners * (windows.starts.max() + 2 * windows.size) + windows.starts
    later = np.minimum(np.searchsorted(times, times + windows.size), len(times) - 1)
    follows = (windows.owners[later] == windows.owners) & (times[later] >= times + windows.size)
    owners, following = torch.from_numpy(windows.owners), torch.from_numpy(np.where(follows, later, UNLABELLED))
    device, inputs = network.device, network.prepare(windows)
    speeds = torch.tensor([float(np.mean(rpm_of(recording))) for recording in recordings])
    return Target(
        inputs=inputs,
        anchors=anchors[owners].to(device),
        recordings=owners.to(device),
        times=torch.from_numpy(times / windows.size).to(device),
        following=following.to(device),
        length=length_of(torch.from_numpy(times / windows.size)),
        speeds=speeds[owners].to(device),
    )
