"""The units of machine monitoring. A general library will not do, since here g is no gram and C no coulomb."""

import math
import re
from typing import NamedTuple

from faultferry.recordings.names import tidy


class Unit(NamedTuple):
    quantity: str
    scale: float
    offset: float = 0


# Spellings are in lower case, so each has the one meaning that it has on a machine: mV, but MPa.
_SCALES: dict[str, dict[str, float]] = {
    "time": {
        "s sec secs second seconds": 1,
        "ms msec millis milliseconds": 1e-3,
        "us μs micros microseconds": 1e-6,
        "ns": 1e-9,
        "min minutes": 60,
        "h hours": 3600,
    },
    "length": {"m": 1, "cm": 1e-2, "mm": 1e-3, "um μm": 1e-6, "in inch": 0.0254, "mil mils": 2.54e-5},
    "speed": {"m/s": 1, "mm/s": 1e-3, "um/s μm/s": 1e-6, "in/s ips": 0.0254},
    "acceleration": {"m/s2 m/s/s": 1, "mm/s2": 1e-3, "in/s2": 0.0254, "g gn": 9.80665, "mg": 9.80665e-3},
    "angle": {"rad": 1, "deg degrees °": math.pi / 180},
    "frequency": {"hz 1/s": 1, "khz": 1e3, "rpm 1/min": 1 / 60, "rad/s": 1 / math.tau, "deg/s °/s": 1 / 360},
    "voltage": {"v volt volts": 1, "mv": 1e-3, "uv μv": 1e-6, "kv": 1e3},
    "current": {"a amp amps ampere amperes": 1, "ma": 1e-3, "ua μa": 1e-6, "ka": 1e3},
    "power": {"w watts": 1, "kw": 1e3},
    "force": {"n newton newtons": 1, "kn": 1e3, "lbf": 4.4482216},
    "torque": {"nm n.m n·m n-m": 1, "knm": 1e3},
    "pressure": {"pa": 1, "hpa mbar": 100, "kpa": 1e3, "mpa": 1e6, "bar": 1e5, "psi": 6894.7573},
    "volume": {"l": 1, "ml": 1e-3},
    "flow": {"l/min lpm": 1, "l/s": 60, "m3/h": 1000 / 60},
    "share": {"% percent": 1},
}
_UNITS = {
    spelling: Unit(quantity, scale)
    for quantity, scales in _SCALES.items()
    for spellings, scale in scales.items()
    for spelling in spellings.split()
}
_UNITS |= dict.fromkeys(["°c", "c", "degc", "celsius"], Unit("temperature", 1, 273.15))
_UNITS |= dict.fromkeys(["°f", "f", "degf", "fahrenheit"], Unit("temperature", 5 / 9, 459.67 * 5 / 9))
_UNITS |= dict.fromkeys(["k", "kelvin"], Unit("temperature", 1))

_TITLE = re.compile(r"(.+?)[ _]?(?:\((?P<round>[^()]+)\)|\[(?P<square>[^\[\]]+)\]|(?: /| in|,) (?P<after>\S+))")


def _spelling(unit: str) -> str:
    return re.sub(r"[ ^*]", "", tidy(unit).casefold())


def known(unit: str | None) -> Unit | None:
    return _UNITS.get(_spelling(unit or ""))


def seconds_in(unit: str | None) -> float | None:
    found = known(unit)
    return found.scale if found and found.quantity == "time" else None


def stated(cell: str) -> str | None:
    """The unit in a file's unit field, or None for a placeholder such as `-`."""
    unit = tidy(cell).strip("()[] ")
    return None if unit.casefold() in ("", "-", "none", "n/a") else unit


def split_title(title: str) -> tuple[str, str | None]:
    """The name and unit in `current (A)`, `current [A]` or `current / A`. In `accel (X)`, all of it is the name."""
    if match := _TITLE.fullmatch(title := tidy(title)):
        unit = match["round"] or match["square"] or match["after"]
        if known(unit) or "/" in unit or (match["square"] and len(unit) > 1 and not unit.isdigit()):
            return match[1], unit
    return title, None


def conversion(given: str, wanted: str) -> tuple[float, float] | None:
    """The factor and then the offset that turn one unit into the other, if there are any."""
    if _spelling(given) == _spelling(wanted):
        return 1, 0
    old, new = known(given), known(wanted)
    if old and new and old.quantity == new.quantity:
        return old.scale / new.scale, (old.offset - new.offset) / new.scale
    return None
