"""Scores as a table for people."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from affectjax import tasks

_DIFFERENCES_SHOWN = 20


def score_table(scores: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each output, and their mean if there are several; beside the constant's scores."""

    def rows(part: Mapping[str, Any]) -> pd.DataFrame:
        mean = {"mean": part["mean"]} if len(part["outputs"]) > 1 else {}
        return pd.DataFrame({**part["outputs"], **mean}, dtype=float).T

    return rows(scores).join(rows(scores["constant"]).add_prefix("constant "))


def _text(table: pd.DataFrame) -> str:
    return table.to_string(float_format="{:.3f}".format, na_rep="undefined")


def _undefined(scores: Mapping[str, Any]) -> list[str]:
    table = pd.DataFrame(scores["outputs"], dtype=float)
    lines = [
        f"{metric} is undefined for {', '.join(row.index[row.isna()])}, so the mean {metric} "
        f"leaves {'it' if row.isna().sum() == 1 else 'them'} out"
        for metric, row in table.iterrows()
        if row.isna().any()
    ]
    if unvarying := scores.get("unvarying"):
        names = ", ".join(unvarying)
        lines.append(f"The label never varies here, so agreement with it means nothing: {names}")
    if unscored := [output for output in scores["undefined"] if output not in table]:
        lines.append(f"No label to score, so left out of every mean: {', '.join(unscored)}")
    return lines


def format_scores(scores: Mapping[str, Any]) -> str:
    subjects = scores["subjects"]
    details = tasks.task_named(scores["task"]).scoring.describe(scores)
    lines = [
        _text(score_table(scores)),
        "",
        *(
            f"95% interval over subjects, {name}: {low:.3f} to {high:.3f}"
            for name, (low, high) in scores.get("interval", {}).items()
        ),
        *(part if isinstance(part, str) else _text(part) for part in details),
        f"Coded frames or clips: {scores['frames_scored']:,} scored, "
        f"{scores['frames_missed']:,} missed",
        f"Subjects ({len(subjects)}): {', '.join(subjects)}",
    ]
    lines += _undefined(scores)
    if scores.get("in_sample"):
        lines.append("IN-SAMPLE: the run has seen these subjects; expect less on new people.")
    return "\n".join(lines)


def format_agreement(scores: pd.DataFrame, differences: pd.DataFrame, drawn: str) -> str:
    lines = [
        _text(scores.set_index("au").rename_axis(None)),
        "",
        f"low and high bound the ICC's 95% interval, over {drawn}.",
        "bias is the second coder less the first. Unmatched cells have only one coder's intensity.",
        "",
    ]
    if differences.empty:
        return "\n".join([*lines, "They differ nowhere."])
    largest = differences.head(_DIFFERENCES_SHOWN).to_string(index=False)
    return "\n".join([*lines, f"Cells that differ: {len(differences):,}. The largest:", largest])
