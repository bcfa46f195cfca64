"""The keys of the action-unit presets."""

from typing import Annotated

from pydantic import Field, PositiveInt

from affectjax.config import Config, Section
from affectjax.models import Augmentation
from affectjax.models.cflf import Fusion


class ModelConfig(Section):
    width: PositiveInt
    context_width: PositiveInt
    attention_width: PositiveInt
    lstm_width: PositiveInt
    fusion: Fusion = "attention"
    context: bool = True
    mixed_precision: bool = False


class AUConfig(Config):
    segment_frames: Annotated[int, Field(ge=2)]
    grey: bool
    model: ModelConfig
    augment: Augmentation = Augmentation()
