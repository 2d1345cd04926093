"""Options, declared once for the library, the command line and REST."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from faultferry.errors import OptionError, explain_invalid

MIN_WINDOW = 32
MAX_WINDOW = 65_536

BaselineName = Literal[
    "cnn",
    "deep-coral",
    "deep-mmd",
    "dan",
    "dan-mmd",
    "dant-s",
    "dant-st",
    "small-cnn",
    "basic-transformer",
    "enhanced-transformer",
    "cnn-jmmd",
    "transformer-jmmd",
]
MethodName = Literal["guarded", "sfuda", "shot", BaselineName]
PrivacyUnit = Literal["window", "recording"]
Device = Annotated[Literal["auto", "cpu", "cuda"], Field(description="auto uses CUDA where there is one.")]
Seed = Annotated[
    int, Field(ge=0, lt=2**32, description="The same seed gives the same result, unless there is an epsilon.")
]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, **values: object) -> Self:
        """Return the options, or raise one `OptionError` that names every bad value."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise OptionError(f"Correct these options: {explain_invalid(error.errors())}.") from None


class Schedule(Options):
    """Changes to a published method's training. What is left out stays as published."""

    learning_rate: float | None = Field(None, gt=0, le=1, description="By default, the published one.")
    epochs: int | None = Field(None, ge=1, le=10_000, description="By default, the published number.")
    epoch_windows: int | None = Field(
        None, ge=1, description="The most windows of a domain that an epoch draws. By default, all of them."
    )


class Tuning(Schedule):
    label_weight: float | None = Field(None, ge=0, le=100, description="lambda1, the weight of the pseudo-labels.")
    information_weight: float | None = Field(
        None, ge=0, le=100, description="lambda2, the weight of the mutual information."
    )


class TrainOptions(Schedule):
    method: MethodName = Field(
        "guarded", description="sfuda is the paper's recipe, and shot a preset of it. The rest are non-private."
    )
    window: int | None = Field(
        None,
        ge=MIN_WINDOW,
        le=MAX_WINDOW,
        description="Samples in a window. By default, chosen from the rate and the cycle.",
    )
    healthy: str | None = Field(
        None, description="The healthy class. By default, the one called healthy, normal, nominal, OK or good."
    )
    epsilon: float | None = Field(
        None, ge=0.01, le=100, description="Train with differential privacy. Smaller is more private."
    )
    privacy_unit: PrivacyUnit = Field(
        "window", description="What epsilon protects. Choose recording if you have dozens of each class."
    )
    seed: Seed = 0
    device: Device = "auto"

    @field_validator("privacy_unit")
    @classmethod
    def _needs_an_epsilon(cls, unit: PrivacyUnit, others: ValidationInfo) -> PrivacyUnit:
        if unit == "recording" and not others.data.get("epsilon"):
            raise ValueError("a unit protects nothing by itself, so give `epsilon` too")
        return unit


class AdaptOptions(Tuning):
    method: MethodName | None = Field(None, description="By default, the method that trained the model.")
    seed: Seed = 0
    device: Device = "auto"
    non_private: bool = Field(False, description="Acknowledge that the method trains on the source's own recordings.")
