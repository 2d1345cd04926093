"""Helpers that several test files use."""

import time
from pathlib import Path

import httpx
import numpy as np
from typer.testing import CliRunner

import faultferry as ff
from faultferry.cli.demo import FIELD, LAB
from faultferry.recordings.options import ReadOptions
from faultferry.recordings.simulator import RATE
from faultferry.service.connection import Connection
from faultferry.service.invitation import Invitation
from faultferry.service.source_client import SourceClient
from faultferry.service.target_client import TargetClient
from faultferry.service.target_schemas import AdaptationRequest
from faultferry.site.store.storage import Storage

__all__ = ["FIELD", "LAB"]
READING = ReadOptions(rate=RATE)


class Site:
    """A running site, with its typed client and a plain one."""

    def __init__(self, local, storage_url=None):
        local.wait_until_listening()
        self.home, self.process = local.home, local.process
        self.url, self.token = (local.home / "address").read_text(), (local.home / "admin.token").read_text().strip()
        self.client = {"source": SourceClient, "target": TargetClient}[local.kind].connect(Connection(home=local.home))
        self.storage = Storage(storage_url or str(local.home))
        self.http = self.http_with(self.token)

    def http_with(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def stored_files(self):
        """Their paths within the site's storage."""
        folders = ("recordings", "models")
        return {Path(each, name) for each in folders for name in Storage(self.storage.url, each).written_at()}

    def stored_samples(self):
        return (self.storage.get(str(path)) for path in self.stored_files() if path.parent.name == "recordings")


def run(app, *arguments, status=0, stdin=None):
    """Run a command. Any exception that would have shown a traceback fails the test."""
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def adapt(target, asset, **options):
    """Run a job at a target site, and give the model that it made."""
    job = target.client.adapt(AdaptationRequest(asset=asset, **options))
    return target.client.asset_model(asset, target.client.wait(job.id))


def rerouted(invitation, **changes):
    return Invitation(**dict(Invitation.decode(invitation)) | changes).encode()


def unlabelled(recordings):
    return [recording.with_label(None) for recording in recordings]


def changed(recording, samples, **changes):
    kept = {"rate": recording.rate, "channels": recording.channels, "name": recording.name, "label": recording.label}
    return ff.Recording(samples, **kept | changes)


def window_accuracy(recordings, diagnoses):
    return np.mean([w.label == r.label for r, d in zip(recordings, diagnoses, strict=True) for w in d.timeline])


def wait_for(condition, seconds=60):
    start = time.monotonic()
    while not condition():
        waited = time.monotonic() - start
        assert waited < seconds, "the condition never came true"
        time.sleep(min(0.02 + waited / 10, 0.2))  # asking takes time from what is waited for
