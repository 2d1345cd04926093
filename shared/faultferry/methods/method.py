"""What a method is, and the loop that all of them train with."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from faultferry.models.manifest import Architecture, Manifest
from faultferry.models.network import Network
from faultferry.progress import Progress

BATCH = 64


@dataclass(frozen=True)
class Target:
    """The target's windows, as a method gets them. Each tensor has a row for each window."""

    inputs: Tensor
    anchors: Tensor  # a class number for each window, or UNLABELLED
    recordings: Tensor  # the number of each window's recording
    times: Tensor  # when each window starts, in window lengths, with a wide gap between recordings
    following: Tensor  # the row of the window that starts where each one ends, or UNLABELLED
    length: float  # of the signal, in windows that do not overlap
    speeds: Tensor  # the mean rpm of each window's recording, or 0

    def only(self, rows: Tensor) -> "Target":
        """The windows of some whole recordings. `rows` has a flag for each window."""
        following = torch.where(self.following < 0, self.following, rows.cumsum(0)[self.following] - 1)
        columns = (each[rows] for each in (self.inputs, self.anchors, self.recordings, self.times, following))
        inputs, anchors, recordings, times, following = columns
        return Target(inputs, anchors, recordings, times, following, length_of(times), self.speeds[rows])


def length_of(times: Tensor) -> float:
    """Of the signal that windows at these times cover, in windows."""
    return 1 + float(times.diff().clamp(max=1).sum())


@dataclass(frozen=True)
class Adaptation:
    """A method's part of the report."""

    adapted: bool
    reason: str
    doubts: list[str]  # why the result should not be trusted
    grounds: Sequence[str] = ()  # why it can be, if there are no doubts
    to_label: Sequence[int] = ()  # the recordings whose labels would help most
    baseline_looks_faulty: bool = False
    healthy_states: int = 0


class Method(Protocol):
    @property
    def architecture(self) -> Architecture: ...

    def fit(self, network: Network, inputs: Tensor, labels: Tensor, progress: Progress) -> None:
        """Train a new network on labelled source windows."""

    def adapt(self, network: Network, manifest: Manifest, target: Target, progress: Progress) -> Adaptation:
        """Change a copy of the source network in place. Its classifier is already frozen."""


class Adam:
    """As `torch.optim.Adam`, whose first use imports torch's compiler and takes ten times as long as adapting."""

    def __init__(self, module: torch.nn.Module, rate: float) -> None:
        self._module, self._rate, self._steps = module, rate, 0
        self._moments = [(torch.zeros_like(each), torch.zeros_like(each)) for each in module.parameters()]

    def zero_grad(self) -> None:
        self._module.zero_grad()

    def step(self) -> None:
        self._steps += 1
        for parameter, (mean, square) in zip(self._module.parameters(), self._moments, strict=True):
            assert parameter.grad is not None
            mean.lerp_(parameter.grad, 0.1)
            square.lerp_(parameter.grad.square(), 0.001)
            deviation = (square / (1 - 0.999**self._steps)).sqrt() + 1e-8
            parameter.data -= self._rate * mean / (1 - 0.9**self._steps) / deviation


def descend(
    optimiser: torch.optim.Optimizer | Adam, loss: Callable[[Tensor], Tensor], batches: Iterable[Tensor]
) -> None:
    """One step for each batch of row numbers."""
    for rows in batches:
        optimiser.zero_grad()
        loss(rows).backward()
        optimiser.step()


def source_loss(network: Network, inputs: Tensor, labels: Tensor) -> Callable[[Tensor], Tensor]:
    return lambda rows: cross_entropy(network(inputs[rows]), labels[rows], label_smoothing=0.1)
