"""A small simulated electro-mechanical actuator: a DC motor turns a ball screw under a position controller.

It gives the demo and the tests something to run on, and supports no claim about accuracy on real machines.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from faultferry.recordings.recording import Recording

Array = NDArray[np.float64]

RATE = 500.0
STATES = ("healthy", "jam", "position_sensor", "spall")
CHANNELS = ("voltage", "current", "position_error", "vibration")
SPEED = "speed"  # rpm
STEPS_A_SAMPLE = 2
SETTLING = 0.5  # s

RESISTANCE, INDUCTANCE, MOTOR_CONSTANT, SUPPLY = 1.2, 0.004, 0.06, 24.0  # ohm, H, N m / A, V
INERTIA, VISCOUS_FRICTION, DRY_FRICTION = 6e-5, 6e-5, 0.015  # kg m^2, N m s, N m
ENCODER_ERRORS_A_TURN = 2
PROPORTIONAL, INTEGRAL = 1.5, 6.0  # V / rad, V / (rad s)
STROKE = 0.008  # m either way

# The path from the screw to each accelerometer: gain, resonance in Hz, and damping ratio.
SENSOR_PATHS = {"nut": (1.0, 170.0, 0.15), "housing": (2.5, 110.0, 0.1)}


@dataclass(frozen=True)
class Condition:
    """An operating condition: the motion, the load, the accelerometer's position and the screw."""

    command: Literal["sinusoidal", "trapezoidal"]
    load: float  # N at full stroke, pushing back like a control surface in the airflow
    sensor: Literal["nut", "housing"]
    lead: float = 0.004  # m of travel for a turn of the screw
    ball_passes: float = 3.7  # per turn
    strokes: float = 1.0  # per second
    impact: float = 0.0  # how hard a ball hits a spall's edge, beside the smooth push of rolling through it

    def __str__(self) -> str:
        return (
            f"{self.command} command at {self.strokes:g} Hz, {self.load:g} N load, {1000 * self.lead:g} mm screw with "
            f"{self.ball_passes:g} ball passes a turn, accelerometer on the {self.sensor}"
        )

    @property
    def orders(self) -> dict[str, float]:
        return {"screw": self.ball_passes, "encoder": ENCODER_ERRORS_A_TURN}

    @property
    def travel_a_radian(self) -> float:
        return self.lead / (2 * np.pi)


def simulate(
    condition: Condition,
    states: Sequence[str] = STATES * 6,
    *,
    seconds: float = 6,
    severity: float | Array = 1.0,
    seed: int = 0,
    with_speed: bool = False,
) -> list[Recording]:
    """Return a labelled recording of `CHANNELS` at `RATE` for each of `states`, which are names from `STATES`.

    `severity` scales the faults: one number, or one for each recording.
    `with_speed` adds the screw's speed as a last channel, and its orders.
    """
    rng = np.random.default_rng(seed)
    faults = {fault: (np.array(states) == fault) * severity * rng.uniform(0.85, 1.15, len(states)) for fault in STATES}
    time = np.arange(round((seconds + SETTLING) * RATE) * STEPS_A_SAMPLE) / (RATE * STEPS_A_SAMPLE)
    wave = np.sin(2 * np.pi * (condition.strokes * time[:, None] + rng.random(len(states))))
    if condition.command == "trapezoidal":
        wave = np.clip(np.arcsin(wave), -1, 1)
    signals = _drive(wave * STROKE / condition.travel_a_radian, condition, faults, rng)
    signals[..., 3] = _through_structure(signals[..., 3], *SENSOR_PATHS[condition.sensor])
    signals = signals[round(SETTLING * RATE) * STEPS_A_SAMPLE :: STEPS_A_SAMPLE]
    signals[..., :4] += rng.normal(size=signals[..., :4].shape) * (0.05, 0.03, 0.005, 0.02)
    channels, speed, orders = ((*CHANNELS, SPEED), SPEED, condition.orders) if with_speed else (CHANNELS, None, None)
    signals = signals[..., : len(channels)]
    return [
        Recording(
            signals[:, n], RATE, label=state, channels=channels, name=f"simulated-{n}", speed=speed, orders=orders
        )
        for n, state in enumerate(states)
    ]


def save(recordings: Sequence[Recording], folder: Path) -> None:
    """Write each recording to `folder` as `<label>/<name>.csv`, with a header and no time column."""
    for recording in recordings:
        path = folder / str(recording.label) / f"{recording.name}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, recording.samples, "%.5g", ",", header=",".join(recording.channels), comments="")


def _drive(commanded_angle: Array, condition: Condition, faults: dict[str, Array], rng: np.random.Generator) -> Array:
    """Integrate all the runs at once. Gives (steps, runs, channels): contact force for vibration, and then speed."""
    dt = 1 / (RATE * STEPS_A_SAMPLE)
    angle = commanded_angle[0].copy()
    speed, current, integral = np.zeros((3, len(angle)))
    stiffness = condition.load * condition.travel_a_radian**2 / STROKE
    signals = np.empty((*commanded_angle.shape, len(CHANNELS) + 1))
    for step, command in enumerate(commanded_angle):
        jitter, roughness = rng.normal(size=(2, len(angle)))
        # A failing encoder reads wrong twice a turn, and jitters.
        error = (
            command - angle - faults["position_sensor"] * (0.1 * np.sin(ENCODER_ERRORS_A_TURN * angle) + 0.02 * jitter)
        )
        integral += error * dt
        voltage = np.clip(PROPORTIONAL * error + INTEGRAL * integral, -SUPPLY, SUPPLY)
        current += (voltage - RESISTANCE * current - MOTOR_CONSTANT * speed) * dt / INDUCTANCE
        # Jammed balls slide where they should roll. A spall strikes each ball that passes it.
        strike = faults["spall"] * np.maximum(np.cos(condition.ball_passes * angle), 0) ** 16
        friction = DRY_FRICTION * (1 + faults["jam"] * (2.5 + 0.8 * roughness) + 2 * strike)
        torque = MOTOR_CONSTANT * current - friction * np.tanh(speed) - VISCOUS_FRICTION * speed - stiffness * angle
        speed += torque * dt / INERTIA
        angle += speed * dt
        contact = (
            np.abs(speed)
            / 80
            * (0.2 * roughness * (1 + 0.7 * faults["jam"]) + (1.5 + condition.impact * roughness) * strike)
        )
        signals[step] = np.stack(
            [voltage, current, error * condition.travel_a_radian * 1000, contact, speed * 30 / np.pi], 1
        )
    return signals


def _through_structure(force: Array, gain: float, resonance: float, damping: float) -> Array:
    """The accelerometer's response to a force, through one structural resonance."""
    ratio = np.fft.rfftfreq(len(force), 1 / (RATE * STEPS_A_SAMPLE))[:, None] / resonance
    response = gain * ratio**2 / (1 - ratio**2 + 2j * damping * ratio) * (ratio * resonance < RATE / 2)
    return np.fft.irfft(np.fft.rfft(force, axis=0) * response, len(force), axis=0)
