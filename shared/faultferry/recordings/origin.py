"""How a file was split into recordings, and how much of it cannot be diagnosed."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from faultferry.options import MIN_WINDOW
from faultferry.recordings.overloads import Overloads

MAX_UNDIAGNOSED = 0.1  # the share of a file that may go undiagnosed if it is called healthy


@dataclass(frozen=True, eq=False)
class Origin:
    """Shared by the parts of one file. Lengths and `window` are in samples at the file's own rate."""

    parts: tuple[int, ...]
    scraps: int = 0  # in segments too short to be parts, and in the brief gaps between them
    missing: int = 0  # in longer gaps
    overloads: Mapping[str, Overloads] = field(default_factory=dict)  # by channel
    dated: bool = True  # False if the time of recording is unknown, and the time of reading is used

    @cached_property
    def length(self) -> int:
        return sum(self.parts) + self.scraps + self.missing

    @property
    def has_gaps(self) -> bool:
        """A few unused rows at either end, such as a footer, are not a gap."""
        return len(self.parts) > 1 or self.scraps + self.missing >= MIN_WINDOW

    def problems(self, window: float) -> list[str]:
        found = [
            f'Channel "{channel}" is overloaded in {each.samples:,} samples: check the machine, then widen the range.'
            for channel, each in self.overloads.items()
        ]
        if self._is_incomplete(window):
            share = self._undiagnosed_share(window)
            found.append(f"{share:.0%} of the file was not diagnosed: its values are missing, or come in scraps.")
        return found

    def may_hide_a_fault(self, window: float) -> bool:
        """True if too much is undiagnosed, or if overloads extend over more than one window."""
        return self._is_incomplete(window) or any(each.extent > window for each in self.overloads.values())

    def _is_incomplete(self, window: float) -> bool:
        return self._undiagnosed_share(window) > MAX_UNDIAGNOSED or self._too_short(window) >= 2 * window

    def _undiagnosed_share(self, window: float) -> float:
        return (self._too_short(window) + self.missing) / self.length

    def _too_short(self, window: float) -> int:
        lengths, sums = self._parts_by_length
        return self.scraps + sums[bisect_left(lengths, window)]

    @cached_property
    def _parts_by_length(self) -> tuple[list[int], list[int]]:
        """The sorted lengths and their running sum, cached because each of up to 10,000 parts needs them."""
        lengths = sorted(self.parts)
        return lengths, [*accumulate(lengths, initial=0)]
