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
    inputs: Tensor
    anchors: Tensor  # a class number for each window, or UNLABELLED
    recordings: Tensor  # the number of each window's recording
    following: Tensor  # the row of the window that starts where each one ends, or UNLABELLED
    length: float  # of the signal, in windows that do not overlap
    distance: float  # the median window's strangeness to the source model


@dataclass(frozen=True)
class Adaptation:
    adapted: bool
    reason: str
    doubts: list[str]  # why the result should not be trusted
    grounds: Sequence[str] = ()  # why it can be, if there are no doubts
    telling: Sequence[int] = ()  # the windows whose labels would help most


class Method(Protocol):
    @property
    def architecture(self) -> Architecture: ...

    def fit(self, network: Network, inputs: Tensor, labels: Tensor, progress: Progress) -> None:
        """Train a new network on labelled source windows."""

    def adapt(self, network: Network, manifest: Manifest, target: Target, progress: Progress) -> Adaptation:
        """Change a copy of the source network in place. Its classifier is already frozen."""


@dataclass(frozen=True)
class PlainDescent:
    """As `torch.optim.SGD`, whose first use imports torch's compiler and takes ten times as long as the training."""

    module: torch.nn.Module
    rate: float

    def zero_grad(self) -> None:
        self.module.zero_grad()

    def step(self) -> None:
        for parameter in self.module.parameters():
            if parameter.grad is not None:
                parameter.data.add_(parameter.grad, alpha=-self.rate)


def descend(
    optimiser: torch.optim.Optimizer | PlainDescent, loss: Callable[[Tensor], Tensor], batches: Iterable[Tensor]
) -> None:
    """One step for each batch of row numbers."""
    for rows in batches:
        optimiser.zero_grad()
        loss(rows).backward()
        optimiser.step()


def source_loss(network: Network, inputs: Tensor, labels: Tensor) -> Callable[[Tensor], Tensor]:
    return lambda rows: cross_entropy(network(inputs[rows]), labels[rows], label_smoothing=0.1)
