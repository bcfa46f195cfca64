"""The valence demo: lip corners that rise and fall, rated from -1 to 1."""

from pathlib import Path

import numpy as np
import pandas as pd

from affectjax.records import decode_crop
from affectjax.report import figures
from affectjax.report.page import Section
from affectjax.tasks.streams import drain
from affectjax.workflows.demos import Demo, Results
from data_prep.synthetic import curves, expressions
from data_prep.synthetic.portrait import Portrait

_FRAMES = 250
_RATED_EVERY = 5


def _film(stem: Path, portrait: Portrait, held_out: bool, rng: np.random.Generator) -> pd.DataFrame:
    up, down, brows = (curves.random_curve(rng, _FRAMES, pace=(15, 45)).values for _ in range(3))
    valence, video = up - down, stem.with_suffix(".mp4")
    strengths = {"AU12": valence.clip(0), "AU15": (-valence).clip(0), "AU02": brows}
    expressions.write_clip(video, portrait, strengths, rng)
    trace = pd.DataFrame(
        {"time": np.arange(_FRAMES) / expressions.FPS, "valence": valence.round(3)}
    )
    return trace[:: 1 if held_out else _RATED_EVERY].assign(video=video.name)


def _sections(results: Results) -> list[Section]:
    model, data = results.model, results.data
    true = data.labels_of([results.subject]).set_index("time")["value"].rename("valence")
    records = data.read(model.scoring.records_of(data, [results.subject]))
    rows = sorted(drain(model.predictor(), records), key=lambda row: row.frame)
    shown = {"lowest": true.argmin(), "neutral": true.abs().argmin(), "highest": true.argmax()}
    faces = {
        f"{name}: {true.iloc[i]:.2f}": (
            decode_crop(records[i]["crop"]),
            rows[i].attention["spatial"],
        )
        for name, i in shown.items()
    }
    weights = np.stack([row.attention["temporal"] for row in rows])
    return [
        Section(
            "Predicted and true valence",
            "A test subject. The lip corners carry the valence; the brows are a distraction.",
            figures.curves(results.predictions.set_index("timestamp"), true.to_frame()),
        ),
        Section(
            "Spatial attention",
            "How much of the feature map passes at each place, in three frames of that clip.",
            figures.spatial_attention(faces, model.inference.config.input.view),
        ),
        Section(
            "Temporal attention",
            "Each column is the window around one frame, and shows the weight of each frame in it.",
            figures.temporal_attention(true, weights),
        ),
        Section(
            "Training",
            "The spatial network trains first; then, on its frozen features, the temporal one.",
            figures.history(results.log, ["loss", "validation/ccc"]),
        ),
    ]


DEMO = Demo("Continuous valence", {"steps": 1000}, _film, _sections)
