"""What each channel looked like at the source, so that a broken sensor or a wrong unit is named as such."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from faultferry.recordings.windows import Windows

FAR = 30  # times the source's range. A wrong unit prefix gives 1,000.
CLIPPED_SHARE = 0.03

PROBLEMS = (
    "is dead: it reads only zero",
    "is stuck at one value",
    "is clipped",
    "is far above the source's range: check its unit and gain",
    "is far below the source's range: check its unit, and that the machine is running",
    "is far steadier than at the source: check that the machine is running",
)


class ChannelRanges(nn.Module):
    low: Tensor
    high: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("low", torch.zeros(3, channels))
        self.register_buffer("high", torch.zeros(3, channels))

    def fit(self, extents: Tensor) -> None:
        # Rounding to powers of two keeps any one window's values out of the model.
        self.low, self.high = extents.amin(1).log2().floor().exp2(), extents.amax(1).log2().ceil().exp2()

    def admit(self, extents: Tensor) -> None:
        """Widen the ranges to hold the median of these windows, which are known to be of a running machine."""
        usual = extents[:2].median(1).values.log2().round().exp2()
        self.low[:2] = torch.where(usual > 0, self.low[:2].minimum(usual), self.low[:2])
        self.high[:2] = self.high[:2].maximum(usual)

    def forward(self, extents: Tensor) -> Tensor:
        """Shaped (windows, channels): 0 where all is well, or else the problem's place in PROBLEMS, from 1."""
        size, span, at_limit = extents
        (least_size, least_span, _), (most_size, most_span, most_at_limit) = self.low, self.high
        found = [
            (size == 0) & (least_size > 0),
            (span == 0) & (least_span > 0),
            (at_limit > CLIPPED_SHARE + 2 * most_at_limit) & (span > least_span / 2),
            (size > FAR * most_size) & (most_size > 0) | (span > FAR * most_span) & (most_span > 0),
            size < least_size / FAR,
            span < least_span / 10,
        ]
        return torch.stack([~torch.stack(found).any(0), *found]).byte().argmax(0)


def describe_problems(problems: Tensor, channels: Sequence[str]) -> list[str]:
    """One sentence for each problem that any of these windows has."""
    return [
        f'Channel "{channel}" {PROBLEMS[number - 1]}.'
        for channel, numbers in zip(channels, problems.T, strict=True)
        for number in numbers.unique().tolist()
        if number
    ]


def extents_of(windows: Windows) -> Tensor:
    """Shaped (3, windows, channels), as `ChannelRanges` takes them."""
    return torch.cat([measure_extents(torch.from_numpy(batch)) for batch in windows.batches()], 1)


def measure_extents(windows: Tensor) -> Tensor:
    """Each channel's largest magnitude, its span, and the share of its samples that lie at either end of that."""
    lowest, highest = windows.amin(-1), windows.amax(-1)
    inside = (windows - lowest[..., None]).minimum(highest[..., None] - windows).sign().mean(-1)
    return torch.stack([highest.maximum(-lowest), highest - lowest, 1 - inside])
