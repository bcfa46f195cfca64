"""The keys of the valence presets."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveInt, model_validator

from affectjax.config import Config, Section, Share
from affectjax.models import STAN, Augmentation


def _odd(length: int) -> int:
    if length % 2 == 0:
        raise ValueError("a centred window has an odd length")
    return length


class ModelConfig(Section):
    width: PositiveInt
    fc_width: PositiveInt
    attention_after: Annotated[int, Field(ge=0, le=5)] = 4
    attention_width: PositiveInt
    gru_width: PositiveInt
    temporal_attention: bool = True
    dropout: Share
    batch_norm: bool = False
    mixed_precision: bool = False

    def build(self, outputs: Sequence[str]) -> STAN:
        return STAN(len(outputs), **self.model_dump())


class InputConfig(Section):
    view: Annotated[float, Field(gt=0, le=1)]
    size: Annotated[int, Field(gt=0, multiple_of=32)]
    grey: bool


class ValenceConfig(Config):
    weights: str
    window: Annotated[PositiveInt, AfterValidator(_odd)]
    joint: bool = False
    delay: NonNegativeFloat | Literal["data", "estimate"] = "data"
    input: InputConfig
    model: ModelConfig
    augment: Augmentation = Augmentation()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.weights and self.model.batch_norm:
            raise ValueError(
                "weights are for a VGG-16 without batch norm; set model.batch_norm=false"
            )
        return self
