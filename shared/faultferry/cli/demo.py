"""`faultferry demo`: finding the data and the sites for the story."""

import signal
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from typer import Option

from faultferry.cli.demo_alarm import watch_a_fault_grow
from faultferry.cli.demo_fleet import add_simulated_fleet, reading_of
from faultferry.cli.local_sites import LocalSite, local_site
from faultferry.cli.story import DemoData, tell_story
from faultferry.errors import OptionError
from faultferry.options import TrainOptions
from faultferry.recordings import simulator
from faultferry.recordings.finding import ARCHIVE, find_files, unpacked
from faultferry.recordings.options import ReadOptions
from faultferry.service.connection import ADDRESS_FILE, TOKEN_FILE, Connection, SiteKind
from faultferry.service.source_client import SourceClient
from faultferry.service.target_client import TargetClient

LAB = simulator.Condition(command="sinusoidal", load=300, sensor="nut")
FIELD = simulator.Condition(command="trapezoidal", load=500, sensor="housing")
# The story's target is another machine: it has another screw, and runs it at another speed.
OWNERS = replace(LAB, impact=8)
OPERATORS = replace(FIELD, lead=0.005, ball_passes=4.6, strokes=0.9, impact=8)


def demo(
    reading: ReadOptions,
    options: TrainOptions,
    source: Annotated[Path | None, Option(help="Your labelled recordings, as <label>/<files>.")] = None,
    target: Annotated[Path | None, Option(help="Your target recordings. Labels are used only to score.")] = None,
    keep_running: Annotated[bool, Option("--keep-running", help="Leave the sites and their consoles up.")] = False,
    source_site: Annotated[
        tuple[str, Path] | None, Option(metavar="URL TOKEN_FILE", help="Use a running site.")
    ] = None,
    target_site: Annotated[
        tuple[str, Path] | None, Option(metavar="URL TOKEN_FILE", help="Use a running site.")
    ] = None,
    override: Annotated[
        str | None, Option(metavar="REASON", help="On a running site, publish although the audit is not passed.")
    ] = None,
) -> None:
    """Start both sites, and run the whole story between them. The data is simulated unless you give your own."""
    if (source is None) != (target is None):
        raise OptionError("Give both --source and --target, or neither for simulated data.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwinding stops the sites and deletes their homes
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="faultferry-demo-")))
        given: dict[SiteKind, tuple[str, Path] | None] = {"source": source_site, "target": target_site}
        started = [stack.enter_context(local_site(kind, folder / kind)) for kind in given if not given[kind]]
        source, target = (_as_folder(path, stack) for path in (source, target))
        data = _own_data(source, target, reading) if source and target else _simulated_data(folder, options.seed)
        for site in started:
            site.wait_until_listening()
        owner = stack.enter_context(SourceClient.connect(_connection(source_site, folder / "source")))
        operator = stack.enter_context(TargetClient.connect(_connection(target_site, folder / "target")))
        reason = override or ("a demo on one machine" if len(started) == 2 else None)
        name = tell_story(owner, operator, data, options, reason)
        if not source:
            watch_a_fault_grow(operator, name, OPERATORS, folder / "life", options.seed)
        if keep_running and not (source or target_site):
            add_simulated_fleet(operator, name, OPERATORS, folder / "fleet", options.seed)
        if keep_running and started:
            _say_where(started)
            started[0].process.wait()


def _say_where(sites: list[LocalSite]) -> None:
    for site in sites:
        address = (site.home / ADDRESS_FILE).read_text()
        print(f"\nThe {'owner' if site.kind == 'source' else 'operator'}'s console: {address}/console/")
        print(f"  To sign in, paste the token from:  cat {site.home / TOKEN_FILE}")
        print(f"  REST is at {address}/docs, and commands take --home {site.home}")
    print("\nThe sites stay up until Ctrl-C, which also deletes their homes.", flush=True)


def _connection(running: tuple[str, Path] | None, home: Path) -> Connection:
    url, token_file = running or ((home / ADDRESS_FILE).read_text(), home / TOKEN_FILE)
    try:
        return Connection(url=url, token_file=token_file, certificate=None)
    except ValidationError:
        raise OptionError(f"{url} is not a site's address. Give it as https://HOST:PORT.") from None


def _as_folder(path: Path | None, stack: ExitStack) -> Path | None:
    """The labels in an archive are needed here, to score by."""
    return stack.enter_context(unpacked(path, str(path))) if path and path.suffix.lower() == ARCHIVE else path


def _own_data(source: Path, target: Path, reading: ReadOptions) -> DemoData:
    description = f"Data: {source} at the source site, {target} at the target site."
    target_files = find_files(target)
    return DemoData(description, "the same recordings", find_files(source), target_files, target_files, reading)


def _simulated_data(folder: Path, seed: int) -> DemoData:
    description = (
        "Data: a SIMULATED actuator, which says nothing about accuracy on real machines.\n"
        f"  source: {OWNERS}\n  target: {OPERATORS}"
    )
    parts = []
    for number, (part, condition) in enumerate({"lab": OWNERS, "field": OPERATORS, "later": OPERATORS}.items()):
        states = simulator.STATES * (32 if part == "lab" else 6)  # a model from far fewer does not pass its audit
        simulator.save(simulator.simulate(condition, states, seed=3 * seed + number, with_speed=True), folder / part)
        parts.append(find_files(folder / part, part))
    lab, field, later = parts
    return DemoData(description, "new simulated recordings", lab, field, later, *map(reading_of, (OPERATORS, OWNERS)))
