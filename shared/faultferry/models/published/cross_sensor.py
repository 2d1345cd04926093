"""The networks of the Transformer-JMMD paper (its section 3, and tables 3 and 4)."""

import torch
from torch import Tensor, nn

from faultferry.models.familiarity import Familiarity
from faultferry.models.network import Network

WIDTH = 16  # of the encoder
FEATURES = 256
DROPOUT = 0.5


class ZScore(nn.Module):
    """Standardises each channel of each window by itself."""

    def forward(self, windows: Tensor) -> Tensor:
        deviation, mean = torch.std_mean(windows, -1, correction=0, keepdim=True)
        return (windows - mean) / (deviation + 1e-12)


class Embedding(nn.Module):
    """Maps (windows, channels, size) to (windows, size, WIDTH), with sinusoidal positions added."""

    positions: Tensor

    def __init__(self, channels: int, window: int) -> None:
        super().__init__()
        self.linear = nn.Sequential(nn.Linear(channels, WIDTH), nn.Dropout(DROPOUT))
        angles = torch.arange(window)[:, None] / 10_000 ** (torch.arange(0, WIDTH, 2) / WIDTH)
        self.register_buffer("positions", torch.stack([angles.sin(), angles.cos()], -1).flatten(1), persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        # Scaled as in the first Transformer. Unscaled, the positions drown the signal and training does not start.
        embedded: Tensor = self.linear(windows.transpose(1, 2)) * WIDTH**0.5 + self.positions
        return embedded


class Bottlenecked(Network):
    """A backbone of `size` outputs, a dense layer and the bottleneck, whose layers are the last two of `features`."""

    def __init__(self, channels: int, backbone: list[nn.Module], size: int, classes: int) -> None:
        super().__init__(channels)
        self.front_end = ZScore()
        self.features = nn.Sequential(
            *backbone,
            nn.Flatten(),
            nn.Linear(size, FEATURES),
            nn.GELU(),
            *(nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(FEATURES, FEATURES), nn.GELU()) for _ in range(2)),
        )
        self.classifier = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(FEATURES, classes))
        self.familiarity = Familiarity(classes, FEATURES)
        for name, parameter in self.named_parameters():
            if parameter.dim() > 1:
                nn.init.xavier_normal_(parameter)
            elif name.endswith("bias"):
                nn.init.zeros_(parameter)


class SmallCnn(Bottlenecked):
    def __init__(self, channels: int, window: int, classes: int) -> None:
        backbone = [
            *(nn.Conv1d(channels, 8, 16), nn.BatchNorm1d(8), nn.ReLU()),
            *(nn.Conv1d(8, 16, 3), nn.BatchNorm1d(16), nn.ReLU()),
            nn.AdaptiveMaxPool1d(4),
        ]
        super().__init__(channels, backbone, 16 * 4, classes)


class BasicTransformer(Bottlenecked):
    def __init__(self, channels: int, window: int, classes: int) -> None:
        backbone = [Embedding(channels, window), *_encoder("relu", norm_first=False)]
        super().__init__(channels, backbone, window * WIDTH, classes)


class EnhancedTransformer(Bottlenecked):
    def __init__(self, channels: int, window: int, classes: int) -> None:
        embedding = [nn.Conv1d(channels, channels, 3, padding=1), Embedding(channels, window)]
        super().__init__(channels, [*embedding, *_encoder("gelu", norm_first=True)], window * WIDTH, classes)


def _encoder(activation: str, *, norm_first: bool) -> list[nn.TransformerEncoderLayer]:
    layers = [
        nn.TransformerEncoderLayer(WIDTH, 4, 32, DROPOUT, activation, batch_first=True, norm_first=norm_first)
        for _ in range(2)
    ]
    for layer in layers:
        # The paper does not place the encoder's dropout. On attention weights it would rule out the CPU's fused kernel,
        # and on the residual branches it slows learning, so only the feed-forward layer keeps it.
        layer.self_attn.dropout = layer.dropout1.p = layer.dropout2.p = 0
    return layers
