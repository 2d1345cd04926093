"""The table of networks. Each is built from its counts of channels, samples in a window, and classes."""

from collections.abc import Callable

from faultferry.models.cross_sensor import BasicTransformer, EnhancedTransformer, SmallCnn
from faultferry.models.manifest import Architecture
from faultferry.models.network import Network
from faultferry.models.ranges import ChannelRanges
from faultferry.models.spectral import SpectralCnn
from faultferry.models.waveform import WaveformCnn

ARCHITECTURES: dict[Architecture, Callable[[int, int, int], Network]] = {
    "spectral-cnn": SpectralCnn,
    "waveform-cnn": WaveformCnn,
    "small-cnn": SmallCnn,
    "basic-transformer": BasicTransformer,
    "enhanced-transformer": EnhancedTransformer,
}


def build_network(architecture: Architecture, channels: int, window: int, classes: int) -> Network:
    network = ARCHITECTURES[architecture](channels, window, classes)
    network.ranges = ChannelRanges(channels)
    return network
