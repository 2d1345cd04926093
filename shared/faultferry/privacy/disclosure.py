"""All that a source model's file holds, and what each part reveals, in plain words. Needs no torch."""

import json
from fnmatch import fnmatch

from faultferry.models.file import ModelFile
from faultferry.models.manifest import Manifest
from faultferry.privacy.results import Item

_LEARNED = "Weights fitted to the training windows. They hold no window as such, but can be probed for one."
# The first pattern that fits a tensor's name applies.
TENSORS = {
    "features.space.mean": "The average spectrum and level of the training data, for each channel.",
    "features.space.scale": "How much each frequency varies, and how much each channel tells the classes apart.",
    "features.space.nuisance": "The main ways in which a class varies. With little data, these follow single windows.",
    "features.source.points": "Each class's average spectrum and level: what each fault looks like on your machine.",
    "features.source.spreads": "How far windows usually lie from their class's average.",
    "features.source.limits": "How far the odder windows of each class lie from its average.",
    "front_end.levels.thresholds": "How each channel's values and steps are distributed, as sixteen means.",
    "features.giveaways": "Which channels training warned of.",
    "features.levels.*": "Which levels tell the classes apart. With little data, these follow single windows.",
    "classifier.level_centres": "How far apart the classes lie by their levels.",
    "features.orders.*": "Nothing. These are the same in every source model.",
    "classifier.part_chances": "How often each class shows impacts at each part.",
    "ranges.*": "Each channel's least and most magnitude, span and clipping, to within a factor of two.",
    "familiarity.centroids": "Each class's average in the network's own features.",
    "familiarity.radius": "How far the odder windows lie from those averages.",
    "front_end.*": "The average level of each channel, or how much it varies.",
    "*.running_*": "The average of a layer's output over the training windows, or its variance.",
    "*.num_batches_tracked": "The number of training steps, which tells roughly how much data there was.",
    "*": _LEARNED,
}
FIELDS = {
    "format": "The version of the file format.",
    "name": "The name that you gave the model.",
    "version": "How many versions of it you have trained, published or not.",
    "architecture": "Which network this is.",
    "method": "Which method trained it.",
    "classes": "Your labels, and so which faults you have recorded.",
    "healthy": "Which label means healthy.",
    "channels": "Your channels' names, and so which sensors the machine has.",
    "units": "The channels' units.",
    "rate": "The sampling rate.",
    "window": "The samples in a window. Unless you chose it, this may be the length of the machine's cycle.",
    "parts": "The names of the parts whose orders you gave, but neither the orders nor any speed.",
    "held_out": "How accurate the model is, which classes were too short to test, and warnings about the data.",
    "privacy": "The guarantee of differential privacy, if there is one.",
    "parent": "Nothing. Only an adapted model has a parent.",
    "non_private": "Nothing. Only an adapted model sets this.",
    "report": "Nothing. Only an adapted model has a report.",
}
NOISY = " It is computed from noisy statistics alone."


def summary_of(manifest: Manifest) -> str:
    """What a partner can and cannot rebuild."""
    can = "A partner with this file learns your classes, sensors and sampling rate, and can "
    cannot = "It states no file name, date, speed or bearing order."
    if manifest.architecture != "spectral-cnn":
        return (
            f"{can}search for signals that the network takes for each class. Those can resemble your recordings, and "
            f"nothing rules out that parts of one are rebuilt from the weights. {cannot}"
        )
    if manifest.privacy:
        held, members = (
            "a noisy outline of each class's spectrum",
            f"Epsilon bounds what it tells of any one {manifest.privacy.unit}.",
        )
    else:
        held = "each class's average spectrum and levels"
        members = (
            "An average of few recordings lies close to each of them, so someone who already holds one may tell that "
            "it trained the model. The membership audit measures that."
        )
    return (
        f"{can}rebuild {held}, as drawn here. That shows how hard the machine runs, where it resonates and what each "
        "fault looks like, and peaks may betray its speed. The partner can make up signals with those spectra, but "
        "cannot rebuild a waveform of yours, since the file has neither phases nor any order in time. "
        f"{cannot} {members}"
    )


def tensors_of(file: ModelFile) -> list[Item]:
    return [
        Item(
            name=name,
            content=f"{tensor.dtype.name} {list(tensor.shape)}",
            reveals=next(words for pattern, words in TENSORS.items() if fnmatch(name, pattern))
            + (NOISY if file.manifest.privacy else ""),
        )
        for name, tensor in sorted(file.tensors.items())
    ]


def fields_of(file: ModelFile) -> list[Item]:
    stored = json.loads(file.manifest_json)
    return [
        Item(name=name, content=json.dumps(stored[name], ensure_ascii=False), reveals=FIELDS[name])
        for name in sorted(stored, key=list(FIELDS).index)
    ]
