"""Every action unit's intensity, from one frame."""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array

from affectjax.losses.objective import Variables
from affectjax.models import CFLF, PATCH_NAMES, cut_patches
from affectjax.records import Record
from affectjax.tasks.au import anatomy, geometry
from affectjax.tasks.au.config import AUConfig
from affectjax.tasks.batching import Batcher, BatchPredictor
from affectjax.tasks.face_crops import face_arrays
from affectjax.tasks.parts import Exportable, Inference
from affectjax.tasks.streams import Prediction, Predictor

_BATCH = 32
_SCALE = 0, 5


def column_of(au: str) -> str:
    """OpenFace's name for an action unit's intensity."""
    return f"{au}_r"


@functools.partial(jax.jit, static_argnums=(0, 1))
def _intensities(
    model: CFLF, grey: bool, variables: Variables, crops: Array, landmarks: Array
) -> tuple[Array, Array]:
    patches = jax.vmap(functools.partial(cut_patches, grey=grey))(crops, landmarks)
    values, attention = model.bind(variables)(patches)
    if "calibration" in variables:
        values = geometry.blend(variables["calibration"], landmarks, values)
    return jnp.clip(values, *_SCALE), attention


class AUInference(Inference[AUConfig]):
    @property
    def columns(self) -> list[str]:
        return [column_of(au) for au in self.outputs]

    @property
    def action_units(self) -> tuple[str, ...]:
        return self.outputs

    @property
    def needs_in_sight(self) -> dict[str, frozenset[str]]:
        return {column_of(au): anatomy.parts_that_show(au) for au in self.outputs}

    def predictor(self, variables: Variables, live: bool = False) -> Predictor:
        batcher = Batcher(self._run, variables, face_arrays, 1 if live else _BATCH)
        return BatchPredictor(batcher, self._prediction)

    def exportable(self, variables: Variables, preprocessing: Any, batch: Any) -> Exportable:
        def columns(crops: Array, landmarks: Array) -> dict[str, Array]:
            values, _ = self._run(variables, crops, landmarks)
            return dict(zip(self.columns, values.T, strict=True))

        return Exportable(columns, preprocessing.shapes(batch))

    def plot_ranges(self) -> dict[str, tuple[float, float]]:
        return dict.fromkeys(self.columns, _SCALE)

    def attention_tables(self, mean: Mapping[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        shares = pd.DataFrame(mean["patches"], list(self.outputs), list(PATCH_NAMES[1:]))
        return {"Patch attention": shares}

    def _run(self, variables: Variables, crops: Array, landmarks: Array) -> tuple[Array, Array]:
        networks, config = self.networks(variables), self.config
        results = [
            _intensities(config.model.build(role.outputs), config.grey, weights, crops, landmarks)
            for weights, role in networks
        ]
        if tuple(networks[0].role.gives) == tuple(networks[0].role.outputs) == self.outputs:
            return results[0]
        given = [au if au in role.gives else None for _, role in networks for au in role.outputs]
        order = np.array([given.index(au) for au in self.outputs])
        values, attention = (jnp.concatenate(one, axis=1) for one in zip(*results, strict=True))
        return values[:, order], attention[:, order]

    def _prediction(self, record: Record, results: list[np.ndarray]) -> Prediction:
        values, attention = results
        columns = dict(zip(self.columns, values.tolist(), strict=True))
        return Prediction.of(record, columns, {"patches": attention})
