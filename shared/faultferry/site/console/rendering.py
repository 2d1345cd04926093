"""Templates, and what they can call."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from faultferry.recordings.options import ReadOptions
from faultferry.recordings.rotation_text import orders_as_text, speed_in_words
from faultferry.site.console.pages import Page
from faultferry.site.console.sessions import form_token
from faultferry.text import respell_options


@dataclass(frozen=True)
class Console:
    """What differs between the two sites' consoles."""

    title: str
    menu: dict[str, str]  # pages' names and titles; a visit starts at the first that its role may see
    pages: dict[str, Page]
    texts: Mapping[str, str]  # that its templates share with its other interfaces


def render(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    console: Console = request.app.state.console
    site = request.app.state.site
    who = getattr(request.state, "caller", None)
    common = {
        "console": console,
        "kind": site.kind,
        "here": request.url,
        "who": who,
        "csrf": form_token(request),
        "may": lambda page: bool(who) and console.pages[page].allows(request),
        "url": lambda page, /, **values: console.pages[page].url(**values),
        "new_id": (f"field-{number}" for number in itertools.count()).__next__,
        "notice": [],
        **console.texts,
    }
    return HTMLResponse(_templates(site.definition.folder).get_template(template).render(common | values), status)


@cache
def _templates(site_folder: Path) -> jinja2.Environment:
    folders = sorted(site_folder.glob("*/templates"))
    loaders = [jinja2.FileSystemLoader(folders), jinja2.PackageLoader(__package__)]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"percent": _percent, "when": _when, "counted": counted, "plainly": _plainly}
    templates.filters |= {"speed": speed_in_words, "orders": orders_as_text}
    templates.globals |= {"reading": ReadOptions.model_fields}
    return templates


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def _percent(share: float, decimals: int = 0) -> str:
    return f"{share:.{decimals}%}"


def _when(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _plainly(message: str) -> str:
    """With each option that it names as the title of its field."""
    return respell_options(message, lambda option: f"“{option.replace('_', ' ').capitalize()}”")
