"""The CNN of the source-free paper."""

from torch import nn

from faultferry.models.familiarity import Familiarity
from faultferry.models.network import Network


class WaveformCnn(Network):
    """The network of Wang, Zhang and Miao (2023), over a window's channels laid end to end."""

    def __init__(self, channels: int, window: int, classes: int) -> None:
        super().__init__()

        def convolution(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
            return [nn.Conv1d(inputs, outputs, kernel), nn.BatchNorm1d(outputs), nn.PReLU()]

        self.front_end = nn.Sequential(nn.Flatten(), nn.Unflatten(1, (1, channels * window)))
        self.features = nn.Sequential(
            *convolution(1, 16, 15),
            *convolution(16, 32, 3),
            nn.MaxPool1d(2),
            *convolution(32, 64, 3),
            *convolution(64, 128, 3),
            nn.AdaptiveAvgPool1d(4),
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
