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


def _task_details(scores: Mapping[str, Any]) -> list[str]:
    if "recordings" in scores:
        each = pd.DataFrame(scores["recordings"]).set_index(["video", "subject", "output"])
        mean = ", ".join(f"{k} {v:.3f}" for k, v in scores["mean_over_recordings"].items())
        return ["The scores above are pooled. By recording:", _text(each), f"Mean: {mean}", ""]
    if "confusion" in scores:
        counts = pd.DataFrame(scores["confusion"]).T.rename_axis(index="true", columns="predicted")
        return [_text(counts), ""]
    return []


def _text(table: pd.DataFrame) -> str:
    return table.to_string(float_format="{:.3f}".format, na_rep="undefined")


def format_scores(scores: Mapping[str, Any]) -> str:
    subjects = scores["subjects"]
    lines = [
        _text(score_table(scores)),
        "",
        *(
            f"95% interval over subjects, {name}: {low:.3f} to {high:.3f}"
            for name, (low, high) in scores.get("interval", {}).items()
        ),
        *_task_details(scores),
        f"Coded frames or clips: {scores['frames_scored']:,} scored, "
        f"{scores['frames_missed']:,} missed",
        f"Subjects ({len(subjects)}): {', '.join(subjects)}",
    ]
    if scores["undefined"]:
        lines.append(f"Undefined, and left out of the mean: {', '.join(scores['undefined'])}")
    if "keyframe_icc" in scores["mean"]:
        lines.append("keyframe_icc is on peaks and valleys alone; expect less over all frames.")
    if scores.get("in_sample"):
        lines.append("IN-SAMPLE: the run has seen these subjects; expect less on new people.")
    return "\n".join(lines)
