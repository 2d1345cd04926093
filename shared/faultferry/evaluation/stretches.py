"""A timeline, with the neighbouring windows that agree joined."""

import itertools
from typing import NamedTuple

from faultferry.models.results import Diagnosis


class Stretch(NamedTuple):
    start: float
    end: float
    label: str
    unfamiliar: bool
    stopped: bool


def stretches_of(diagnosis: Diagnosis) -> list[Stretch]:
    states = itertools.groupby(diagnosis.timeline, lambda each: each.stopped or (each.label, each.unfamiliar))
    runs = [list(run) for _, run in states]
    ends = [*(run[0].start for run in runs[1:]), runs[-1][-1].end]  # since windows may overlap
    return [
        Stretch(run[0].start, end, run[0].label, run[0].unfamiliar, run[0].stopped)
        for run, end in zip(runs, ends, strict=True)
    ]
