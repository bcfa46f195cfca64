"""The keys of the micro-expression presets."""

import operator
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from affectjax.config import Config, Section, Share
from affectjax.models.gacnn import GACNN, Layer


class ModelConfig(Section):
    width: PositiveInt
    layer: Layer = "gat"
    node_identity: bool
    dropout: Share

    def build(self, outputs: Sequence[str]) -> GACNN:
        return GACNN(len(outputs), **self.model_dump())


class GraphConfig(Section):
    select_frames: bool = True
    most_frames: NonNegativeInt
    location: Literal["position", "displacement"]
    flow: Literal["magnitude", "signed"]
    # It is not stored at its default, so that runs from before it still resume.
    detrend: Annotated[bool, Field(exclude_if=operator.not_)] = False


class MicroConfig(Config):
    alpha: NonNegativeFloat = 4.0
    balance: bool = True
    borrow_classes: tuple[str, ...] = ()
    graph: GraphConfig
    model: ModelConfig
