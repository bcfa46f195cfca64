"""The action-unit demo: learn three movements from their keyframes."""

import functools
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from affectjax.labels.segments import turning_points
from affectjax.models import cut_patches
from affectjax.models.patches import patch_squares
from affectjax.report import figures
from affectjax.report.page import Section
from affectjax.tasks.au.sampling import SegmentSampler
from affectjax.tasks.face_crops import face_arrays
from affectjax.tasks.parts import TrainingSet
from affectjax.tasks.streams import drain
from affectjax.workflows.demos import Demo, Results
from data_prep.synthetic import curves, expressions
from data_prep.synthetic.portrait import Portrait

_AUS = ("AU02", "AU12", "AU17")
_FRAMES = 250


def _film(stem: Path, portrait: Portrait, held_out: bool, rng: np.random.Generator) -> pd.DataFrame:
    moves = {au: curves.random_curve(rng, _FRAMES, pace=(12, 40)) for au in _AUS}
    video = stem.with_suffix(".mp4")
    expressions.write_clip(video, portrait, {au: one.values for au, one in moves.items()}, rng)
    return expressions.intensity_table(moves, dense=held_out).assign(video=video.name)


def _curves(results: Results) -> Section:
    true = results.data.labels_of([results.subject]).pivot(
        index="time", columns="output", values="value"
    )
    keyframes = true.where(true.apply(lambda column: turning_points(column.to_numpy())))
    predicted = results.predictions.set_index("timestamp").rename(columns=lambda name: name[:4])
    return Section(
        "Predicted and true intensity",
        "A test subject, predicted frame by frame from its video. The dots are its keyframes: for "
        "the training subjects, such frames were the only ones with labels.",
        figures.curves(predicted, true, keyframes),
    )


def _patch_attention(results: Results) -> Section:
    model, data = results.model, results.data
    records = data.read(model.scoring.records_of(data, [results.subject]))
    rows = drain(model.predictor(), records)
    weights = np.mean([row.attention["patches"] for row in rows], axis=0)
    crop, landmarks = face_arrays(records[0])
    centres, sides = map(np.asarray, patch_squares(jax.numpy.asarray(landmarks)))
    return Section(
        "Patch attention",
        "How each action unit weighs the eight patches, on average over that clip: AU02 raises "
        "the brows, AU12 the lip corners and AU17 the chin. The whole face is always used as well.",
        figures.patch_attention(
            crop, centres[1:], sides[1:], dict(zip(_AUS, weights, strict=True))
        ),
    )


def _label_attention(results: Results) -> Section:
    model, config, aus = results.model, results.model.inference.config, results.data.outputs
    tested = TrainingSet(results.data, results.scores["subjects"], {})
    drawn = SegmentSampler(tested, config, aus)(0)

    @jax.jit
    def attend(variables: Any, drawn: Any) -> Any:
        cut = jax.vmap(jax.vmap(functools.partial(cut_patches, grey=config.grey)))
        images = cut(drawn.crops, drawn.landmarks)
        return config.model.build(aus).apply(variables, images, drawn.au, False, method="segments")

    outputs = jax.device_get(attend(model.variables, drawn))
    return Section(
        "Label attention",
        "In training, an LSTM spreads each keyframe's label over the frames of its segment. Each "
        "grey line is a segment of a test subject. All weight on the ends is plain regression.",
        figures.label_attention(outputs.peak_attention, outputs.valley_attention),
    )


def _sections(results: Results) -> list[Section]:
    terms = [name for name in results.log[-1] if name.startswith("loss/")]
    training = Section("Training", "The terms of the loss.", figures.history(results.log, terms))
    trains_it = results.model.config.loss.name == "cflf"
    label_attention = [_label_attention(results)] if trains_it else []
    return [_curves(results), _patch_attention(results), *label_attention, training]


DEMO = Demo("Action units from keyframes", {"steps": 600}, _film, _sections)
