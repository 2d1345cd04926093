"""The loss terms that a baseline adds to its cross-entropy. Each is a module, since one has weights to learn."""

from dataclasses import dataclass

from torch import Tensor, nn

from faultferry.methods.baselines import losses


@dataclass(frozen=True)
class Batch:
    """What the network made of some source windows, followed by some target windows."""

    sources: int
    hidden: Tensor  # the layer before `features`
    features: Tensor
    labels: Tensor  # the network's own guess, where a window has none


class Coral(nn.Module):
    def forward(self, batch: Batch) -> Tensor:
        return losses.coral(batch.features, batch.sources)


class Mmd(nn.Module):
    def forward(self, batch: Batch) -> Tensor:
        return losses.joint_mmd([batch.features], batch.sources)


class JointMmd(nn.Module):
    def forward(self, batch: Batch) -> Tensor:
        return losses.joint_mmd([batch.hidden, batch.features], batch.sources)


class Adversary(nn.Module):
    """Learns to tell the domains apart, while the features learn to defeat it (Ganin et al., 2016)."""

    def __init__(self) -> None:
        super().__init__()
        self.discriminator = nn.Sequential(nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 1))

    def forward(self, batch: Batch) -> Tensor:
        return losses.domain_loss(self.discriminator(losses.reverse_gradient(batch.features)), batch.sources)


class SourceTriplet(nn.Module):
    def forward(self, batch: Batch) -> Tensor:
        return losses.triplet(batch.features[: batch.sources], batch.labels[: batch.sources])


class JointTriplet(nn.Module):
    def forward(self, batch: Batch) -> Tensor:
        return losses.triplet(batch.features, batch.labels)
