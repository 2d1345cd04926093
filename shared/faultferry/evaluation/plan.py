"""The list of trials for a comparison's options."""

from collections.abc import Mapping, Sequence
from itertools import permutations, product

from faultferry.errors import OptionError, RecordingError
from faultferry.evaluation.options import Comparison
from faultferry.evaluation.results import Trial, Variant
from faultferry.methods.table import takes
from faultferry.methods.training_set import required_label
from faultferry.options import Tuning
from faultferry.recordings.names import key
from faultferry.recordings.recording import Recording

Domains = Mapping[str, list[Recording]]


def plan(domains: Domains, comparison: Comparison) -> list[Trial]:
    pairs = _pairs(list(domains), comparison.tasks)
    _check_classes({name: domains[name] for pair in pairs for name in pair})
    choices = product(dict.fromkeys(comparison.mixes), _variants(comparison), pairs, dict.fromkeys(comparison.seeds))
    return [
        Trial(variant=variant, mix=mix, source=source, target=target, seed=seed)
        for mix, variant, (source, target), seed in choices
    ]


def _pairs(names: list[str], tasks: Sequence[str]) -> list[tuple[str, str]]:
    pairs = {f"{source}:{target}": (source, target) for source, target in permutations(names, 2)}
    if not pairs:
        raise RecordingError("A benchmark needs two domains or more. Lay the folder out as <domain>/<label>/<files>.")
    if unknown := [task for task in tasks if task not in pairs]:
        raise OptionError(f"{unknown[0]} is no task. Give `task` SOURCE:TARGET, with two of: {', '.join(names)}.")
    return [pairs[task] for task in dict.fromkeys(tasks or pairs)]


def _check_classes(domains: Domains) -> None:
    classes = {name: {key(required_label(r)) for r in recordings} for name, recordings in domains.items()}
    for name, own in classes.items():
        if missing := set().union(*classes.values()) - own:
            raise RecordingError(
                f"The domain {name} has no {', '.join(sorted(missing))}. Give every domain the same classes, "
                "or pick those that have them with `task`."
            )


def _variants(comparison: Comparison) -> list[Variant]:
    """Each method, followed by a variant for each swept value. Options are swept one at a time."""
    common = comparison.tuning.model_dump(exclude_none=True)
    swept = [change for sweep in comparison.sweeps for change in _changes(sweep)]
    for option in [*common, *dict(swept)]:
        if not any(takes(method, option) for method in comparison.methods):
            raise OptionError(f"None of these methods has {option}. Leave it out, or add a `method` that has it.")
    variants = {}
    for method in comparison.methods:
        own = {option: value for option, value in common.items() if takes(method, option)}
        changed = {f"{method} {option}={value:g}": {option: value} for option, value in swept if takes(method, option)}
        for name, change in {method: {}, **changed}.items():
            variants[name] = Variant(name=name, method=method, settings=own | change)
    return list(variants.values())


def _changes(sweep: str) -> list[tuple[str, float]]:
    option, _, values = sweep.partition("=")
    option = option.replace("-", "_")
    if option not in Tuning.model_fields or not values:
        raise OptionError(
            f"{sweep} cannot be swept. Give `sweep` OPTION=A,B with one of: {', '.join(Tuning.model_fields)}."
        )
    return [(option, getattr(Tuning.parse(**{option: value}), option)) for value in values.split(",")]
