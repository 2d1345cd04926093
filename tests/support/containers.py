"""Compose's services as processes on loopback, since the tests cannot count on a container engine."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from support import wait_for
from support.servers import free_ports, program

ROOT = Path(__file__).parents[2]
BASE = ("docker-compose.yml",)
CLUSTER = (*BASE, "deploy/compose.cluster.yml")


@cache
def configuration(files):
    """As Compose itself validates and merges it."""
    if not (compose := program("docker-compose")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("docker-compose is not installed")
    command = [compose, *(f"--file={file}" for file in files), "config", "--format=json"]
    return json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)


class Project(ExitStack):
    """Runs each service's own command, health check and environment.

    Volumes become folders, and addresses free ports on loopback, but only those that the service could reach.
    """

    def __init__(self, files, folder):
        super().__init__()
        self.services, self.folder, self.running = configuration(files)["services"], folder, {}
        published = [port["target"] for service in self.services.values() for port in service.get("ports", [])]
        self.ports = dict(zip(map(str, published), map(str, free_ports(len(published))), strict=True))

    def up(self):
        """Start what is not running, in order. Gives the output of each service that runs to an end."""
        outputs = {}
        order = TopologicalSorter({name: service.get("depends_on", {}) for name, service in self.services.items()})
        order.prepare()
        while order.is_active():
            names = order.get_ready()
            for name in names:
                if "healthcheck" not in self.services[name]:
                    finished = self.run(name, self.services[name]["command"])
                    assert finished.returncode == 0, finished.stdout + finished.stderr
                    outputs[name] = finished.stdout
                elif name not in self.running:
                    self.start(name)
            for name in self.running.keys() & names:
                wait_for(lambda name=name: self.is_healthy(name) or time.sleep(0.5), 120)  # each check is a process
            order.done(*names)
        return outputs

    def start(self, name):
        process = subprocess.Popen(**self._process(name, self.services[name]["command"]))
        self.running[name] = self.enter_context(process)
        self.callback(process.terminate)

    def run(self, name, command):
        """As `docker compose exec` does."""
        return subprocess.run(**self._process(name, command), capture_output=True, text=True, timeout=300)

    def is_healthy(self, name):
        assert name not in self.running or self.running[name].poll() is None, f"{name} has ended"
        form, *command = self.services[name]["healthcheck"]["test"]
        assert form == "CMD"
        return self.run(name, command).returncode == 0

    def _process(self, name, command):
        own = {key: self._moved(name, value) for key, value in self.services[name].get("environment", {}).items()}
        image = {key: value for key, value in os.environ.items() if not key.startswith("FAULTFERRY_")}
        image |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        return {"args": [self._moved(name, word) for word in command], "env": image | own, "cwd": self.folder}

    def _moved(self, name, value):
        service = self.services[name]
        if value.startswith("/"):
            mounts = [mount for mount in service["volumes"] if Path(value).is_relative_to(mount["target"])]
            assert mounts, f"{name} has no volume at {value}"
            (volume := self.folder / mounts[0]["source"]).mkdir(exist_ok=True)
            return str(volume / Path(value).relative_to(mounts[0]["target"]))
        if address := re.fullmatch(r"(\w+://(?:\w+@)?)([\w-]+):(\d+)(.*)", value):
            scheme, host, port, path = address.groups()
            other = service if host == "localhost" else self.services[host]
            assert service["networks"].keys() & other["networks"].keys(), f"{name} cannot reach {host}"
            return f"{scheme}127.0.0.1:{self.ports[port]}{path}"
        return {"0.0.0.0": "127.0.0.1", **self.ports}.get(value, value)
