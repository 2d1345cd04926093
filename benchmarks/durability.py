"""Kill a target site's API, its worker or both at random moments under load, and count what is lost.

    python benchmarks/durability.py [--kills 100] [--seed 0] [--on sqlite] [--on postgresql]

PostgreSQL is run with S3, and `.ci/run` installs both. The recordings are simulated. It fails if anything is lost.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import faultferry as ff
from faultferry.recordings.simulator import simulate

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import FIELD, LAB
from support.deployment import Deployment
from support.kills import kill_under_load
from support.servers import S3, Postgres

DATABASES = ("sqlite", "postgresql")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--on", choices=DATABASES, action="append")
    options = parser.parse_args()
    model, field, has_lost = ff.train(simulate(LAB, seed=1)), simulate(FIELD, seed=2), False
    for database in options.on or DATABASES:
        with ExitStack() as stack:
            places = {}
            if database == "postgresql":
                postgres, s3 = stack.enter_context(Postgres()), stack.enter_context(S3())
                places = {"database_url": postgres.new_database(), "storage_url": s3.new_prefix()}
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            site = stack.enter_context(Deployment(folder, "faultferry_target", **places))
            happened, wrong = kill_under_load(site, model, field[::2], options.kills, options.seed)
        print(f"{database}, {options.kills} kills")
        print(*(f"  {what}: {count:,}" for what, count in (happened | wrong).items()), sep="\n", flush=True)
        has_lost |= any(wrong.values())
    sys.exit(has_lost)


if __name__ == "__main__":
    main()
