import gc
import os
import subprocess
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

import faultferry as ff
from faultferry.cli.local_sites import local_site
from faultferry.recordings import simulator
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files
from faultferry.service.source_schemas import TrainingRequest
from support import FIELD, LAB, Site, wait_for
from support.servers import S3, Postgres, program

REFERENCE = Path(__file__).parents[2] / "shared"
LONGEST = ["sites", "workers", "kills", "export", "manual", "stored_formats", "compose", "operations", "two_sites"]
MARKED_FILES = {
    "kills": ["kills", "workers"],
    "deployment": ["cluster", "compose", "damaged_files", "operations", "outages", "tls"],
    "slow": ["baselines", "export", "guarded", "membership", "readme_figures", "real_verdicts"],
}

gc.set_threshold(50_000)  # as the commands do, to import sooner
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="run the two shared sites on PostgreSQL and S3")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With several processes, only one starts the shared sites, and none is left with a long test at the end."""

    def group(item):
        return "sites" if "sites" in item.fixturenames else item.path.stem.removeprefix("test_")

    items.sort(key=lambda item: LONGEST.index(group(item)) if group(item) in LONGEST else len(LONGEST))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
        for marker in markers_of(item, group(item)):
            item.add_marker(marker)


def markers_of(item, group):
    """What a test needs, by its fixtures and its file. Tests mark themselves for the rest."""
    needs = {"postgres": "postgres", "s3": "postgres", "browser": "browser", "sites": "sites"}
    yield from (marker for fixture, marker in needs.items() if fixture in item.fixturenames)
    if getattr(item, "callspec", None) and item.callspec.params.get("on_postgres"):
        yield "postgres"
    yield from (marker for marker, files in MARKED_FILES.items() if group in files)


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres():
    if not program(Postgres.PROGRAM):
        missing("PostgreSQL is not installed: .ci/run installs it")
    with Postgres("fsync=off") as server:  # only a power cut would tell
        yield server


@pytest.fixture(scope="session")
def s3():
    if not program(S3.PROGRAM):
        missing("SeaweedFS is not installed: .ci/run installs it")
    with S3() as server:
        yield server


@pytest.fixture(scope="session")
def reference():
    """The folder of real data, which lies beside the checkout and is no part of it."""
    if not (REFERENCE / "bench" / "score.py").exists():
        missing("the real data is not at ../shared")
    return REFERENCE


@pytest.fixture(scope="session")
def flea_sine(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("flea")
    export = [reference / "bench" / "score.py", reference / "data" / "flea-sine.npz", "--export", folder]
    subprocess.run([sys.executable, "-B", *export], check=True)
    return folder / "flea-sine"


@pytest.fixture(scope="session")
def lab():
    return simulator.simulate(LAB, seed=1)


@pytest.fixture(scope="session")
def field():
    return simulator.simulate(FIELD, seed=2)


@pytest.fixture(scope="session")
def later():
    return simulator.simulate(FIELD, seed=3)


@pytest.fixture(scope="session")
def model(lab):
    return ff.train(lab)


@pytest.fixture(scope="session")
def adapted(model, field):
    return ff.adapt(model, [recording.with_label(None) for recording in field])


@pytest.fixture(scope="session")
def folders(tmp_path_factory, lab, field):
    folder = tmp_path_factory.mktemp("simulated")
    simulator.save(lab, folder / "lab")
    simulator.save(field, folder / "field")
    return folder


@pytest.fixture(scope="session")
def sites(request, tmp_path_factory):
    folder, running = tmp_path_factory.mktemp("homes"), []
    with ExitStack() as stack:
        for kind in ("source", "target"):
            options, storage = [], None
            if request.config.getoption("--cluster"):
                database, storage = (
                    request.getfixturevalue("postgres").new_database(),
                    request.getfixturevalue("s3").new_prefix(),
                )
                options = ["--database-url", database, "--storage-url", storage]
            running.append((stack.enter_context(local_site(kind, folder / kind, *options)), storage))
        source, target = (Site(*each) for each in running)
        wait_for(lambda: source.http.get("/readyz").is_success and target.http.get("/readyz").is_success, 180)
        yield source, target


@pytest.fixture(scope="session")
def source(sites):
    return sites[0]


@pytest.fixture(scope="session")
def target(sites):
    return sites[1]


@pytest.fixture(scope="session")
def published(source, folders):
    """The name of a dataset, and of a model whose version 1 is published and whose version 2 is private."""
    source.client.create_dataset("rig")
    source.client.upload("rig", find_files(folders / "lab"), ReadOptions(rate=simulator.RATE))
    for seed in (0, 1):
        source.client.wait(source.client.train(TrainingRequest(dataset="rig", seed=seed)).id)
    source.client.publish("rig", 1, override="test data")
    return "rig"


@pytest.fixture(scope="session")
def pulled(source, target, published):
    target.client.add_source("maker", source.client.invite("plant", [published]).invitation)
    return target.client.pull("maker", published)


@pytest.fixture
def name():
    return f"n{uuid.uuid4().hex[:8]}"


@pytest.fixture
def asset(target, pulled, name):
    return target.client.create_asset(name, pulled.name, pulled.source).name


@pytest.fixture
def memory_cap(target):
    """The target site may grow by only 256 MiB."""
    process = psutil.Process(target.process.pid)
    before = process.rlimit(psutil.RLIMIT_DATA)
    process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 2**28, before[1]))
    yield
    process.rlimit(psutil.RLIMIT_DATA, before)
