"""A small simulated fleet with a week of history, so that the demo's console has something to show."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from faultferry.recordings import simulator
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files
from faultferry.recordings.recording import Recording
from faultferry.service.target_client import TargetClient
from faultferry.service.target_schemas import BatchRequest

TAG = "simulated"
SHIFT = timedelta(hours=12)
WEEK = 14  # shifts

# Each asset's state in each shift, up to now. One that ends early has gone silent.
HISTORIES = {
    "aileron-left": ["healthy"] * 10 + ["jam"] * 4,
    "aileron-right": ["healthy"] * 14,
    "elevator-left": ["healthy"] * 13 + ["spall"],
    "elevator-right": ["healthy"] * 3 + ["position_sensor"] * 3 + ["healthy"] * 8,
    "rudder": ["healthy"] * 8,
    "spoiler": ["healthy"] * 14,
}
ONLY_EVER_HEALTHY = "spoiler"  # so its report asks for labels


def reading_of(condition: simulator.Condition) -> ReadOptions:
    return ReadOptions.parse(rate=simulator.RATE, speed=simulator.SPEED, orders=condition.orders)


def add_simulated_fleet(
    operator: TargetClient, model: str, condition: simulator.Condition, folder: Path, seed: int
) -> None:
    print(f"\nAdding a SIMULATED fleet of {len(HISTORIES)} actuators, with a week of diagnoses.", flush=True)
    names = {part: f"{part}-{model.removeprefix('demo-')}" for part in HISTORIES}
    now, rng = datetime.now(UTC), np.random.default_rng(seed)
    for part, name in names.items():
        states = ["healthy"] * 12 if part == ONLY_EVER_HEALTHY else simulator.STATES * 4
        recordings = simulator.simulate(condition, states, seed=int(rng.integers(2**32)), with_speed=True)
        for age, recording in enumerate(recordings, WEEK):
            recording.name = _name_at(now - age * SHIFT)
        known = 0 if part == ONLY_EVER_HEALTHY else len(simulator.STATES)
        simulator.save(recordings[:known], folder / name / "known")
        simulator.save([recording.with_label("earlier") for recording in recordings[known:]], folder / name)
        anchors = find_files(folder / name / "known", "known") if known else []
        operator.create_asset(name, model, tags=[TAG])
        operator.upload(name, find_files(folder / name / "earlier", "earlier"), reading_of(condition), anchors=anchors)
    operator.wait_for_batch(operator.adapt_many(BatchRequest(assets=list(names.values()))).id)
    for part, name in names.items():
        for shift, recording in enumerate(_week_of(HISTORIES[part], condition, int(rng.integers(2**32))), 1):
            recording.recorded_at = now - (WEEK - shift) * SHIFT
            recording.name = _name_at(recording.recorded_at)
            operator.diagnose_recording(name, recording)


def _name_at(time: datetime) -> str:
    return f"simulated-{time:%Y%m%dT%H%M}Z"


def _week_of(history: list[str], condition: simulator.Condition, seed: int) -> list[Recording]:
    """A fault sets in halfway through its first recording."""
    week = simulator.simulate(condition, history, seed=seed, with_speed=True)
    sound = simulator.simulate(condition, ["healthy"] * len(history), seed=seed, with_speed=True)
    for shift in range(1, len(history)):
        if history[shift - 1] == "healthy":
            half = len(week[shift]) // 2
            week[shift].samples[:half] = sound[shift].samples[:half]
    return week
