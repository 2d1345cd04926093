"""What a benchmark measures, and its summary. Needs no torch."""

from collections.abc import Sequence
from statistics import mean, stdev
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from faultferry.evaluation.options import Comparison, Mix
from faultferry.models.results import Result
from faultferry.options import MethodName

Rounded = Annotated[float, AfterValidator(lambda value: round(value, 4))]


class Variant(Result):
    """A method with its settings: one row of a table."""

    name: str
    method: MethodName
    settings: dict[str, Any]


class Trial(Result):
    variant: Variant
    mix: Mix
    source: str
    target: str
    seed: int

    @property
    def task(self) -> str:
        return f"{self.source} → {self.target}"


class Score(Result):
    confusion: list[list[int]] = Field(description="Windows by true class (rows) and diagnosed class (columns).")
    accuracy: float
    macro_f1: float

    @classmethod
    def of(cls, truth: Sequence[str], diagnosed: Sequence[str], classes: Sequence[str]) -> "Score":
        confusion = np.zeros((len(classes), len(classes)), int)
        np.add.at(confusion, (list(map(classes.index, truth)), list(map(classes.index, diagnosed))), 1)
        f1 = 2 * confusion.diagonal() / (confusion.sum(0) + confusion.sum(1))
        return cls(confusion=confusion.tolist(), accuracy=confusion.trace() / len(truth), macro_f1=f1.mean())


class FeatureMap(Result):
    """Windows' features in two dimensions. The first `sources` are the source's."""

    points: list[tuple[float, float]]
    labels: list[str]
    sources: int


class Measurement(Result):
    trial: Trial
    before: Score = Field(description="Of the method's own source model.")
    after: Score
    source_accuracy: float | None = Field(description="Of the source model, on held-out source data.")
    outcome: str
    trusted: bool
    non_private: bool
    adapting_windows: int
    train_seconds: float
    adapt_seconds: float
    maps: tuple[FeatureMap, FeatureMap] = Field(description="Before and after.")

    @property
    def gain(self) -> float:
        return self.after.accuracy - self.before.accuracy


class Row(Result):
    """Means over one variant's tasks and seeds on one mix. Spreads are standard deviations over the same runs."""

    method: str
    mix: Mix
    non_private: bool
    runs: int
    unadapted: Rounded
    accuracy: Rounded
    accuracy_spread: Rounded | None
    gain: Rounded
    macro_f1: Rounded
    macro_f1_spread: Rounded | None
    train_seconds: Rounded
    adapt_seconds: Rounded

    @classmethod
    def of(cls, runs: Sequence[Measurement]) -> "Row":
        accuracies, f1s = [run.after.accuracy for run in runs], [run.after.macro_f1 for run in runs]
        return cls(
            method=runs[0].trial.variant.name,
            mix=runs[0].trial.mix,
            non_private=runs[0].non_private,
            runs=len(runs),
            unadapted=mean(run.before.accuracy for run in runs),
            accuracy=mean(accuracies),
            accuracy_spread=stdev(accuracies) if len(runs) > 1 else None,
            gain=mean(run.gain for run in runs),
            macro_f1=mean(f1s),
            macro_f1_spread=stdev(f1s) if len(runs) > 1 else None,
            train_seconds=mean(run.train_seconds for run in runs),
            adapt_seconds=mean(run.adapt_seconds for run in runs),
        )


class Benchmark(Result):
    comparison: Comparison
    classes: tuple[str, ...]
    measurements: list[Measurement]

    def groups(self) -> list[list[Measurement]]:
        """The runs of each variant on each mix."""
        groups: dict[tuple[Mix, str], list[Measurement]] = {}
        for run in self.measurements:
            groups.setdefault((run.trial.mix, run.trial.variant.name), []).append(run)
        return list(groups.values())

    def summary(self) -> list[Row]:
        return list(map(Row.of, self.groups()))
