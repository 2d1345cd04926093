"""Time every feature through each interface that offers it, on a small input and on one a hundred times larger.

python benchmarks/interfaces.py [--assets 1000] [--history 200]

The recordings are simulated CSV files. Each ratio is to the first interface in its row, in the same run.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
from serving import fill

import faultferry as ff
from faultferry.cli.local_sites import local_site
from faultferry.recordings import simulator
from faultferry.service.connection import Connection
from faultferry.service.target_client import TargetClient
from faultferry.site.store.site import Site
from faultferry_target.definition import SITE

INTERFACES = ("library", "faultferry", "site command", "REST", "console")
SIZES = {"small": 3, "large": 300}  # recordings of each class
CONDITIONS = {
    "lab": simulator.Condition(command="trapezoidal", load=200, sensor="housing"),
    "field": simulator.Condition(command="sinusoidal", load=350, sensor="housing"),
}
RATE = simulator.RATE
AT_RATE = ("--rate", RATE)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(package, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", package, *map(str, arguments)], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert not done.returncode, done.stderr


class Running:
    """A site, and the three ways to call it."""

    def __init__(self, stack, kind, home):
        start = time.perf_counter()
        stack.enter_context(local_site(kind, home)).wait_until_listening()
        self.kind, self.home, token = kind, home, (home / "admin.token").read_text().strip()
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=(home / "address").read_text(), headers=headers, timeout=600)
        while self.http.get("/readyz").is_error:
            time.sleep(0.02)
        self.ready_after = time.perf_counter() - start
        self.http.post("/console/sign-in", data={"token": token})
        self._csrf = re.search(r'name="csrf" value="(\w+)"', self.page("jobs").text)[1]

    def command(self, *arguments):
        command(f"faultferry_{self.kind}", *arguments, "--home", self.home)

    def get(self, path):
        return self.http.get(f"/v1/{path}").raise_for_status()

    def post(self, path, files=None, **body):
        how = {"files": files, "data": body} if files else {"json": body}
        return self.http.post(f"/v1/{path}", **how).raise_for_status().json()

    def page(self, path):
        return self.http.get(f"/console/{path}").raise_for_status()

    def form(self, path, files=None, **fields):
        """With the page that it leads to."""
        data = fields | {"csrf": self._csrf}
        return self.http.post(f"/console/{path}", data=data, files=files, follow_redirects=True).raise_for_status()

    def wait(self, started):
        key = started["id"] if isinstance(started, dict) else started.url.path.rpartition("/")[2]
        while (job := self.get(f"jobs/{key}").json())["state"] in ("queued", "running"):
            time.sleep(0.02)
        assert job["state"] == "succeeded", job


def parts(folder):
    return [("files", (str(path.relative_to(folder.parent)), path.read_bytes())) for path in folder.glob("*/*")]


def features(source, target, folder, size):
    """Each feature's name and its call through each interface, in an order in which they can run."""
    lab, field, file = folder / "lab", folder / "field", folder / "model.safetensors"
    labelled, unlabelled = parts(lab), parts(field)
    labels = [name.split("/")[1] for _, (name, _) in labelled]
    a, b, c = names = [f"{size}-{interface}" for interface in ("command", "rest", "console")]
    for name in names:
        source.post("datasets", name=name)

    def read(path):
        return [recording.with_label(None) for recording in ff.read(path, rate=RATE)]

    yield (
        "read, or upload",
        (
            lambda: ff.read(lab, rate=RATE),
            lambda: command("faultferry", "inspect", lab, *AT_RATE),
            lambda: source.command("upload", a, lab, *AT_RATE),
            lambda: source.post(f"datasets/{b}/recordings", labelled, rate=RATE, label=labels),
            lambda: source.form(f"datasets/{c}/recordings", labelled, rate=RATE),
        ),
    )
    for title, options in {"train with epsilon": {"epsilon": 8}, "train": {}}.items():
        flags = [f"--{key}={value}" for key, value in options.items()]
        yield (
            title,
            (
                lambda options=options: ff.train(ff.read(lab, rate=RATE), **options).save(file),
                lambda flags=flags: command("faultferry", "train", lab, "-o", file, *AT_RATE, *flags),
                lambda flags=flags: source.command("train", a, *flags),
                lambda options=options: source.wait(source.post("jobs", dataset=b, **options)),
                lambda options=options: source.wait(source.form(f"datasets/{c}/train", **options)),
            ),
        )
    yield (
        "disclose and publish",
        (
            None,
            None,
            lambda: source.command("publish", a, 2, "--override", "simulated"),
            lambda: (
                source.get(f"models/{b}/versions/2/disclosure"),
                source.post(f"models/{b}/versions/2/publish", override="simulated"),
            ),
            lambda: source.form(f"models/{c}/versions/2/publish", override="simulated"),
        ),
    )
    target.post("sources", name=size, invitation=source.post("partners", name=size, models=names)["invitation"])
    yield (
        "pull",
        (
            None,
            None,
            lambda: target.command("pull", size, a),
            lambda: target.post("models/pull", source=size, name=b),
            lambda: target.form("models/pull", source=size, name=c),
        ),
    )
    for name in names:
        target.post("assets", name=name, model=name)
    yield (
        "read or upload, and adapt",
        (
            lambda: ff.adapt(ff.load(file), read(field)).save(file),
            lambda: command("faultferry", "adapt", file, field, "-o", file, *AT_RATE),
            lambda: (target.command("upload", a, field, *AT_RATE), target.command("adapt", a)),
            lambda: (
                target.post(f"assets/{b}/recordings", unlabelled, rate=RATE),
                target.wait(target.post("jobs", asset=b)),
            ),
            lambda: (
                target.form(f"assets/{c}/recordings", unlabelled, rate=RATE),
                target.wait(target.form(f"assets/{c}/adapt")),
            ),
        ),
    )
    yield (
        "diagnose",
        (
            lambda: ff.load(file).predict(read(field)),
            lambda: command("faultferry", "predict", file, field, *AT_RATE),
            lambda: target.command("diagnose", a, field, *AT_RATE),
            lambda: target.post(f"assets/{b}/diagnose", unlabelled, rate=RATE),
            lambda: target.form("diagnose", unlabelled, asset=c, rate=RATE),
        ),
    )
    yield (
        "diagnoses as CSV",
        (
            None,
            None,
            lambda: target.command("diagnoses", a, "-o", folder / "diagnoses.csv"),
            lambda: target.get(f"assets/{b}/diagnoses?format=csv"),
            lambda: target.page(f"assets/{c}/diagnoses.csv"),
        ),
    )
    yield (
        "export",
        (
            lambda: ff.export(ff.load(file), folder / "model.onnx"),
            lambda: command("faultferry", "export", file, "-o", folder / "model.onnx"),
            lambda: target.command("export", a, "-o", folder / "model.onnx"),
            lambda: target.get(f"assets/{b}/models/2/onnx"),
            lambda: target.page(f"assets/{c}/models/2/onnx"),
        ),
    )
    yield "back up", (None, None, lambda: target.command("backup", folder / "backup.zip"), None, None)


