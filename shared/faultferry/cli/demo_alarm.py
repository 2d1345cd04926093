"""The end of the demo's story: a healthy machine is commissioned, a fault grows, and an alarm is raised."""

import textwrap
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from faultferry.cli.demo_fleet import reading_of
from faultferry.cli.output import worded
from faultferry.recordings import simulator
from faultferry.recordings.finding import find_files
from faultferry.service.target_client import TargetClient

BASELINE, HEALTHY_DAYS, FAULTY_DAYS = 6, 3, 7


def watch_a_fault_grow(
    operator: TargetClient, model: str, condition: simulator.Condition, folder: Path, seed: int
) -> None:
    asset = f"flap-{model.removeprefix('demo-')}"
    print(f"\nA new SIMULATED actuator, {asset}, is healthy on the day that it is connected.", flush=True)
    sizes = np.r_[np.zeros(BASELINE + HEALTHY_DAYS), np.linspace(0, 1, FAULTY_DAYS + 1)[1:] ** 2]
    life = simulator.simulate(condition, ["spall"] * len(sizes), severity=sizes, seed=3 * seed + 3, with_speed=True)
    simulator.save([recording.with_label("baseline") for recording in life[:BASELINE]], folder)
    first_day = datetime.now(UTC) - timedelta(days=HEALTHY_DAYS + FAULTY_DAYS)
    operator.create_asset(asset, model)
    baseline = [file.recorded(first_day) for file in find_files(folder / "baseline", "baseline")]
    number = operator.wait(operator.commission(asset, baseline, reading_of(condition)).job.id)
    waiting = operator.asset_model(asset, number).waiting
    print(f"  Commissioned on {BASELINE} recordings. Model {number} {f'waits. {waiting}' if waiting else 'is active.'}")

    print(f"After day {HEALTHY_DAYS}, a spall grows on its screw. A severity of 1 is the limit.")
    told = 0
    for day, recording in enumerate(life[BASELINE:], 1):
        recording.name, recording.recorded_at = f"simulated-day-{day}", first_day + timedelta(days=day)
        (found,) = operator.diagnose_recording(asset, recording).diagnoses
        events = [each.event for alarm in operator.alarms(asset=asset) for each in alarm.events]
        news = "".join(f"  ALARM {event}" for event in events[told:])
        print(f"  day {day:2}  severity {found.severity:.2f}  {found.state}{news}")
        told = len(events)
    for alarm in operator.alarms(asset=asset):
        print(f"\n{textwrap.indent(worded(alarm), '  ')}")
