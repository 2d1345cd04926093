"""What a diagnosis costs in CPU and in bytes, and how quickly a year of them charts. The recordings are simulated.

python benchmarks/trend.py [--assets 1000] [--history 200] [--days 365]

Each recording is one second of one accelerometer at 25.6 kHz. The year is copied from real rows of the database.
"""

import argparse
import tempfile
import time
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

import httpx
import numpy as np
import torch
from scipy.signal import lfilter
from serving import fill, show
from sqlalchemy import func, insert, select, text

import faultferry as ff
from faultferry.cli.local_sites import local_site
from faultferry.service.connection import Connection
from faultferry.service.target_client import TargetClient
from faultferry.site.store.site import Site
from faultferry_target.assets.rules import find_asset
from faultferry_target.definition import SITE
from faultferry_target.diagnoses.keeping import SUSPECT_KEPT
from faultferry_target.diagnoses.rules import diagnose_recording
from faultferry_target.tables import DetailRow, DiagnosisRow
from faultferry_target.trend.retention import thin_old_diagnoses

RATE, RPM, ORDERS = 25_600, 1500, {"outer": 3.585, "inner": 5.415, "ball": 4.714}


def bearing(label, seed):
    """Noise, and for a fault impacts at the outer race's order, which ring at 3 kHz."""
    passes = np.arange(RATE) / RATE * RPM / 60 * ORDERS["outer"] * (label != "healthy")
    force = 6 * np.diff(np.floor(passes), prepend=0) + 0.3 * np.random.default_rng(seed).normal(size=RATE)
    samples = 0.1 * lfilter([1], [1, -1.8 * np.cos(2 * np.pi * 3000 / RATE), 0.81], force)
    known = {"channels": ["acceleration"], "units": {"acceleration": "g"}, "speed": RPM, "orders": ORDERS}
    return ff.Recording(samples, RATE, label=label, name=f"{label}-{seed}.csv", **known)


def cpu_of(work, count):
    start = time.process_time()
    for number in range(count):
        work(number)
    return 1000 * (time.process_time() - start) / count


def show_cpu(site, model, asset, label, count=100):
    """Once the asset keeps all the samples that it may, so that each new fault also deletes one."""
    recordings = [bearing(label, 100 + seed) for seed in range(SUSPECT_KEPT + count)]
    cpu_of(lambda n: diagnose_recording(site, asset, recordings[count + n]), SUSPECT_KEPT)
    whole = cpu_of(lambda n: diagnose_recording(site, asset, recordings[n]), count)
    predicting = cpu_of(lambda n: model.predict(recordings[n]), count)
    print(f"A recording that is {label} takes {whole:.1f} ms of CPU, {whole - predicting:.1f} outside the model.")


def bytes_used(site):
    with site.engine.connect() as connection:
        pages, free, size = (
            connection.scalar(text(f"PRAGMA {each}")) for each in ("page_count", "freelist_count", "page_size")
        )
    return (pages - free) * size


def add_history(site, asset, days):
    """One diagnosis in ten minutes, healthy but for the last tenth. Gives how many."""
    count, now = days * 24 * 6, datetime.now(UTC)
    with site.writing() as session:
        real = select(DiagnosisRow.__table__).join(DetailRow).limit(50)
        states = [session.execute(real.where(DiagnosisRow.healthy == each)).mappings().all() for each in (True, False)]
        details = {row.id: row._asdict() for row in session.execute(select(DetailRow.__table__))}
        own, first = find_asset(session, asset).id, session.scalar(select(func.max(DiagnosisRow.id))) + 1
        rows, their_details = [], []
        for n in range(count):
            row = states[n > 0.9 * count][n % 50]
            placed = {"id": first + n, "asset_id": own, "recorded_at": now - timedelta(minutes=10 * (count - n))}
            rows.append({**row, **placed, "samples_hash": sha256(str(n).encode()).hexdigest()})
            their_details.append(details[row["id"]] | placed)
        session.connection().execute(insert(DiagnosisRow), rows)
        session.connection().execute(insert(DetailRow), their_details)
    return count


def thin_all(site):
    """Gives how many were thinned."""

    def whole():
        with site.sessions() as session:
            return session.scalar(select(func.count(DetailRow.recorded_at)))

    counts = [None, whole()]
    while counts[-1] != counts[-2]:
        thin_old_diagnoses(site)
        counts.append(whole())
    return counts[1] - counts[-1]


def time_pages(home, paths):
    token = (home / "admin.token").read_text().strip()
    with httpx.Client(base_url=(home / "address").read_text(), timeout=60, trust_env=False) as browser:
        browser.post("/console/sign-in", data={"token": token})
        browser.headers["Authorization"] = f"Bearer {token}"
        for title, path in paths.items():
            show(title, [browser.get(path).raise_for_status().elapsed.total_seconds() for _ in range(21)][1:])


def main():
    torch.set_num_threads(1)  # as in a site, and spinning threads would count as CPU
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--assets", type=int, default=1000)
    parser.add_argument("--history", type=int, default=200, help="recordings, and diagnoses, of each asset")
    parser.add_argument("--days", type=int, default=365, help="of the asset that is charted")
    arguments = parser.parse_args()
    model = ff.train(lab := [bearing(label, seed) for seed, label in enumerate(["healthy", "outer"] * 4)])
    with (
        tempfile.TemporaryDirectory() as folder,
        local_site("target", home := Path(folder, "home"), "--workers", "0") as local,
    ):
        local.wait_until_listening()
        site, client = Site(SITE, home), TargetClient.connect(Connection(home=home))
        fill(client, site, model, lab, arguments)
        show_cpu(site, model, "a2", "healthy")
        show_cpu(site, model, "a3", "outer")

        client.create_asset("year", "rig")
        before, count = bytes_used(site), add_history(site, "year", arguments.days)
        fresh, thinned = bytes_used(site), thin_all(site)
        each, saved = (fresh - before) / count, (fresh - bytes_used(site)) / max(thinned, 1)
        print(f"With its indexes, a diagnosis takes {each:,.0f} bytes, and {each - saved:,.0f} once it is thinned.")
        print(f"Looking for more to thin takes {cpu_of(lambda _: thin_old_diagnoses(site), 100):.2f} ms when idle.\n")

        print(f"| {arguments.assets} assets | median, ms | p95, ms |\n|---|---|---|")
        paths = {
            f"an asset's page with its charts of {count:,} diagnoses": "/console/assets/year?period=all",
            "their trend over REST": "/v1/assets/year/trend",
            "a diagnosis's page with its spectra": f"/console/assets/a3/diagnoses/{client.asset('a3').latest.id}",
            "the fleet page": "/console/assets",
        }
        time_pages(home, paths)


if __name__ == "__main__":
    main()
