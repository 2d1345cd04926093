"""Simulated bearings: noise, and impacts that ring at a resonance. They test behaviour, not accuracy."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy.signal import lfilter

import faultferry as ff

BEARING = "9,7.94,39.04"
ITS_ORDERS = pytest.approx({"outer": 3.585, "inner": 5.415, "ball": 4.714}, abs=1e-3)
STATES = ("healthy", "inner race", "outer race")


@dataclass(frozen=True)
class Rig:
    rate: float = 12_000
    rpm: float = 1800
    resonance: float = 3000
    gain: float = 1
    orders: dict = field(default_factory=lambda: {"BPFO": 3.585, "BPFI": 5.415, "BSF": 4.714})

    def run(self, state, seed=0, *, seconds=1, impact=6, wander=0, told=True):
        """`wander` makes the speed swing by that share, and gives it as a channel."""
        rng, time = np.random.default_rng(seed), np.arange(round(seconds * self.rate)) / self.rate
        rpm = self.rpm * (1 + wander * np.sin(2 * np.pi * (1.3 * time + rng.random())))
        part = {"outer race": "BPFO", "inner race": "BPFI", "ball": "BSF"}.get(state)
        order = next((order for name, order in self.orders.items() if name.upper() == part), 0)
        passes = np.cumsum(rpm) / 60 / self.rate * order * (1 if wander else 0.98)  # it slips
        force = impact * np.diff(np.floor(passes), prepend=0) + 0.3 * rng.normal(size=len(time))
        angle = 2 * np.pi * self.resonance / self.rate
        samples = self.gain * (lfilter([1], [1, -1.8 * np.cos(angle), 0.81], force) + 0.3 * rng.normal(size=len(time)))
        known = {"speed": "tacho" if wander else self.rpm, "orders": self.orders} if told else {}
        columns = {"acceleration": samples} | ({"tacho": rpm} if wander else {})
        samples, name = np.stack([*columns.values()], 1), f"{state} {seed}"
        return ff.Recording(samples, self.rate, channels=list(columns), label=state, name=name, **known)

    def runs(self, states=STATES * 4, seed=0, **options):
        return [self.run(state, 100 * seed + number, **options) for number, state in enumerate(states)]


OWNERS = Rig()
OTHER = Rig(25_600, 1100, 1700, 8, {"bpfo": 4.31, "bpfi": 6.69, "bsf": 5.2})
SLOWER = Rig(5_000, 1500, 1100, 0.02, {"BPFO": 3.05, "BPFI": 4.95})
