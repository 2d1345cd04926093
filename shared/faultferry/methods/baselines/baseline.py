"""What a baseline is, and the loop that all of them train with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim.swa_utils import update_bn

from faultferry.methods.anchors import UNLABELLED
from faultferry.methods.baselines.schedules import Epoch, Stages
from faultferry.methods.baselines.terms import Batch
from faultferry.methods.method import Adaptation, Target, descend
from faultferry.methods.sfuda import epoch_batches
from faultferry.methods.training_set import TrainingSet
from faultferry.models.manifest import Architecture, Manifest
from faultferry.models.network import Network
from faultferry.options import MethodName
from faultferry.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """Trains the whole network on batches of both domains, to minimise

        CE(labelled windows) + weight * sum of the `terms`

    where the `schedule` gives each epoch's weight. With no terms it learns from the source alone.
    `table.py` names the paper of each baseline.
    """

    architecture: Architecture
    schedule: Callable[[int, bool], Stages]
    learning_rate: float
    epochs: int
    epoch_windows: int | None = None
    label_smoothing: float = 0
    terms: tuple[type[nn.Module], ...] = ()
    starts_from: MethodName | None = None  # another method, whose source training is the same
    source: TrainingSet | None = None  # needed to adapt

    def fit(self, network: Network, inputs: Tensor, labels: Tensor, progress: Progress) -> None:
        alone, _ = self.schedule(self.epochs, bool(self.terms))
        self._train(network, nn.ModuleList(), inputs, labels, len(inputs), alone, progress)

    def adapt(self, network: Network, manifest: Manifest, target: Target, progress: Progress) -> Adaptation:
        doubts = ["This method is for comparison, and has no check against harm."]
        if not self.terms:
            return Adaptation(False, "Non-private: this method learns from the source's recordings alone.", doubts)
        assert self.source is not None
        windows, classes = self.source.windows()
        inputs = torch.cat([network.prepare(windows), target.inputs])
        labels = torch.cat([torch.from_numpy(classes).to(network.device), target.anchors])
        terms = nn.ModuleList(term() for term in self.terms).to(network.device)
        _, together = self.schedule(self.epochs, True)
        self._train(network.requires_grad_(), terms, inputs, labels, len(windows), together, progress)
        # BatchNorm's running statistics lag behind the weights, by enough to take a sound network down to chance.
        update_bn((inputs[rows] for rows in self._batches(len(windows), len(target.inputs))), network)
        return Adaptation(True, "Non-private: it was trained on the source's recordings together with these.", doubts)

    def _train(
        self,
        network: Network,
        terms: nn.ModuleList,
        inputs: Tensor,
        labels: Tensor,
        sources: int,
        epochs: list[Epoch],
        progress: Progress,
    ) -> None:
        """The first `sources` rows are the source's, and any others the target's."""

        *body, last = network.train().features.children()
        trunk = nn.Sequential(*body)

        def loss(weight: float, rows: Tensor) -> Tensor:
            features = last(hidden := trunk(inputs[rows]))
            logits, known = network.classifier(features), labels[rows]
            guessed = torch.where(known == UNLABELLED, logits.argmax(1), known)
            batch = Batch(int((rows < sources).sum()), hidden, features, guessed)
            supervised = cross_entropy(logits, known, ignore_index=UNLABELLED, label_smoothing=self.label_smoothing)
            return supervised + weight * sum(term(batch) for term in terms)

        optimiser = torch.optim.Adam([*network.parameters(), *terms.parameters()], fused=True)
        for done, epoch in enumerate(epochs, 1):
            optimiser.param_groups[0]["lr"] = self.learning_rate * epoch.rate
            descend(optimiser, partial(loss, epoch.weight), self._batches(sources, len(inputs) - sources))
            progress(done / len(epochs))

    def _batches(self, sources: int, targets: int) -> list[Tensor]:
        """A batch of each domain, end to end. The domain with fewer batches goes round again."""
        source = epoch_batches(sources, self.epoch_windows)
        if not targets:
            return source
        target = epoch_batches(targets, self.epoch_windows)
        steps = range(max(len(source), len(target)))
        return [torch.cat([source[step % len(source)], sources + target[step % len(target)]]) for step in steps]
