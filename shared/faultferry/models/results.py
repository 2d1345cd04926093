"""What training, adapting and diagnosing tell the user."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

POOR_ACCURACY = 0.9
MOST_EVIDENCE = 4
MOST_HEALTHY_STATES = 64

Split = Literal["recording", "time", "none"]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Examination(Result):
    """How a model did on source data that was kept out of its training. This stays with the owner."""

    confusion: dict[str, dict[str, int]] = Field(description="Windows, by their true class and then the one called.")
    split: dict[str, Split] = Field(description="How each class was held out.")

    @property
    def accuracy(self) -> float | None:
        """The mean over the tested classes."""
        shares = [row[label] / sum(row.values()) for label, row in self.confusion.items()]
        return sum(shares) / len(shares) if shares else None

    @property
    def untested(self) -> list[str]:
        return [label for label in self.split if label not in self.confusion]


class HeldOut(Result):
    """As much of the examination as a target needs to judge a model by."""

    accuracy: float | None = Field(
        ge=0, le=1, description="Mean over the tested classes. With differential privacy, a lower bound on that."
    )
    untested: list[str] = Field(description="The classes with too little data to hold any out.")
    cautions: list[str] = Field(description="Warnings about the data, such as a channel that gives the class away.")

    def warnings(self) -> list[str]:
        found = []
        if self.accuracy is not None and self.accuracy < POOR_ACCURACY:
            found.append(
                f"The source model's held-out accuracy is only {self.accuracy:.0%}, which caps what adaptation can "
                "reach. Check the labels, add recordings, or try a longer window."
            )
        if self.untested:
            found.append(
                f"The source model is untested on {', '.join(self.untested)}: there was too little to hold any out. "
                "Add a second recording, or one at least four windows long."
            )
        return found + self.cautions


class Report(Result):
    """What an adaptation did, judged without labels."""

    outcome: Literal["adapted", "kept"]
    reason: str = Field(description="Why the model was adapted or kept.")
    trusted: bool
    verdict: list[str] = Field(description="Why it is trusted or not.")
    shares: dict[str, float] = Field(description="The estimated share of each class among the windows.")
    unseen: list[str] = Field(description="The classes that these recordings never showed.")
    distance: float = Field(
        description="Of the median window from the source. Over 1 is beyond what it finds familiar."
    )
    advice: list[str] = Field([], description="What would help, such as a speed or a healthy baseline.")
    cautions: list[str] = Field([], description="The source's warnings, such as a channel that gives the class away.")
    baseline_looks_faulty: bool = Field(False, description="Recordings that were labelled healthy look like a fault.")
    baseline_speeds: list[tuple[float, float]] = Field([], description="The ranges of rpm that those recordings hold.")
    healthy_states: int = Field(
        0, ge=0, le=MOST_HEALTHY_STATES, description="How many have limits of their own. 0 if the class's limit serves."
    )
    to_label: list[str] = Field(description="If it is not trusted, the recordings whose labels would help most.")
    problems: list[str] = Field(description="What is wrong with a channel. Such windows are not learned from.")
    recordings: int
    windows: int
    anchors: int = Field(description="How many of the recordings had labels.")
    non_private: bool = Field(False, description="The source's own recordings were used.")


class WindowDiagnosis(Result):
    start: float = Field(description="Seconds from the start of the recording.")
    end: float
    label: str
    confidence: float
    unfamiliar: bool
    stopped: bool = False


class Evidence(Result):
    """One way in which a recording departs from the healthy state."""

    channel: str
    band: tuple[float, float] | None = Field(None, description="In Hz, if the evidence is a change in a band.")
    order: str | None = Field(None, description="The part's name, if the evidence is impacts at its order.")
    strength: float = Field(description="On the scale of the severity.")
    description: str


class Diagnosis(Result):
    """What a model finds in one recording, as a whole and window by window."""

    recording: str
    label: str = Field(description="The nearest known class.")
    confidence: float
    unfamiliar: bool = Field(
        description="The label may be wrong: it is unlike every known class, or its problems could hide a fault."
    )
    stopped: bool = Field(False, description="The machine was not running. Such a recording is unfamiliar too.")
    severity: float = Field(0, description="Rises as the machine moves away from its healthy state. 1 is the limit.")
    evidence: list[Evidence] = Field([], description="What decided it, strongest first.")
    problems: list[str] = Field(description="Channels that are broken or overloaded, and how much went undiagnosed.")
    notes: list[str] = Field([], description="What else bears on it, such as a speed that the baseline lacks.")
    timeline: list[WindowDiagnosis]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> str:
        """What to show people: the label, unless the recording is unfamiliar."""
        if self.stopped:
            return "STOPPED"
        return f"UNFAMILIAR (nearest: {self.label})" if self.unfamiliar else self.label
