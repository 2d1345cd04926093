"""Play the lives of real bearings through a target site at its default settings, and count its alarms and messages.

python benchmarks/lives.py ../shared

Each bearing has a model trained on the next two, and is commissioned on its snapshots from when it was new.
"""

import json
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import faultferry as ff
from faultferry.cli.local_sites import local_site
from faultferry.models.file import ModelFile
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.reading import find_files
from faultferry.service.connection import Connection
from faultferry.service.invitation import Invitation

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import wait_for
from support.receivers import Webhook

NEW, SOUND, FAILING = 0, 1, 3
CHANNELS = ("horizontal", "vertical")
START = datetime.now(UTC) - timedelta(hours=12)


class Life:
    def __init__(self, path):
        with np.load(path) as pack:
            self.name, self.snapshots, self.meta = (
                path.stem,
                pack["snapshots"].astype("f4"),
                json.loads(str(pack["meta"])),
            )
        self.stages, self.seconds = np.array(self.meta["stages"]), self.meta["seconds"]
        self.reading = {key: self.meta[key] for key in ("rate", "speed", "orders")}

    def recording(self, number, label=None):
        at = START + timedelta(seconds=self.seconds[number])
        return ff.Recording(self.snapshots[number], channels=CHANNELS, label=label, recorded_at=at, **self.reading)

    def labelled(self):
        labels = {NEW: "healthy", SOUND: "healthy", FAILING: "worn"}
        return [self.recording(n, labels[stage]) for n, stage in enumerate(self.stages) if stage in labels]


def commission(client, life, others, key, folder):
    model = ff.train([recording for other in others for recording in other.labelled()])
    manifest = model.manifest.model_copy(update={"name": life.name, "version": 1})
    (carried := folder / "carried").write_bytes(ModelFile.of(manifest, model.to_file().tensors).signed(key).to_bytes())
    client.import_model("maker", carried)
    client.create_asset(life.name, life.name)
    (baseline := folder / life.name).mkdir()
    for number in np.flatnonzero(life.stages == NEW):
        np.savetxt(
            baseline / f"{number}.csv", life.snapshots[number], "%.6g", ",", header=",".join(CHANNELS), comments=""
        )
    files = [file.recorded(START) for file in find_files(baseline)]
    job = client.commission(life.name, files, ReadOptions(**life.reading)).job
    return client.asset_model(life.name, client.wait(job.id)).active


def play(client, life):
    """The numbers of the snapshots after which an alarm was up."""
    alarmed = []
    for number in np.flatnonzero(life.stages != NEW):
        client.diagnose_recording(life.name, life.recording(number))
        if any(alarm.state != "cleared" for alarm in client.alarms(asset=life.name)):
            alarmed.append(number)
    return alarmed


def main(reference):
    lives, key = (
        [Life(path) for path in sorted((reference / "data" / "lives").glob("*.npz"))],
        Ed25519PrivateKey.generate(),
    )
    with tempfile.TemporaryDirectory() as name, Webhook() as hook, local_site("target", Path(name, "home")) as local:
        local.wait_until_listening()
        client = ff.TargetClient.connect(Connection(home=local.home))
        public_key = key.public_key().public_bytes_raw().hex()
        client.add_source("maker", Invitation(url="http://127.0.0.1", token="unused", public_key=public_key).encode())
        client.add_notifier("hook", hook.url)
        print("| bearing | life, min | activated | alarm while sound | warning, min | share of life | messages |")
        print("|---" * 7 + "|")
        for n, life in enumerate(lives):
            active = commission(client, life, [lives[(n + step) % len(lives)] for step in (1, 2)], key, Path(name))
            alarmed = play(client, life)
            wait_for(lambda: all(each.state == "delivered" for each in client.deliveries()))
            messages = {each.id for each in hook.received if life.name in each.body.decode()}
            while_sound = any(life.stages[number] == SOUND for number in alarmed)
            # From the alarm that stayed up to the end, which is the one that warned of the failure.
            last = max(set(range(len(life.stages))) - set(alarmed)) + 1
            warning = life.seconds[-1] - life.seconds[min(last, len(life.stages) - 1)]
            cells = (f"{life.seconds[-1] / 60:.0f}", active, while_sound, f"{warning / 60:.1f}")
            print("", life.name, *cells, f"{warning / life.seconds[-1]:.0%}", len(messages), "", sep=" | ", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
