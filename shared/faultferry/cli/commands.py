"""Turning a typed function into a command."""

import atexit
import gc
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from faultferry.cli.output import notes_with_flags, show, show_error, with_flags
from faultferry.errors import FaultFerryError, explain_invalid
from faultferry.service.client import Client
from faultferry.service.connection import Connection

Function = TypeVar("Function", bound=Callable[..., Any])


class PartlyDone(Exception):
    """Ends a command with status 1, after printing the result that says what failed."""

    def __init__(self, result: object) -> None:
        self.result = result


def new_app(summary: str) -> typer.Typer:
    gc.set_threshold(50_000)  # at the usual 700, a fifth of the time to import torch goes on looking for garbage
    atexit.register(gc.freeze)  # spares a short command the search for garbage as Python ends
    app = typer.Typer(
        help=summary, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )

    @app.callback()
    def options(
        _: Annotated[
            bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
        ] = False,
    ) -> None:
        pass

    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"FaultFerry {version('faultferry')}")
        raise typer.Exit


def command(app: typer.Typer, **narrowed: type) -> Callable[[Function], Function]:
    """Like `app.command()`, with three additions.

    A pydantic parameter becomes one option for each field. A client parameter becomes the options that find the site.
    What the function returns is printed, as JSON with `--json`. `narrowed` gives parameters a more exact type.
    """

    def register(function: Function) -> Function:
        signature = inspect.signature(function)
        grouped = {p.name: p.annotation for p in signature.parameters.values() if _options_model(p.annotation)}
        grouped |= narrowed
        parameters = [p for p in signature.parameters.values() if p.name not in grouped]
        for kind in sorted(grouped.values(), key=lambda kind: issubclass(kind, Client)):
            parameters += [_option(name, field) for name, field in _fields(kind).items()]
        if signature.return_annotation is not None:
            parameters.append(_parameter("as_json", bool, typer.Option("--json", help="Print JSON."), False))

        def run(as_json: bool = False, **given: Any) -> None:
            try:
                with ExitStack() as clients, notes_with_flags():
                    built = {name: _build(kind, given, clients) for name, kind in grouped.items()}
                    result = function(**built, **given)
            except PartlyDone as partly:
                show(partly.result, as_json=as_json)
                raise typer.Exit(1) from None
            except (FaultFerryError, OSError) as error:
                show_error(error)
                raise typer.Exit(1) from error
            if result is not None:
                show(result, as_json=as_json)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(function.__name__.rstrip("_").replace("_", "-"), help=function.__doc__)(run)
        return function

    return register


def add_commands(app: typer.Typer, *functions: Any) -> None:
    for function in functions:
        command(app)(function)


def _options_model(kind: Any) -> type[BaseModel] | None:
    if isinstance(kind, type) and issubclass(kind, Client):
        return Connection
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def _fields(kind: Any) -> dict[str, FieldInfo]:
    return (_options_model(kind) or BaseModel).model_fields


def _option(name: str, field: FieldInfo) -> inspect.Parameter:
    description = with_flags(field.description or "")
    if field.annotation is bool:
        return _parameter(name, bool | NoneType, typer.Option(f"--{name.replace('_', '-')}", help=description), None)
    if get_origin(field.annotation) is dict:
        entry = typer.Option(f"--{name.removesuffix('s')}", help=f"{description} May be repeated.")
        return _parameter(name, list[str] | NoneType, entry, None)
    kinds = (field.annotation, *get_args(field.annotation))
    kind: Any = next((kind for kind in kinds if kind in (int, float, Path) or get_origin(kind) is Literal), str)
    default = "" if field.default is None else f" [default: {field.default}]"
    # An option that is not given stays None, so that the model's default or the environment applies.
    return _parameter(name, kind | NoneType, typer.Option(help=f"{description}{default}"), None)


def _parameter(name: str, kind: Any, option: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


def _build(kind: Any, given: dict[str, Any], clients: ExitStack) -> object:
    """Take this parameter's options out of `given`."""
    values = {name: value for name in _fields(kind) if (value := given.pop(name)) is not None}
    try:
        return clients.enter_context(kind.connect(Connection(**values))) if issubclass(kind, Client) else kind(**values)
    except ValidationError as error:
        raise FaultFerryError(f"Correct these options: {explain_invalid(error.errors())}.") from None
