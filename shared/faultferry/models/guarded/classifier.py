"""The default network's classifier, which adapting never changes."""

import torch
from torch import Tensor, nn

from faultferry.models.guarded.amplitudes import KERNELS
from faultferry.models.guarded.settings import SETTINGS


class EvidenceClassifier(nn.Module):
    """Adds up the evidence of the centres, the levels and the impacts."""

    level_centres: Tensor | None  # by kernel and class
    part_chances: Tensor | None  # by class: the chance of no impacts, and then of impacts at each part

    def __init__(self, classes: int, slow: bool, parts: int) -> None:
        super().__init__()
        self.widths = [classes, slow * KERNELS * classes, parts and parts + 1]
        self.register_buffer("level_centres", torch.zeros(KERNELS, classes, classes) if slow else None)
        self.register_buffer("part_chances", torch.ones(classes, parts + 1) if parts else None)

    def forward(self, features: Tensor) -> Tensor:
        logits, levels, parts = torch.split(features, self.widths, 1)
        if self.level_centres is not None:
            distances = (levels.unflatten(1, (KERNELS, 1, -1)) - self.level_centres).square().sum(3)
            logits = logits - (1 + distances).log().sum(1)
        if self.part_chances is not None:
            # Clear impacts overrule the rest, which still chooses among the classes that share a part.
            behind = logits.amax(1, keepdim=True) - logits
            logits = -behind / (1 + (1 - parts[:, :1]) * behind / SETTINGS.most_logits_against_impacts)
            logits = logits + (parts @ self.part_chances.T).log()
        return logits
