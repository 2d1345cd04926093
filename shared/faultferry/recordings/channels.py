"""Choosing a file's channels, and matching a recording's to a model's. Letter case never matters."""

from collections.abc import Sequence

from faultferry.errors import RecordingError
from faultferry.recordings.formats import Table
from faultferry.recordings.recording import Recording, Samples, numbered_channels


def pick_channels(table: Table, choice: str, file_name: str) -> Table:
    """Apply a `--channels` value: `A,B` picks, `new=old` renames, and either names columns that have no names."""
    items = [[part.strip() for part in item.split("=", 1)] for item in choice.split(",")]
    names, wanted = tuple(item[0] for item in items), [item[-1] for item in items]
    values = table.values[:, None] if table.values.ndim == 1 else table.values
    if values.ndim != 2:
        return table
    present = table.names or numbered_channels(values.shape[1])
    if table.names is None and not set(wanted) <= set(present):
        return Table(values, names)
    return Table(values[:, _columns(present, wanted, file_name)], names)


def match_channels(recording: Recording, channels: Sequence[str]) -> Samples:
    """The recording's samples with `channels` as their columns. Any one channel suits a one-channel model."""
    present = recording.channels
    if present == tuple(channels) or len(present) == len(channels) == 1:
        return recording.samples
    if present == numbered_channels(len(present)):
        raise RecordingError(
            f"{recording.name} has {len(present)} unnamed channels, but these {len(channels)} are needed: "
            f"{', '.join(channels)}. Name its columns in order with --channels, or pick some as ch1,ch2."
        )
    return recording.samples[:, _columns(present, channels, recording.name)]


def _columns(present: Sequence[str], wanted: Sequence[str], owner: str) -> list[int]:
    position = {name.casefold(): n for n, name in enumerate(present)}
    for name in wanted:
        if name.casefold() not in position:
            raise RecordingError(
                f'{owner} has no channel "{name}" (it has: {", ".join(present)}; needed: {", ".join(wanted)}). '
                f"Name it with --channels {name}=COLUMN."
            )
    return [position[name.casefold()] for name in wanted]
