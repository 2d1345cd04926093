"""What an owner is told before a model leaves. Needs no torch."""

from typing import Literal

from pydantic import Field, computed_field

from faultferry.models.results import Result

FAILING_AUC = 0.6
LEAKY_AUC = 0.7  # a pass must rule this out

Verdict = Literal["passes", "fails", "too little data to tell"]


class Estimate(Result):
    """With its 95% interval."""

    value: float
    low: float
    high: float

    def shown(self, style: str) -> str:
        return f"{self.value:{style}} (95% interval {self.low:{style}} to {self.high:{style}})"


class MembershipAudit(Result):
    """How well the best of several attacks tells the windows that trained a model from comparable others."""

    members: int = Field(description="The training windows that were attacked.")
    others: int = Field(description="The held-out windows, drawn at random from the same recordings.")
    attack: str | None = Field(None, description="What the best attack looks at.")
    auc: Estimate | None = Field(None, description="0.5 is guessing, and 1 is certainty. Null with too little data.")
    true_positives: Estimate | None = Field(None, description="At 1% false positives. Null with too little data.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        if self.auc and self.auc.low > FAILING_AUC:
            return "fails"
        if self.auc and self.auc.value <= FAILING_AUC and self.auc.high < LEAKY_AUC:
            return "passes"
        return "too little data to tell"

    def findings(self) -> list[str]:
        counts = f"{self.members:,} training windows from {self.others:,} others"
        found = []
        if self.auc:
            found.append(f"Going by {self.attack}, an attacker tells {counts} with AUC {self.auc.shown('.2f')}.")
            rate = self.true_positives.shown(".1%") if self.true_positives else "too little data to tell"
            found.append(f"Training windows found at 1% false positives: {rate}.")
            if self.auc.low > 0.5 and self.verdict != "fails":
                found.append("That is better than guessing, so the model does reveal something of single windows.")
        return [*found, _ADVICE[self.verdict]]


_ADVICE: dict[Verdict, str] = {
    "passes": f"Guessing scores 0.5, and a whole interval above {FAILING_AUC} would fail. Other attacks may do better.",
    "fails": f"The whole interval is above {FAILING_AUC}, so someone who holds a recording could tell that it trained "
    "this model. Add recordings.",
    "too little data to tell": f"The audit cannot tell whether the AUC is above {FAILING_AUC}. That is no reassurance: "
    "the fewer the windows, the more a model reveals of each. Add recordings.",
}


class Item(Result):
    """One tensor, or one field of the manifest."""

    name: str
    content: str = Field(description="A tensor's type and shape, or a field's value.")
    reveals: str


class PrivacyTotal(Result):
    """What this version and all that were ever published from any of the same recordings guarantee together."""

    releases: list[str]
    unprotected: list[str] = Field(description="Those trained without epsilon. With any, there is no guarantee.")
    epsilon: float | None
    delta: float | None

    def findings(self) -> list[str]:
        if self.epsilon is None:
            return [
                f"No differential privacy holds for these recordings, since {', '.join(self.unprotected)} had none."
            ]
        return [
            f"The total over {', '.join(self.releases)} is epsilon {self.epsilon:g} and delta {self.delta:g} for "
            "each window. A whole recording is many windows, and is protected far less."
        ]
