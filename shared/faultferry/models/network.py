"""What every network is: a fixed front end, a feature network and a classifier."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from faultferry.models.familiarity import Familiarity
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

    @property
    def device(self) -> torch.device:
        return self.familiarity.radius.device

    def prepare(self, windows: Windows) -> Tensor:
        """The front end's output, which the other methods take as `inputs`."""
        return torch.cat([self.front_end(torch.from_numpy(batch).to(self.device)) for batch in windows.batches()])

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.features(inputs))
        return logits

    def locate(self, inputs: Tensor) -> Tensor:
        """Points in the space where familiarity is measured."""
        points: Tensor = self.features(inputs)
        return points
