"""The CNN of the source-free paper."""

from typing import Any

import torch
from torch import Tensor, nn

from faultferry.models.familiarity import Familiarity
from faultferry.models.network import Network


class AsImage(nn.Module):
    """Maps (windows, samples) to images one pixel high, stored channels last, for which torch has faster kernels."""

    def forward(self, windows: Tensor) -> Tensor:
        return windows[:, None, :, None].permute(0, 3, 1, 2)


class QuickPReLU(nn.PReLU):
    """The same values and gradients. torch's own backward pass takes a third of this network's time on a CPU."""

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = (_PReLU.apply if self.training else torch.prelu)(inputs, self.weight)
        return outputs


class _PReLU(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, slope: Tensor) -> Tensor:
        context.save_for_backward(inputs, slope)
        return torch.prelu(inputs, slope)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        inputs, slope = context.saved_tensors
        of_slope = inputs.clamp(max=0).mul_(gradient).sum()[None]
        return torch.ops.aten.leaky_relu_backward(gradient, inputs, slope.item(), False), of_slope


class WaveformCnn(Network):
    """The network of Wang, Zhang and Miao (2023), over a window's channels laid end to end."""

    def __init__(self, channels: int, window: int, classes: int) -> None:
        super().__init__(channels)

        def convolution(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
            return [nn.Conv2d(inputs, outputs, (1, kernel)), nn.BatchNorm2d(outputs), QuickPReLU()]

        self.front_end = nn.Flatten()
        self.features = nn.Sequential(
            AsImage(),
            *convolution(1, 16, 15),
            *convolution(16, 32, 3),
            nn.MaxPool2d((1, 2)),
            *convolution(32, 64, 3),
            *convolution(64, 128, 3),
            nn.AdaptiveAvgPool2d((1, 4)),
            nn.Flatten(),
            nn.Linear(128 * 4, 256),
            nn.PReLU(),
        )
        self.classifier = nn.Sequential(
            *(nn.Linear(256, 128), nn.PReLU(), nn.Dropout()),
            *(nn.Linear(128, 64), nn.PReLU(), nn.Dropout()),
            nn.Linear(64, classes),
        )
        self.familiarity = Familiarity(classes, 256)
