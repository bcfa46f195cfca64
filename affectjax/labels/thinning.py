"""Pretend that less was coded, or that it was coded less well, to test a loss against that."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int


class Coder(NamedTuple):
    """An imagined coder. The default codes every keyframe, and nothing else, without fault."""

    budget: float = 1.0
    """The share of each AU's segments that are coded. A larger budget includes a smaller one."""
    slip: int = 0
    """A keyframe is placed up to this many frames early or late."""
    off_by_one: float = 0.0
    """The chance that an intensity above 0 is one too high or too low."""
    missed_peaks: float = 0.0
    """The chance that a peak is overlooked, so that its valleys are joined."""
    dense: bool = False
    """Also code the frames inside the segments, without fault, where the data has them."""


def miscode(
    places: Int[np.ndarray, " keyframes"],
    values: Float[np.ndarray, " keyframes"],
    coder: Coder,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """One unbroken chain of keyframes as ``coder`` would give it, indexed by their true places."""
    level = np.cumsum(np.diff(values, prepend=values[0]) != 0)  # A plateau's ends go together.
    heights = values[np.unique(level, return_index=True)[1]]
    is_peak = np.zeros(len(heights), bool)
    is_peak[1:-1] = (heights[1:-1] > heights[:-2]) & (heights[1:-1] > heights[2:])
    seen = ~(is_peak & (rng.random(len(heights)) < coder.missed_peaks))[level]
    wrong = (rng.random(len(heights)) < coder.off_by_one) & (heights > 0)
    coded = np.clip(heights + wrong * rng.choice([-1, 1], len(heights)), 0, 5)[level]
    room = (np.diff(places) - 1) // 2  # Keyframes never meet, nor leave the chain.
    slips = rng.integers(-coder.slip, coder.slip + 1, len(places))
    moved = places + np.clip(slips, -np.r_[0, room], np.r_[room, 0])
    return pd.DataFrame({"record": moved, "value": coded}, places)[seen]


def _recode(
    labels: pd.DataFrame, segments: pd.DataFrame, coder: Coder, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For one AU."""
    labels = labels[labels["record"] >= 0].set_index("record", drop=False)
    spans = np.unique(np.sort(segments[["valley", "peak"]].to_numpy()), axis=0)
    keyframes, ends = [], []
    for chain in np.split(spans, np.flatnonzero(spans[1:, 0] != spans[:-1, 1]) + 1):
        places = np.unique(chain)
        keyframes.append(miscode(places, labels["value"][places].to_numpy(), coder, rng))
        coded = keyframes[-1]["record"].tolist()
        ends += zip(coded, coded[1:] or coded, strict=False)
    given = pd.concat(keyframes)
    given = labels.loc[given.index].assign(**given, dense=False).set_index("record", drop=False)
    start, end = rng.permutation(ends)[: max(round(coder.budget * len(ends)), 1)].T
    falling = given["value"][end].to_numpy() < given["value"][start].to_numpy()
    cut = given.loc[start, ["subject", "output"]].assign(
        valley=np.where(falling, end, start), peak=np.where(falling, start, end)
    )
    kept = given.loc[np.union1d(start, end)]
    if coder.dense:
        inner = np.concatenate([np.arange(a + 1, b) for a, b in zip(start, end, strict=True)])
        kept = pd.concat([kept, labels[labels.index.isin(inner)]])
    return kept, cut


def recode(
    labels: pd.DataFrame, segments: pd.DataFrame, records: pd.DataFrame, coder: Coder
) -> dict[str, pd.DataFrame]:
    """The ``labels`` and ``segments`` that ``coder`` would have made; the same every time."""
    parts = [
        _recode(labels[labels["output"] == au], own, coder, np.random.default_rng(number))
        for number, (au, own) in enumerate(segments.groupby("output"))
    ]
    kept, cut = (pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))
    moved_to = records.loc[kept["record"]].set_axis(kept.index)
    kept["frame"], kept["time"] = moved_to["frame"], moved_to["timestamp"]
    return {"labels": kept, "segments": cut}
