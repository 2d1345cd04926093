"""What every network is: a fixed front end, a feature network and a classifier."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from faultferry.models.familiarity import Familiarity
from faultferry.models.ranges import ChannelRanges
from faultferry.recordings.windows import Windows

ROWS_AT_ONCE = 256


def in_batches(function: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    with torch.no_grad():
        return torch.cat([function(batch) for batch in inputs.split(ROWS_AT_ONCE)])


class Network(nn.Module):
    front_end: nn.Module
    features: nn.Module
    classifier: nn.Module
    familiarity: Familiarity
    ranges: ChannelRanges
    adapted_only: tuple[str, ...] = ()  # the starts of the names of tensors that stay blank until it is adapted

    @property
    def device(self) -> torch.device:
        return next(self.classifier.parameters()).device

    def prepare(self, windows: Windows) -> Tensor:
        """The front end's output, which the other methods take as `inputs`."""
        return torch.cat([self.front_end(torch.from_numpy(batch).to(self.device)) for batch in windows.batches()])

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.features(inputs))
        return logits

    def assess(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Each window's class probabilities, and its strangeness, which is over 1 if it is unfamiliar."""
        features = self.features(inputs)
        return self.classifier(features).softmax(1), self.familiarity(features)

    def fit_familiarity(self, inputs: Tensor, labels: Tensor) -> None:
        self.familiarity.fit(in_batches(self.features, inputs), labels)
