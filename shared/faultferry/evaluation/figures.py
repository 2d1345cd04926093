"""Figures as SVG text, for a report or a web page. They take plain values, and need no torch."""

import io
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from faultferry.evaluation.results import FeatureMap

Arguments = ParamSpec("Arguments")
_LOCK = threading.Lock()  # matplotlib's settings are global


def _as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    @wraps(draw)
    def drawn(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        # Users' names are not formulas, and the browser has the fonts for them.
        with _LOCK, matplotlib.rc_context({"text.parse_math": False, "svg.fonttype": "none", "font.size": 9}):
            svg = io.StringIO()
            draw(*arguments, **options).savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})
            return svg.getvalue()

    return drawn


@_as_svg
def accuracy_chart(before: Mapping[str, float], after: Mapping[str, Sequence[float]]) -> Figure:
    """By method: a bar for the mean after adapting, a dot for each run, and a stroke for the mean before."""
    figure = Figure((7, 0.7 + 0.27 * len(after)))
    axes, rows = figure.subplots(), range(len(after))
    axes.barh(rows, [100 * np.mean(runs) for runs in after.values()], color="#9ecae1", label="mean")
    dots = np.array([(100 * accuracy, row) for row, runs in enumerate(after.values()) for accuracy in runs])
    axes.scatter(dots[:, 0], dots[:, 1], s=10, color="#08519c", label="one run", clip_on=False, zorder=3)
    axes.scatter([100 * before[name] for name in after], rows, s=200, marker="|", color="#d94801", label="not adapted")
    axes.set_yticks(rows, list(after))
    axes.set(xlim=(0, 100), ylim=(len(after) - 0.5, -0.5), xlabel="accuracy, %")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return figure


@_as_svg
def confusion_matrices(classes: Sequence[str], counts: Mapping[str, ArrayLike]) -> Figure:
    """A panel for each title, with each true class's windows shared out in percent."""
    side = 1.6 + 0.2 * len(classes)
    figure = Figure((side * len(counts), side))
    panels = figure.subplots(1, len(counts), sharey=True, squeeze=False)[0]
    for axes, (title, count) in zip(panels, counts.items(), strict=True):
        shares = 100 * np.asarray(count) / np.sum(count, 1, keepdims=True).clip(1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
        for row, column in np.argwhere(shares >= 0.5):
            share = shares[row, column]
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color="white" if share > 55 else "black")
        axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(classes)), classes)
        axes.set(title=title, xlabel="diagnosed")
    panels[0].set_ylabel("true")
    return figure


@_as_svg
def feature_maps(classes: Sequence[str], maps: Mapping[str, FeatureMap]) -> Figure:
    """A panel for each title, with a colour for each class and a shape for each domain."""
    figure = Figure((3 * len(maps), 2.9))
    palette = (
        matplotlib.colormaps["tab10"] if len(classes) <= 10 else matplotlib.colormaps["turbo"].resampled(len(classes))
    )
    colours = {label: palette(number) for number, label in enumerate(classes)}
    for axes, (title, found) in zip(figure.subplots(1, len(maps), squeeze=False)[0], maps.items(), strict=True):
        points, shades, count = np.array(found.points), [colours[label] for label in found.labels], found.sources
        axes.scatter(*points[:count].T, s=26, facecolors="none", edgecolors=shades[:count], linewidths=0.7)
        axes.scatter(*points[count:].T, s=14, c=shades[count:], marker="x", linewidths=0.9)
        axes.set(title=title, xticks=[], yticks=[])
    keys = [("o", "grey", "none"), ("x", "grey", "none"), *(("s", colour, colour) for colour in colours.values())]
    handles = [axes.plot([], [], marker, color=colour, markerfacecolor=fill)[0] for marker, colour, fill in keys]
    axes.legend(handles, ["source", "target", *classes], loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure
