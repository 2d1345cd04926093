"""What a benchmark can be asked for. Needs no torch."""

from typing import Literal

from pydantic import Field

from faultferry.options import MAX_WINDOW, MIN_WINDOW, Device, MethodName, Options, Seed, Tuning

Mix = Literal["balanced", "mostly-healthy", "healthy-only", "one-fault", "some-faults", "disjoint"]
Split = Literal["held-out", "paper-halves", "paper-80-20"]

SPLITS: dict[Split, str] = {
    "held-out": "The target is split by recording, or by time where a class has one. No tested sample was adapted on.",
    "paper-halves": "The source-free paper's protocol: 150 windows a class, split in half at random. They may overlap, "
    "so tested samples were also adapted on, which flatters the scores.",
    "paper-80-20": "The Transformer-JMMD paper's protocol: the target's windows, which do not overlap, split 80/20 at "
    "random. Tested windows lie next to ones that were adapted on, which flatters the scores.",
}


class Protocol(Options):
    """How tasks are cut from the recordings."""

    split: Split = Field("held-out", description="By recording or time, or as one of the two papers does it.")
    windows: int = Field(300, ge=2, description="The most target windows to adapt on, and the most to test on.")
    window: int | None = Field(
        None, ge=MIN_WINDOW, le=MAX_WINDOW, description="Samples in a window. By default, chosen from the rate."
    )
    healthy: str | None = Field(
        None, description="The healthy class. By default, the one called healthy, normal, nominal, OK or good."
    )


class Machine(Options):
    device: Device = "auto"
    jobs: int | None = Field(None, ge=1, description="Processes. By default, one a core, or one for a GPU.")


class Comparison(Options):
    methods: tuple[MethodName, ...] = Field(("guarded",), min_length=1)
    seeds: tuple[Seed, ...] = Field((0,), min_length=1)
    mixes: tuple[Mix, ...] = Field(("balanced",), min_length=1)
    tasks: tuple[str, ...] = Field((), description="Each is SOURCE:TARGET. By default, every ordered pair of domains.")
    tuning: Tuning = Field(Tuning(), description="Each option applies to every method that has it.")
    sweeps: tuple[str, ...] = Field((), description="Each is OPTION=A,B,... and adds a row for each value.")
    protocol: Protocol = Protocol()