def time_features(source, target, folder):
    """A first round is not shown, so that no one interface pays for a process's first imports."""
    rows = {}
    for size, count in ({"first": SIZES["small"]} | SIZES).items():
        for seed, (part, condition) in enumerate(CONDITIONS.items(), len(size) * count):
            recordings = simulator.simulate(condition, simulator.STATES * count, seed=seed)
            simulator.save(recordings, folder / size / part)
        for title, calls in features(source, target, folder / size, size):
            rows.setdefault(title, {})[size] = [call and seconds(call) for call in calls]
    print("| seconds (ratio) | size |", " | ".join(INTERFACES), f"|\n{'|---' * (len(INTERFACES) + 2)}|")
    for title, by_size in rows.items():
        for size in SIZES:
            first = next(filter(None, by_size[size]))
            print(f"| {title} | {size} |", *(f"{s:.2f} ({s / first:.2g}) |" if s else "|" for s in by_size[size]))


def time_starts(source, target):
    print("\n| start | seconds |\n|---|---|")
    calls = {f"{name} --help": (name, "--help") for name in ("faultferry", "faultferry_source", "faultferry_target")}
    calls["faultferry_target models"] = ("faultferry_target", "models", "--home", target.home)
    for title, call in calls.items():
        median = statistics.median(seconds(lambda call=call: command(*call)) for _ in range(7))
        print(f"| `{title.replace('_', '-')}` | {median:.2f} |")
    print(
        *(f"| a new {site.kind} site, until `/readyz` | {site.ready_after:.1f} |" for site in (source, target)),
        sep="\n",
    )


def time_pages(source, target, assets):
    dataset, asset = "datasets/large-console", "assets/large-console"
    version = "models/large-console/versions/2"
    pages = {
        "owner's pages": (source, ["datasets", dataset, "models", version, "partners", "jobs", "tokens", "audit"]),
        f"operator's pages, {assets:,} assets": (
            target,
            ["assets", "assets?only=attention", "sources", "jobs", "audit"]
            + [asset + page for page in ("", "/recordings", "/models", "/models/2")]
            + ["assets/first-command/diagnoses/1"],
        ),
        "owner's figures": (source, [f"{dataset}/class.svg?label=jam", f"{version}/confusion.svg"]),
        "operator's figures": (target, [f"{asset}/models/2/features.svg?moment=after"]),
    }
    print("\n| console | slowest first request, ms | slowest median, ms |\n|---|---|---|")
    for title, (site, paths) in pages.items():
        times = [[1000 * site.page(path).elapsed.total_seconds() for _ in range(7)] for path in paths]
        print(f"| {title} | {max(each[0] for each in times):.0f} | {max(map(statistics.median, times)):.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--assets", type=int, default=1000)
    parser.add_argument("--history", type=int, default=200, help="recordings, and diagnoses, of each asset")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        source = Running(stack, "source", folder / "source")
        time.sleep(3)  # so that each site starts on an idle machine
        target = Running(stack, "target", folder / "target")
        time_features(source, target, folder)
        time_starts(source, target)
        lab = simulator.simulate(CONDITIONS["lab"])
        client = stack.enter_context(TargetClient.connect(Connection(home=target.home)))
        fill(client, Site(SITE, target.home), ff.train(lab), lab, arguments)
        time_pages(source, target, arguments.assets)


if __name__ == "__main__":
    main()
