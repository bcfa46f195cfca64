"""CCC, Pearson and RMSE, pooled and by recording."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from affectjax import metrics
from affectjax.labels import traces
from affectjax.labels.locate import TRACK
from affectjax.records import Dataset
from affectjax.tasks.parts import Scoring, Statistics
from affectjax.tasks.parts.scoring import by_output
from affectjax.tasks.valence.config import ValenceConfig


class ValenceScoring(Scoring[ValenceConfig]):
    metrics: ClassVar = {"ccc": metrics.ccc, "pearson": metrics.pearson, "rmse": metrics.rmse}

    def pair(
        self, data: Dataset, labels: pd.DataFrame, predictions: pd.DataFrame, statistics: Statistics
    ) -> pd.DataFrame:
        """Labels stay put; each meets the prediction for the frame that was being rated."""
        delay = data.coding["delay"] if self.config.delay == "data" else statistics["delay"]
        frames = data.table("faces").drop_duplicates(["video", "frame"]).groupby("video")
        tracks = dict(list(predictions.groupby(TRACK)))
        paired = labels[labels["output"].isin(self.outputs)].assign(prediction=np.nan)
        for (video, face_id, output), rows in paired.groupby([*TRACK, "output"]):
            if (video, face_id) in tracks:
                timeline = frames.get_group(video)
                by_frame = tracks[video, face_id].set_index("frame")[str(output)]
                clock = timeline["timestamp"].to_numpy()
                values = by_frame.reindex(timeline["frame"]).to_numpy(float)
                rated = np.clip(rows["time"].to_numpy() - delay, clock[0], clock[-1])
                paired.loc[rows.index, "prediction"] = traces.sample(clock, values, rated, math.inf)
        return paired

    def details(self, pairs: pd.DataFrame) -> dict[str, Any]:
        recordings = pairs.groupby(["name", "subject"])
        each = [
            {"video": video, "subject": subject, "output": output, **scores}
            for (video, subject), rows in recordings
            for output, scores in by_output(self.metrics, rows).items()
        ]
        mean = pd.DataFrame(each)[list(self.metrics)].mean().to_dict()
        return {"recordings": each, "mean_over_recordings": mean}

    @staticmethod
    def describe(scores: Mapping[str, Any]) -> list[str | pd.DataFrame]:
        each = pd.DataFrame(scores["recordings"]).set_index(["video", "subject", "output"])
        mean = ", ".join(f"{k} {v:.3f}" for k, v in scores["mean_over_recordings"].items())
        return ["The scores above are pooled. By recording:", each, f"Mean: {mean}", ""]
