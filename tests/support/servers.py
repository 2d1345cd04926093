"""Real PostgreSQL, S3 and MQTT servers on loopback, for the tests and the benchmarks."""

import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg
import s3fs

from support import wait_for

TOOLS = Path(__file__).parents[2] / ".venv" / "tools" / "bin"  # where .ci/run installs them
SEARCHED = os.pathsep.join(
    map(str, [os.environ["PATH"], TOOLS, "/usr/sbin", *Path("/usr/lib/postgresql").glob("*/bin")])
)


def program(name):
    return shutil.which(name, path=SEARCHED)


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class _Server:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="faultferry-test-"))  # pytest's is closed to other users
        self.process = None
        try:
            self.set_up()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)

    def stop(self):
        self.process.send_signal(self.STOP)
        self.process.wait()

    def _launch(self, command, **options):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, **options)

        def answers():
            assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
            with suppress(Exception):
                self.ask()
                return True

        wait_for(answers, 120)


class Postgres(_Server):
    PROGRAM, STOP = "initdb", signal.SIGINT

    def __init__(self, *settings):
        self._settings = [f"--{each}" for each in ("listen_addresses=127.0.0.1", "unix_socket_directories=", *settings)]

    def set_up(self):
        self.password, (self.port,) = secrets.token_hex(12), free_ports(1)
        self._bin = Path(program(self.PROGRAM)).resolve().parent
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
        (self.folder / "password").write_text(self.password)
        if self._user:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, **self._user)
        options = ["--username=ferry", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"]
        command = [self._bin / "initdb", "data", "--no-locale", *options]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder, **self._user)

    def start(self):
        self._launch([self._bin / "postgres", "-D", "data", "-p", str(self.port), *self._settings], **self._user)

    def ask(self, statement="SELECT 1"):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        self.ask(f"CREATE DATABASE {(name := f'site_{secrets.token_hex(4)}')}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://ferry:{self.password}@127.0.0.1:{self.port}/{database}"


class S3(_Server):
    """SeaweedFS."""

    PROGRAM, STOP = "weed", signal.SIGKILL
    BUCKET = "sites"

    def set_up(self):
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        key, secret, endpoint = "ferry", secrets.token_hex(12), f"http://127.0.0.1:{self._ports['s3.port']}"
        identity = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.environment = {
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ENDPOINT_URL_S3": endpoint,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self._earlier = {name: os.environ.get(name) for name in self.environment}
        os.environ.update(self.environment)  # for this process, and for the sites that it starts
        self.files = s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=endpoint, use_listings_cache=False)

    def __exit__(self, *_):
        super().__exit__()
        for name, value in self._earlier.items():
            del os.environ[name]
            os.environ.update({} if value is None else {name: value})

    def start(self):
        options = {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": self.folder,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.minFreeSpace": "10MiB",
            "filer.localSocket": self.folder / "filer.sock",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.config": self.folder / "s3.json",
            "s3.port.iceberg": 0,
            **self._ports,
        }
        self._launch([program(self.PROGRAM), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())])

    def ask(self):
        self.files.makedirs(self.BUCKET, exist_ok=True)
        self.files.pipe_file(f"{self.BUCKET}/answers", b"yes" * 1000)

    def new_prefix(self):
        return f"s3://{self.BUCKET}/{secrets.token_hex(4)}"


class Mosquitto(_Server):
    """With the compose overlay's own settings. `users` gives their passwords, and with none anyone may connect."""

    PROGRAM, STOP = "mosquitto", signal.SIGTERM
    SETTINGS = Path(__file__).parents[2] / "deploy" / "mosquitto.conf"
    MOVED = ("listener", "allow_anonymous", "password_file", "acl_file", "persistence_location")

    def __init__(self, *settings, users=None):
        self._settings, self._users = settings, users

    def set_up(self):
        (self.port,) = free_ports(1)
        lines = [line for line in self.SETTINGS.read_text().splitlines() if not line.startswith(self.MOVED)]
        lines += [f"user {pwd.getpwuid(os.geteuid()).pw_name}", f"persistence_location {self.folder}/"]
        lines += [f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(not self._users).lower()}", *self._settings]
        if self._users:
            (passwords := self.folder / "passwords").write_text("".join(f"{u}:{p}\n" for u, p in self._users.items()))
            subprocess.run([program("mosquitto_passwd"), "-U", passwords], check=True)
            lines.append(f"password_file {passwords}")
        (self.folder / "mosquitto.conf").write_text("\n".join([*lines, ""]))

    def start(self):
        self._launch([program(self.PROGRAM), "-c", "mosquitto.conf"])

    def ask(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
