"""A benchmark's files: CSV, JSON, and one HTML page that needs nothing beside it."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import jinja2
import numpy as np
import pydantic_core

from faultferry.evaluation import figures
from faultferry.evaluation.options import SPLITS, Split
from faultferry.evaluation.results import Benchmark, Measurement, Row
from faultferry.files import write_atomically, write_csv


def write_results(benchmark: Benchmark, folder: Path) -> None:
    split, summary = benchmark.comparison.protocol.split, benchmark.summary()
    for name, rows in (
        ("results.csv", [_run_row(run, split) for run in benchmark.measurements]),
        ("summary.csv", [{"split": split, **dict(row)} for row in summary]),
    ):
        write_csv(folder / name, [rows[0], *(map(_rounded, row.values()) for row in rows)])
    content = benchmark.model_dump(exclude={"measurements": {"__all__": {"maps"}}}) | {"summary": summary}
    write_atomically(folder / "results.json", pydantic_core.to_json(content, indent=1))
    write_atomically(folder / "report.html", _page(benchmark).encode())


def _run_row(run: Measurement, split: Split) -> dict[str, object]:
    return {
        "split": split,
        "method": run.trial.variant.name,
        **run.trial.model_dump(exclude={"variant"}),
        "unadapted": run.before.accuracy,
        "accuracy": run.after.accuracy,
        "gain": run.gain,
        "unadapted_macro_f1": run.before.macro_f1,
        "macro_f1": run.after.macro_f1,
        **run.model_dump(exclude={"trial", "before", "after", "maps"}),
    }


def _rounded(value: object) -> object:
    return round(value, 4) if isinstance(value, float) else value


def _page(benchmark: Benchmark) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters["image"] = figures.as_data_url
    groups = benchmark.groups()
    mixes = {mix: [runs for runs in groups if runs[0].trial.mix == mix] for mix in benchmark.comparison.mixes}
    return pages.get_template("report.html").render(
        comparison=benchmark.comparison,
        split=SPLITS[benchmark.comparison.protocol.split],
        tasks=list(dict.fromkeys(run.trial.task for run in benchmark.measurements)),
        mixes={mix: [_method(runs, benchmark.classes) for runs in of_mix] for mix, of_mix in mixes.items()},
        charts={mix: _chart(of_mix) for mix, of_mix in mixes.items()},
    )


def _chart(groups: Sequence[Sequence[Measurement]]) -> str:
    return figures.accuracy_chart(
        {row.method: row.unadapted for row in map(Row.of, groups)},
        {runs[0].trial.variant.name: [run.after.accuracy for run in runs] for runs in groups},
    )


def _method(runs: Sequence[Measurement], classes: Sequence[str]) -> dict[str, object]:
    tasks = dict.fromkeys(run.trial.task for run in runs)
    scores = {"before": [run.before for run in runs], "after": [run.after for run in runs]}
    confusions = {title: np.sum([score.confusion for score in found], 0) for title, found in scores.items()}
    return {
        "row": Row.of(runs),
        "by_task": [Row.of([run for run in runs if run.trial.task == task]) for task in tasks],
        "windows": round(mean(run.adapting_windows for run in runs)),
        "confusions": figures.confusion_matrices(classes, confusions),
        "maps": figures.feature_maps(classes, dict(zip(scores, runs[0].maps, strict=True))),
    }
