"""One site as any number of processes, which a test or a benchmark may kill or freeze."""

import copy
import io
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from faultferry.service.invitation import Invitation
from faultferry.site.settings import Places
from faultferry.site.store.site import Site
from support import wait_for
from support.states import SITES


class Deployment:
    """`module` is a site's command, or `toy_site`. `settings` go to every process as FAULTFERRY_* variables."""

    def __init__(self, folder, module="toy_site", launcher=(), **settings):
        folder.mkdir(exist_ok=True)
        self.folder, self._module, self._processes, self._clients = folder, module, [], []
        self._launcher = launcher
        self._settings = {"home": folder / "home", "port": 0} | settings

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        for process in self._processes:
            with process:
                if process.poll() is None:
                    signal_all(process, signal.SIGKILL)

    def start(self, *command, **changes):
        settings = {f"FAULTFERRY_{name.upper()}": str(value) for name, value in (self._settings | changes).items()}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FAULTFERRY_")}
        path = os.pathsep.join(filter(None, [str(Path(__file__).with_name("toy")), os.environ.get("PYTHONPATH")]))
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [*self._launcher, sys.executable, "-m", self._module, *map(str, command)],
                env=inherited | settings | {"PYTHONPATH": path},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def connect(self, process, *, wait=True):
        """An administrator's client of a `serve`, once that is ready."""
        line = process.stdout.readline()
        assert line, self.log[-3000:]
        url, token_file = line.strip().split(" is at ")[1].split(", with its token in ")
        headers = {"Authorization": f"Bearer {Path(token_file).read_text().strip()}"}
        self._clients.append(http := httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False))
        if wait:
            wait_for(lambda: http.get("/readyz").is_success, 120)
        return http

    def serve(self, **changes):
        return (process := self.start("serve", **changes)), self.connect(process)

    def state(self, kind="source"):
        """The database and the files, seen from this process."""
        places = Places(**{name: str(value) for name, value in self._settings.items() if name in Places.model_fields})
        return Site(SITES[kind], places.home, places)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def log_entries(self):
        return [json.loads(line) for line in self.log.splitlines()]


def signal_all(process, number):
    """The process and its workers."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, number)


def workers_of(process):
    """Its other children help it to diagnose."""
    with suppress(psutil.NoSuchProcess):
        return [each for each in psutil.Process(process.pid).children() if "multiprocessing" not in str(each.cmdline())]
    return []


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def ok(response):
    assert response.is_success, response.text
    return response.json()


def listed(http, path):
    items, offset = [], 0
    while offset is not None:
        page = ok(http.get(path, params={"offset": offset, "limit": 1000}))
        items, offset = items + page["items"], page["next_offset"]
    return items


def job_when(http, job, *states, seconds=60):
    """The job, once it is in one of these states."""
    wait_for(lambda: ok(http.get(f"/v1/jobs/{job}"))["state"] in states, seconds)
    return ok(http.get(f"/v1/jobs/{job}"))


def import_model(http, model):
    """Give a target site the model "rig", from a source that it never calls."""
    key = Ed25519PrivateKey.generate()
    public_key = key.public_key().public_bytes_raw().hex()
    invitation = Invitation(url=str(http.base_url), token="unused", public_key=public_key)
    ok(http.post("/v1/sources", json={"name": "maker", "invitation": invitation.encode()}))
    named = copy.copy(model)
    named.manifest = model.manifest.model_copy(update={"name": "rig", "version": 1})
    ok(http.post("/v1/models/import", data={"source": "maker"}, files={"file": named.to_file().signed(key).to_bytes()}))


def as_upload(arrays):
    """For a request's `files`."""
    files = []
    for number, samples in enumerate(arrays):
        np.save(content := io.BytesIO(), samples)
        files.append(("files", (f"{number}.npy", content.getvalue())))
    return files


def upload(http, dataset, *lengths):
    """To a source site, a recording of noise for each length."""
    files = as_upload(np.random.default_rng(length).standard_normal(length, np.float32) for length in lengths)
    return http.post(f"/v1/datasets/{dataset}/recordings", files=files, data={"rate": 100, "label": "healthy"})


def submit(http, **order):
    """A job for `toy_site`."""
    return ok(http.post("/v1/jobs", json={name: str(value) for name, value in order.items()}))["id"]


def times_stored(http):
    return sum(entry["action"] == "stored" for entry in listed(http, "/v1/audit"))
