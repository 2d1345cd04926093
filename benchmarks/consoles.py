"""How quickly the operator's console renders with a large fleet. The recordings are simulated.

python benchmarks/consoles.py [--assets 1000] [--history 200]

Figures load after their page. Each ratio is to the fleet's REST listing, in the same run.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import httpx
from serving import fill

import faultferry as ff
from faultferry.cli.demo import FIELD, LAB
from faultferry.cli.local_sites import local_site
from faultferry.recordings import simulator
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files
from faultferry.service.settings import Connection
from faultferry.service.site import Site
from faultferry.service.target_client import TargetClient
from faultferry.service.target_schemas import AdaptationRequest

PATHS = [
    "/v1/assets?order=attention",
    *(f"/console/{page}" for page in ("assets", "assets?only=attention", "sources", "jobs", "audit")),
    *(f"/console/assets/a1{page}" for page in ("", "/diagnoses/1", "/recordings", "/models", "/models/2")),
    *(f"/console/assets/a1/{figure}" for figure in ("diagnoses.svg", "models/2/features.svg?moment=after")),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--assets", type=int, default=1000)
    parser.add_argument("--history", type=int, default=200, help="recordings, and diagnoses, of each asset")
    arguments = parser.parse_args()
    model = ff.train(lab := simulator.simulate(LAB, seed=1))
    with tempfile.TemporaryDirectory() as folder, local_site("target", home := Path(folder, "home")) as local:
        local.wait_until_listening()
        client, token = TargetClient.connect(Connection(home=home)), (home / "admin.token").read_text().strip()
        fill(client, Site("target", home), model, lab, arguments)
        simulator.save(simulator.simulate(FIELD, seed=2), field := Path(folder, "field"))
        client.upload("a1", find_files(field), ReadOptions(rate=simulator.RATE))
        client.wait(client.adapt(AdaptationRequest(asset="a1")).id)
        http = httpx.Client(base_url=client.url, headers={"Authorization": f"Bearer {token}"}, timeout=120)
        http.post("/console/sign-in", data={"token": token})
        print(f"| {arguments.assets} assets | first, ms | median, ms | ratio |\n|---|---|---|---|")
        medians = []
        for path in PATHS:
            first, *later = (1000 * http.get(path).raise_for_status().elapsed.total_seconds() for _ in range(10))
            medians.append(statistics.median(later))
            print(f"| {path} | {first:.0f} | {medians[-1]:.0f} | {medians[-1] / medians[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
