import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from typer.main import get_command

import faultferry as ff
from faultferry.cli.main import app
from faultferry_source.cli import app as source_app
from faultferry_target.cli import app as target_app

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def shell_blocks(name):
    return re.findall(r"^```sh\n(.*?)^```", (DOCS / name).read_text(), re.S | re.M)


def rows(name, *headings):
    """The cells of the tables under these headings."""
    sections = dict(part.split("\n", 1) for part in prose(DOCS / name).split("\n## "))
    return [line.split(" | ") for each in headings for line in sections[each].splitlines() if line.startswith("| `")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Reader:
    """Types the manual's commands in a folder, which is also the home that ~/.faultferry lies in."""

    def __init__(self, folder, stack):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FAULTFERRY_")}
        own = {
            "HOME": str(folder),  # one FAULTFERRY_HOME could not serve both sites
            "FAULTFERRY_PORT": "0",
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "no_proxy": "127.0.0.1",
        }
        self.folder, self.stack = folder, stack
        self.options = {"cwd": folder, "env": inherited | own, "stdin": subprocess.DEVNULL, "text": True}

    def run(self, script):
        done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], capture_output=True, **self.options)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout

    def serve(self, block):
        """Each line has a terminal of its own, and prints an address once it listens."""
        sites = []
        for line in block.splitlines():
            site = self.stack.enter_context(subprocess.Popen(shlex.split(line), stdout=subprocess.PIPE, **self.options))
            self.stack.callback(site.terminate)
            sites.append(site)
        return "".join(site.stdout.readline() for site in sites)


@pytest.mark.sites
def test_the_tutorial_and_the_curl_journey_run_as_written(tmp_path):
    with ExitStack() as stack:
        reader = Reader(tmp_path, stack)
        *_, local, addresses, owner, operator = (
            reader.serve(block) if block.endswith(" serve\n") else reader.run(block)
            for block in shell_blocks("tutorial.md")
        )
        assert addresses.count("http://127.0.0.1:") == 2
        assert "is signed and published" in owner
        assert "Model 2 of pump7 is active" in operator
        assert "pump7: unfamiliar state" in operator
        assert "acknowledged by admin" in operator
        for printed in (local, operator):
            assert re.search(r"^today.csv +jam ", printed, re.M)

        for folder in ("lab", "pump7"):
            shutil.make_archive(tmp_path / folder, "zip", tmp_path, folder)
        answer = json.loads(reader.run("".join(shell_blocks("rest.md"))).splitlines()[-1])
        assert (answer["model"], [each["label"] for each in answer["diagnoses"]]) == (2, ["jam"])


@pytest.mark.parametrize(
    ("typer_app", "headings"),
    [
        (app, ["faultferry"]),
        (source_app, ["faultferry-source", "Both sites"]),
        (target_app, ["faultferry-target", "Both sites"]),
    ],
)
def test_the_reference_has_every_command_and_only_real_options(typer_app, headings):
    commands = get_command(typer_app).commands
    usages = [usage for row in rows("commands.md", *headings) for usage in re.findall(r"`(.*?)`", row[0])]
    assert sorted(usage.split()[0] for usage in usages) == sorted(commands)
    for usage in usages:
        real = {option for parameter in commands[usage.split()[0]].params for option in parameter.opts}
        assert set(re.findall(r"(?<=[ \[])-[-\w]+", usage)) <= real, usage


@pytest.mark.parametrize("kind", ["source", "target"])
@pytest.mark.usefixtures("sites")
def test_the_reference_has_every_route(request, kind):
    paths = request.getfixturevalue(kind).http.get("/openapi.json").json()["paths"]
    listed = rows("rest.md", f"{kind.title()} site", "Both sites")
    assert {route.strip("|` "): set(methods.lower().split(", ")) for route, methods, _ in listed} == {
        path: set(methods) for path, methods in paths.items()
    }


def test_the_reference_has_every_public_name():
    assert set(re.findall(r"\bff\.(\w+)", prose(DOCS / "library.md"))) == set(ff.__all__)


def test_links_resolve_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            linked = page.parent / path if path else page
            if not linked.exists() or (anchor and anchor not in anchors(linked)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", prose(ROOT / "README.md"), re.M)
    assert sorted(listed) == sorted(page.name for page in DOCS.glob("*.md"))
