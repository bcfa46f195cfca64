"""Scores as a table for people."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def score_table(scores: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each output, and their mean if there are several; beside the constant's scores."""

    def rows(part: Mapping[str, Any]) -> pd.DataFrame:
        mean = {"mean": part["mean"]} if len(part["outputs"]) > 1 else {}
        return pd.DataFrame({**part["outputs"], **mean}, dtype=float).T

    return rows(scores).join(rows(scores["constant"]).add_prefix("constant "))


def format_scores(scores: Mapping[str, Any]) -> str:
    subjects = scores["subjects"]
    lines = [
        score_table(scores).to_string(float_format="{:.3f}".format, na_rep="undefined"),
        "",
        *(
            f"95% interval over subjects, {name}: {low:.3f} to {high:.3f}"
            for name, (low, high) in scores.get("interval", {}).items()
        ),
        f"Scored {scores['frames_scored']:,} coded frames, and missed {scores['frames_missed']:,}",
        f"Subjects ({len(subjects)}): {', '.join(subjects)}",
    ]
    if scores["undefined"]:
        lines.append(f"Undefined, and left out of the mean: {', '.join(scores['undefined'])}")
    if "keyframe_icc" in scores["mean"]:
        lines.append("keyframe_icc is on peaks and valleys alone; expect less over all frames.")
    if scores.get("in_sample"):
        lines.append("IN-SAMPLE: the run has seen these subjects; expect less on new people.")
    return "\n".join(lines)
