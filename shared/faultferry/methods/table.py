"""The table of methods."""

from dataclasses import replace
from typing import Any

from faultferry.errors import OptionError
from faultferry.methods.baselines.table import BASELINES
from faultferry.methods.guarded.method import Guarded
from faultferry.methods.method import Method
from faultferry.methods.sfuda import SHOT, Sfuda
from faultferry.options import MethodName, Schedule, Tuning

METHODS: dict[MethodName, Method] = {"guarded": Guarded(), "sfuda": Sfuda(), "shot": SHOT, **BASELINES}


def configured_method(name: MethodName, options: Schedule) -> Any:
    """The method, with those of its settings that `options` change. Raises `OptionError` for one that it lacks."""
    changes = options.model_dump(include=set(Tuning.model_fields), exclude_none=True)
    if unknown := [option for option in changes if not takes(name, option)]:
        raise OptionError(f"The {name} method has no {' or '.join(unknown)}. Leave that out, or use another `method`.")
    method: Any = METHODS[name]
    return replace(method, **changes) if changes else method


def takes(name: MethodName, option: str) -> bool:
    """Whether a method has this one of the options in `Tuning`."""
    return hasattr(METHODS[name], option)


def source_method(name: MethodName) -> MethodName:
    """The method that trains this one's source model. Methods that give the same answer can share one."""
    return (name in BASELINES and BASELINES[name].starts_from) or name
