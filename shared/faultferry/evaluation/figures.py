"""Figures as SVG text, for a report or a web page. They take plain values, and need no torch."""

import base64
import io
import itertools
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from faultferry.evaluation.results import FeatureMap

Arguments = ParamSpec("Arguments")
_LOCK = threading.Lock()  # matplotlib's settings are global
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' names are not formulas
    "svg.fonttype": "none",  # and the browser has the fonts for them
    "font.size": 9,
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.edgecolor": "#8793a0",
    "xtick.color": "#55616e",
    "ytick.color": "#55616e",
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
COLOURS = ("#0072b2", "#d55e00", "#6a3d9a", "#cc79a7", "#e69f00", "#56b4e9", "#555555")  # no green, which means healthy
SHAPES = "os^DvP*X<>"


def as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    @wraps(draw)
    def drawn(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        with _LOCK, matplotlib.rc_context(_STYLE):
            svg = io.StringIO()
            draw(*arguments, **options).savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})
            return _NOT_XML.sub("?", svg.getvalue())

    return drawn


def as_data_url(svg: str) -> str:
    """For a page that must need no file beside it."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def styles_of(classes: Sequence[str]) -> dict[str, tuple[str, str]]:
    """A colour and a shape for each class, so that neither has to tell them apart alone."""
    return dict(zip(classes, zip(itertools.cycle(COLOURS), itertools.cycle(SHAPES), strict=False), strict=False))


@as_svg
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


@as_svg
def confusion_matrices(classes: Sequence[str], counts: Mapping[str, ArrayLike]) -> Figure:
    """A panel for each title, with each true class's row in percent."""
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


@as_svg
def class_spectra(hertz: Sequence[float], decibels: Mapping[str, Mapping[str, ArrayLike]], width: float) -> Figure:
    """A panel for each channel, with a line for each class."""
    figure = Figure((width, 0.4 + 1.7 * len(decibels)), layout="constrained")
    panels = figure.subplots(len(decibels), sharex=True, squeeze=False)[:, 0]
    for axes, (channel, of_classes) in zip(panels, decibels.items(), strict=True):
        for label, (colour, shape) in styles_of([*of_classes]).items():
            axes.plot(hertz, of_classes[label], color=colour, linewidth=0.9, marker=shape, markersize=4, markevery=0.15)
        axes.set_title(channel, loc="left", fontsize=9)
        axes.set(ylabel="dB", xmargin=0)
    axes.set_xlabel("Hz")
    figure.legend(
        axes.lines, of_classes, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=int(width / 1.8), frameon=False
    )
    return figure


@as_svg
def feature_maps(classes: Sequence[str], maps: Mapping[str, FeatureMap]) -> Figure:
    """A panel for each title. The source's windows are hollow, and the target's are filled."""
    figure, styles = Figure((1 + 3 * len(maps), 2.8)), styles_of(classes)
    for axes, (title, found) in zip(figure.subplots(1, len(maps), squeeze=False)[0], maps.items(), strict=True):
        points, labels, count = np.array(found.points), np.array(found.labels), found.sources
        for label, (colour, shape) in styles.items():
            source, target = points[:count][labels[:count] == label], points[count:][labels[count:] == label]
            axes.plot(*source.T, shape, color=colour, markersize=6, markerfacecolor="none", markeredgewidth=0.6)
            axes.plot(*target.T, shape, color=colour, markersize=3.5)
        axes.set(title=title, xticks=[], yticks=[])
    keys = [(label, shape, colour, colour) for label, (colour, shape) in styles.items()]
    if any(found.sources for found in maps.values()):
        keys += [("source", "o", "grey", "none"), ("target", "o", "grey", "grey")]
    handles = [axes.plot([], [], shape, color=colour, markerfacecolor=fill)[0] for _, shape, colour, fill in keys]
    titles = [key[0] for key in keys]
    figure.legend(handles, titles, loc="upper center", bbox_to_anchor=(0.5, 0.1), ncols=2 * len(maps), frameon=False)
    return figure
