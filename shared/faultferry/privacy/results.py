"""What an owner is told before a model leaves. Needs no torch."""

import math
from statistics import NormalDist, harmonic_mean
from typing import Literal

from pydantic import Field, computed_field

from faultferry.models.results import Result

FAILING_AUC = 0.6
LEAKY_AUC = 0.7  # a pass must rule this out
FOLDS = 4
SANE_EPSILON = 8  # the most with which a guarantee stands in for a pass
# An attacker's edge falls about as the data to the power of -1 / GROWTH. docs/privacy.md has the measurement.
AIMED_AUC, GROWTH = 0.57, 4 / 3
LEAST_NEEDED = 40  # recordings of a class. With two classes, fewer seldom give a narrow enough interval.

Verdict = Literal["passes", "fails", "too little data to tell"]


class Estimate(Result):
    """With its 95% interval."""

    value: float
    low: float
    high: float

    def shown(self, style: str) -> str:
        return f"{self.value:{style}} (95% interval {self.low:{style}} to {self.high:{style}})"


class MembershipAudit(Result):
    """How well the best of several attacks tells the windows, and the recordings, that trained a model from others."""

    members: int = Field(description="The windows that were attacked as training windows.")
    others: int = Field(description="Those attacked as held-out ones. Each window is both, in turn.")
    attack: str | None = Field(None, description="What the best attack on single windows looks at.")
    auc: Estimate | None = Field(None, description="0.5 is guessing, and 1 is certainty. Null with too little data.")
    true_positives: Estimate | None = Field(None, description="At 1% false positives. Null with too little data.")
    recordings: dict[str, int] = Field({}, description="How many of each class. Clips that overlap count as one.")
    longest_recording: int | None = Field(None, description="In windows. Null for a version that 0.1.0 trained.")
    recording_attack: str | None = Field(None, description="What the best attack on whole recordings looks at.")
    recording_auc: Estimate | None = Field(None, description=f"Null if a class has under {FOLDS} recordings.")
    private_accuracy: float | None = Field(
        None, description=f"Held out, of a trial model at epsilon {SANE_EPSILON}, where that would be the way out."
    )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        """The worse of those on windows and on recordings."""
        aucs = self.auc, self.recording_auc
        if any(auc and auc.low > FAILING_AUC for auc in aucs):
            return "fails"
        if all(auc and auc.value <= FAILING_AUC and auc.high < LEAKY_AUC for auc in aucs):
            return "passes"
        return "too little data to tell"

    def recordings_needed(self) -> int:
        """About how many of each class would pass, if they are like these."""
        worst = max((auc.value for auc in (self.auc, self.recording_auc) if auc), default=0.5)
        shift, allowed = map(NormalDist().inv_cdf, (min(max(worst, 0.5), 0.99), AIMED_AUC))
        usual = harmonic_mean(self.recordings.values())
        needed = max(usual * max(shift / allowed, 1.2) ** GROWTH, LEAST_NEEDED)
        return 10 * math.ceil(needed / 10)

    def findings(self) -> list[str]:
        found = []
        if self.auc:
            found.append(
                f"Going by {self.attack}, an attacker tells single training windows from others with AUC "
                f"{self.auc.shown('.2f')}."
            )
        if self.true_positives:
            found.append(f"Training windows found at 1% false positives: {self.true_positives.shown('.1%')}.")
        if self.recording_auc:
            found.append(
                f"Going by {self.recording_attack}, one who holds whole recordings tells them with AUC "
                f"{self.recording_auc.shown('.2f')}."
            )
        elif self.recordings:
            found.append(f"Whole recordings were not attacked, which takes {FOLDS} of each class.")
        else:
            found.append("An earlier release trained this version, and did not attack whole recordings.")
        return [*found, _MEANINGS[self.verdict]]


_MEANINGS: dict[Verdict, str] = {
    "passes": f"Guessing scores 0.5, and a pass is at most {FAILING_AUC}. Other attacks may do better.",
    "fails": f"A whole interval is above {FAILING_AUC}, so someone who holds a recording could tell that it trained "
    "this model.",
    "too little data to tell": f"The audit cannot show that both AUCs are at most {FAILING_AUC}. That is no "
    "reassurance: the fewer the recordings, the more a model reveals of each.",
}


class Item(Result):
    """One tensor, or one field of the manifest."""

    name: str
    content: str = Field(description="A tensor's type and shape, or a field's value.")
    reveals: str


class ClassSpectra(Result):
    """Each class's average power spectral density, as the file holds it."""

    hertz: list[float]
    decibels: dict[str, dict[str, list[float]]] = Field(
        description="By channel and class, against 1 unit squared a Hz."
    )


class PrivacyTotal(Result):
    """What this version and all that were ever published from any of the same recordings guarantee together."""

    releases: list[str]
    unprotected: list[str] = Field(description="Those trained without epsilon. With any, there is no guarantee.")
    epsilon: float | None = Field(description="For each window.")
    delta: float | None
    recording_epsilon: float | None = Field(None, description="For the longest recording as a whole, at that delta.")

    def findings(self) -> list[str]:
        if self.epsilon is None:
            return [
                f"No differential privacy holds for these recordings, since {', '.join(self.unprotected)} had none."
            ]
        total = f"The total over {', '.join(self.releases)} is epsilon {self.epsilon:g} and delta {self.delta:g}"
        if self.recording_epsilon == self.epsilon:
            return [f"{total} for each whole recording."]
        if self.recording_epsilon is None:
            return [f"{total} for each window. A whole recording is many windows, and is protected far less."]
        found = f"For the longest recording as a whole it is epsilon {self.recording_epsilon:,.1f}"
        if self.recording_epsilon > SANE_EPSILON:
            found += ", which promises little or nothing. `privacy_unit` recording protects whole recordings"
        return [f"{total} for each window.", f"{found}."]
