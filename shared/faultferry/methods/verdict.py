"""Whether the default method's result can be trusted, and why, in plain words."""

from torch import Tensor

from faultferry.methods.matching import Matching
from faultferry.methods.method import Adaptation
from faultferry.models.manifest import Manifest

CLEAR_LEAD = 1.5
MOST_RELABELLED = 0.1
MOST_STRAYS = 0.01
UNTESTED = "Nothing here shows whether the other classes would be told apart on this asset."


def judge_too_little(length: float, needed: int, manifest: Manifest) -> Adaptation:
    seconds = manifest.window / manifest.rate
    reason = (
        f"There is too little to adapt on: {length * seconds:.3g} s of signal, where {needed * seconds:.3g} s "
        f"({needed} windows) are needed."
    )
    return Adaptation(False, reason, ["There is too little data to judge by. Record more."])


def judge_kept(manifest: Manifest) -> Adaptation:
    advice = f' If they are all "{manifest.healthy}", give them as anchors.' if manifest.healthy else ""
    return Adaptation(False, f"The recordings show one state, or states too alike to name safely.{advice}", [UNTESTED])


def judge_anchored() -> Adaptation:
    return Adaptation(True, "The recordings show no clear second state, so only the anchors were learned.", [UNTESTED])


def judge_matched(matching: Matching, matched: Tensor, filtered: Tensor, learned: Tensor) -> Adaptation:
    """`matched` and `filtered` are the labels of the `learned` windows before and after filtering."""
    doubts = []
    if matching.lead < CLEAR_LEAD:
        doubts.append("The states could be matched to the classes in another way nearly as well.")
    if (relabelled := float((matched != filtered).float().mean())) > MOST_RELABELLED:
        doubts.append(f"The states overlap: {relabelled:.0%} of the windows lie nearer another state than their own.")
    if (strays := 1 - float(learned.float().mean())) > MOST_STRAYS:
        doubts.append(
            f"{strays:.0%} of the windows are nearest the healthy class, but unlike the healthy state. They may be "
            "wear or a new fault, so they were not learned from."
        )
    grounds = ["The states lie well apart, and one way of matching them to the classes is clearly the best."]
    return Adaptation(True, f"The recordings show {len(filtered.unique())} distinct states.", doubts, grounds)
