"""Speeds, orders and bearings as people type them. A `ValueError` here becomes an option's message."""

import json
import math
import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import BeforeValidator

from faultferry.recordings.names import LONGEST_NAME, key, tidy
from faultferry.recordings.rotation import MAX_PARTS, SPEED_UNITS, Speed, is_positive

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:[eE][-+]?\d+)?"
_SPEED = re.compile(rf"({_NUMBER}) ?({'|'.join(SPEED_UNITS)})?", re.I)
_ORDER = re.compile(rf"([^=,;]+)= ?({_NUMBER})(?:[ ,;]+|$)")


def parse_speed(given: object) -> Speed:
    """From `1500`, `25 Hz` or a channel's name."""
    if isinstance(given, str) and _is_name(text := tidy(given)):
        if re.match(r"[1-9]\d{0,2}[, ']\d{3}(?!\d)", text):
            raise ValueError("write it with no thousands separator, and with a point for decimals")
        if not (match := _SPEED.fullmatch(text)):
            return text
        given = _number(match[1]) * SPEED_UNITS[(match[2] or "rpm").casefold()]
    if not is_positive(given):
        raise ValueError("give a positive number of rpm, or the name of the channel that measures it")
    return float(given)  # type: ignore[arg-type]


def parse_orders(given: object) -> dict[str, float]:
    """From a mapping, from `outer=3.585, inner=5.415` or the same as JSON, or from a list of such texts."""
    if isinstance(given, Mapping):
        pairs = [(tidy(str(part)), order) for part, order in given.items()]
    else:
        texts = given if isinstance(given, list) else [] if given is None else [given]
        pairs = [pair for text in texts for pair in _pairs_in(tidy(str(text)))]
    if not all(is_positive(order) for _, order in pairs):
        raise ValueError("give each part's impacts for one turn of the shaft as a positive number, as in outer=3.585")
    if not all(_is_name(part) and not set(part) & set("=,;{") for part, _ in pairs):
        raise ValueError(f"give each part a name of up to {LONGEST_NAME} characters, with none of = , ; {{")
    if len(pairs) > MAX_PARTS or len({key(part) for part, _ in pairs}) < len(pairs):
        raise ValueError(f"give up to {MAX_PARTS} parts, each named once")
    return {part: float(order) for part, order in pairs}


def orders_as_text(orders: Mapping[str, float]) -> str:
    return ", ".join(f"{part}={str(order).removesuffix('.0')}" for part, order in orders.items())


def speed_in_words(speed: Speed | None) -> str | None:
    if speed is None:
        return None
    return f"the channel {speed}" if isinstance(speed, str) else f"{speed:g} rpm"


def bearing_orders(bearing: str) -> dict[str, float]:
    """From `BALLS,BALL,PITCH[,ANGLE]`. A ball strikes both races, so its order is twice its spin."""
    text = tidy(bearing)
    cells = re.split(r"[,;]? | ?; ?", text) if ";" in text or text.count(" ") > 1 else text.split(",")
    if len(cells) not in (3, 4) or not all(re.fullmatch(_NUMBER, cell.strip()) for cell in cells):
        raise ValueError("give BALLS,BALL,PITCH[,ANGLE]: a count, two diameters and degrees, as in 9,7.94,39.04")
    balls, ball, pitch, angle, *_ = *map(_number, cells), 0
    if not (balls.is_integer() and 2 <= balls <= 1000 and 0 < ball < pitch < math.inf and 0 <= angle <= 90):
        raise ValueError(
            "give a whole number of balls, a ball's diameter, the larger pitch diameter in the same unit, "
            "and any contact angle from 0 to 90 degrees"
        )
    ratio = ball / pitch * math.cos(math.radians(angle))
    orders = {"outer": balls / 2 * (1 - ratio), "inner": balls / 2 * (1 + ratio), "ball": pitch / ball * (1 - ratio**2)}
    return parse_orders({part: round(order, 4) for part, order in orders.items()})


def _parse_bearing(given: object) -> str:
    text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    bearing_orders(text)
    return text


def _pairs_in(text: str) -> list[tuple[str, object]]:
    if re.fullmatch(r"{[^\[{]*}", text):
        return [(tidy(part), order) for part, order in json.loads(text, parse_int=float).items()]
    pairs: list[tuple[str, object]] = []
    position = 0
    while position < len(text) and len(pairs) <= MAX_PARTS:
        if not (match := _ORDER.match(text, position)):
            raise ValueError("give each as PART=NUMBER, as in outer=3.585")
        pairs.append((match[1].strip(), _number(match[2])))
        position = match.end()
    return pairs


def _is_name(text: str) -> bool:
    return bool(key(text)) and len(text) <= LONGEST_NAME and text.isprintable()


def _number(text: str) -> float:
    return float(text.replace(",", "."))


WrittenSpeed = Annotated[Speed, BeforeValidator(parse_speed)]
WrittenOrders = Annotated[dict[str, float], BeforeValidator(parse_orders)]
WrittenBearing = Annotated[str, BeforeValidator(_parse_bearing)]
