"""Adapting a copy of a source network to target recordings, and reporting on it."""

import copy
from collections.abc import Sequence

import torch

from faultferry.errors import RecordingError
from faultferry.methods.anchors import anchor_classes
from faultferry.methods.method import Method, Target
from faultferry.models.manifest import Manifest
from faultferry.models.network import Network, in_batches
from faultferry.models.results import Report
from faultferry.progress import Progress
from faultferry.recordings.recording import Recording
from faultferry.recordings.windows import Windows

MIN_WINDOWS = 300  # as in the paper; windows overlap to reach it
MAX_WINDOWS = 5000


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
    windows = Windows.covering(manifest.layout.conform(recordings), manifest.window, at_least=MIN_WINDOWS)
    windows = windows.thinned(MAX_WINDOWS)
    network = copy.deepcopy(source).to(device).eval()
    network.classifier.requires_grad_(False)
    target = Target(network.prepare(windows), anchors[windows.owners].to(device))
    result = method.adapt(network, manifest, target, progress)
    labels = in_batches(network.eval(), target.inputs).argmax(1)
    if result.adapted:
        network.familiarity.fit(in_batches(network.locate, target.inputs), labels)
    doubts = result.doubts + manifest.held_out.warnings()
    shares = labels.bincount(minlength=len(manifest.classes)).double() / len(labels)
    return network, Report(
        outcome="adapted" if result.adapted else "kept",
        reason=result.reason,
        trusted=not doubts,
        verdict=doubts or ["The source model is sound, and the recordings lie near what it was trained on."],
        shares=dict(zip(manifest.classes, shares.tolist(), strict=True)),
        recordings=len(recordings),
        windows=len(windows),
        anchors=sum(recording.label is not None for recording in recordings),
    )
