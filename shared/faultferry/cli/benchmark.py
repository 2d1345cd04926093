"""The `benchmark` command."""

from pathlib import Path
from typing import Annotated, get_args

from typer import Argument, Option, echo

from faultferry.cli.output import progress_bar
from faultferry.evaluation.options import SPLITS, Comparison, Machine, Mix, Protocol
from faultferry.evaluation.results import Row
from faultferry.options import MethodName, Tuning
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import read_domains

Repeated = list[str] | None


def benchmark(
    reading: ReadOptions,
    protocol: Protocol,
    tuning: Tuning,
    machine: Machine,
    data: Annotated[Path, Argument(help="A folder laid out as <domain>/<label>/<files>, or a manifest.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the results.")],
    method: Annotated[Repeated, Option(help=f"{', '.join(get_args(MethodName))}. [default: guarded]")] = None,
    mix: Annotated[Repeated, Option(help=f"{', '.join(get_args(Mix))}. [default: balanced]")] = None,
    seed: Annotated[list[int] | None, Option(help="Each task runs once for each seed. [default: 0]")] = None,
    task: Annotated[Repeated, Option(help="SOURCE:TARGET. By default, every ordered pair of domains.")] = None,
    sweep: Annotated[Repeated, Option(help="OPTION=A,B adds a row for each value, as in label_weight=0,1.")] = None,
) -> list[Row]:
    """Compare methods on transfers between labelled domains.

    --method, --mix, --seed, --task and --sweep can be repeated. Run it again to resume, or to add to the results.
    """
    lists = {"methods": method, "mixes": mix, "seeds": seed, "tasks": task, "sweeps": sweep}
    comparison = Comparison.parse(protocol=protocol, tuning=tuning, **{key: got for key, got in lists.items() if got})
    domains = read_domains(data, reading)

    # These take seconds to import, which the other commands must not pay.
    from faultferry.evaluation.benchmark import run_benchmark
    from faultferry.evaluation.report import write_results

    with progress_bar("Comparing") as progress:
        results = run_benchmark(domains, comparison, output / "work", machine, progress)
    write_results(results, output)
    echo(f"Split: {protocol.split}. {SPLITS[protocol.split]}\nThe report is {output / 'report.html'}.", err=True)
    return results.summary()
