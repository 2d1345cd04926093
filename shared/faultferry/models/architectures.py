"""The table of networks, and the sizes that one is built from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from faultferry.models.guarded.centres import HealthyStates
from faultferry.models.guarded.format1 import Format1Cnn
from faultferry.models.guarded.network import SpectralCnn
from faultferry.models.manifest import FORMAT, Architecture, Manifest
from faultferry.models.network import Network
from faultferry.models.published.cross_sensor import BasicTransformer, EnhancedTransformer, SmallCnn
from faultferry.models.published.waveform import WaveformCnn
from faultferry.recordings.layout import Layout
from faultferry.recordings.windows import is_slow

PUBLISHED: dict[Architecture, Callable[[int, int, int], Network]] = {
    "waveform-cnn": WaveformCnn,
    "small-cnn": SmallCnn,
    "basic-transformer": BasicTransformer,
    "enhanced-transformer": EnhancedTransformer,
}


@dataclass(frozen=True)
class Shape:
    architecture: Architecture
    channels: int
    window: int
    classes: int
    slow: bool = False
    parts: int = 0
    format: int = FORMAT
    healthy: int = -1  # its place among the classes
    healthy_states: int = 0

    @classmethod
    def of(cls, manifest: Manifest) -> "Shape":
        shape = cls.of_layout(manifest.architecture, manifest.layout, manifest.classes, manifest.healthy)
        if manifest.report and (count := manifest.report.healthy_states):
            shape = replace(shape, healthy=manifest.healthy_number, healthy_states=count)
        return replace(shape, format=manifest.format)

    @classmethod
    def of_layout(
        cls, architecture: Architecture, layout: Layout, classes: Sequence[str], healthy: str | None
    ) -> "Shape":
        sizes = len(layout.channels), layout.window, len(classes)
        number = classes.index(healthy) if healthy and layout.parts else -1  # only impacts are judged by it
        return cls(architecture, *sizes, is_slow(layout.rate), len(layout.parts), healthy=number)

    def build(self) -> Network:
        """A blank network."""
        if self.architecture not in PUBLISHED:
            return self.build_spectral()
        return PUBLISHED[self.architecture](self.channels, self.window, self.classes)

    def build_spectral(self) -> SpectralCnn:
        """A blank default network."""
        sizes = self.channels, self.window, self.classes
        network = (
            Format1Cnn(*sizes)
            if self.format == 1
            else SpectralCnn(*sizes, slow=self.slow, parts=self.parts, healthy=self.healthy)
        )
        if self.healthy_states:
            network.features.healthy_states = HealthyStates(self.healthy_states, network.features.space, self.healthy)
        return network
