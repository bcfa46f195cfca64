"""The keys of the action-unit presets."""

import operator
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt

from affectjax.config import Config, Section
from affectjax.models import CFLF, Augmentation
from affectjax.models.cflf import Fusion


class ModelConfig(Section):
    width: PositiveInt
    context_width: PositiveInt
    attention_width: PositiveInt
    lstm_width: PositiveInt
    fusion: Fusion = "attention"
    context: bool = True
    mixed_precision: bool = False
    weights: Annotated[str | None, AfterValidator(lambda source: source or None)] = None

    def build(self, outputs: Sequence[str]) -> CFLF:
        return CFLF(len(outputs), **self.model_dump(exclude={"weights"}))


class AUConfig(Config):
    segment_frames: Annotated[int, Field(ge=2)]
    grey: bool
    # These two are not stored at their defaults, so that runs from before them still resume.
    landmarks: Annotated[bool, Field(exclude_if=operator.not_)] = False
    unlabelled_frames: Annotated[PositiveInt, Field(exclude_if=lambda frames: frames == 2)] = 2
    model: ModelConfig
    augment: Augmentation = Augmentation()
