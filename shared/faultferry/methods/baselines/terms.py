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
    """|C_s - C_t|^2 / (4 d^2), for the domains' covariances of d features (Sun and Saenko, 2016)."""

    def forward(self, batch: Batch) -> Tensor:
        return losses.coral(batch.features, batch.sources)


class Mmd(nn.Module):
    """mean k(s, s) + mean k(t, t) - 2 mean k(s, t), for a mixture k of Gaussian kernels on the features."""

    def forward(self, batch: Batch) -> Tensor:
        return losses.joint_mmd([batch.features], batch.sources)


class JointMmd(nn.Module):
    """As `Mmd`, with the product of the last two layers' kernels (Long et al., 2017)."""

    def forward(self, batch: Batch) -> Tensor:
        return losses.joint_mmd([batch.hidden, batch.features], batch.sources)


class Adversary(nn.Module):
    """A domain discriminator's cross-entropy, which gradient reversal makes the features raise (Ganin et al., 2016)."""

    def __init__(self) -> None:
        super().__init__()
        self.discriminator = nn.Sequential(nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 1))

    def forward(self, batch: Batch) -> Tensor:
        return losses.domain_loss(self.discriminator(losses.reverse_gradient(batch.features)), batch.sources)


class SourceTriplet(nn.Module):
    """mean max(0, d^2(farthest of the same class) - d^2(nearest of another) + 1), over the source's windows."""

    def forward(self, batch: Batch) -> Tensor:
        return losses.triplet(batch.features[: batch.sources], batch.labels[: batch.sources])


class JointTriplet(nn.Module):
    """As `SourceTriplet`, over both domains, with pseudo-labels for the target."""

    def forward(self, batch: Batch) -> Tensor:
        return losses.triplet(batch.features, batch.labels)
