"""What the parts of one file share, and what of that file no model gets to see."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from faultferry.options import MIN_WINDOW
from faultferry.recordings.overloads import Overloads

MOST_UNSEEN = 0.1  # of a file that is called healthy


@dataclass(frozen=True, eq=False)
class Origin:
    """Lengths are in samples, and so is each `window`, at the file's own rate."""

    parts: tuple[int, ...]
    scraps: int = 0  # in stretches that were too short to be parts, and in the brief holes between them
    missing: int = 0  # in longer holes
    overloads: Mapping[str, Overloads] = field(default_factory=dict)  # by channel
    dated: bool = True  # False where nothing tells the time, so that of reading stands in

    @cached_property
    def length(self) -> int:
        return sum(self.parts) + self.scraps + self.missing

    @property
    def has_gaps(self) -> bool:
        """A stray row at either end, such as a footer, is none."""
        return len(self.parts) > 1 or self.scraps + self.missing >= MIN_WINDOW

    def problems(self, window: float) -> list[str]:
        found = [
            f'Channel "{channel}" is overloaded in {each.samples:,} samples: check the machine, then widen the range.'
            for channel, each in self.overloads.items()
        ]
        if self._is_incomplete(window):
            share = self._unseen_share(window)
            found.append(f"{share:.0%} of the file was not diagnosed: its values are missing, or come in scraps.")
        return found

    def may_hide_a_fault(self, window: float) -> bool:
        """Overloads within one window are one knock."""
        return self._is_incomplete(window) or any(each.extent > window for each in self.overloads.values())

    def _is_incomplete(self, window: float) -> bool:
        return self._unseen_share(window) > MOST_UNSEEN or self._too_short(window) >= 2 * window

    def _unseen_share(self, window: float) -> float:
        return (self._too_short(window) + self.missing) / self.length

    def _too_short(self, window: float) -> int:
        lengths, sums = self._parts_by_length
        return self.scraps + sums[bisect_left(lengths, window)]

    @cached_property
    def _parts_by_length(self) -> tuple[list[int], list[int]]:
        """With their running sum, since each of up to 10,000 parts asks."""
        lengths = sorted(self.parts)
        return lengths, [*accumulate(lengths, initial=0)]
