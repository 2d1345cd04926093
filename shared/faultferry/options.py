"""Options, declared once for the library, the command line and REST."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from faultferry.errors import OptionError, explain_invalid

MIN_WINDOW = 32
MAX_WINDOW = 65_536

MethodName = Literal["guarded", "sfuda", "shot"]
Device = Annotated[Literal["auto", "cpu", "cuda"], Field(description="auto uses CUDA where there is one.")]
Seed = Annotated[int, Field(ge=0, lt=2**32, description="The same seed gives the same result.")]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, **values: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise OptionError(f"Correct these options: {explain_invalid(error.errors())}.") from None


class TrainOptions(Options):
    method: MethodName = Field("guarded", description="sfuda is the paper's recipe, and shot a preset of it.")
    window: int | None = Field(
        None, ge=MIN_WINDOW, le=MAX_WINDOW, description="Samples in a window. By default, chosen from the rate."
    )
    healthy: str | None = Field(
        None, description="The healthy class. By default, the one called healthy, normal or nominal."
    )
    seed: Seed = 0
    device: Device = "auto"


class AdaptOptions(Options):
    method: MethodName | None = Field(None, description="By default, the method that trained the model.")
    seed: Seed = 0
    device: Device = "auto"
