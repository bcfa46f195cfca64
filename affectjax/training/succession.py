"""Decide, output by output, whether a fine-tuned network replaces the one that it started from."""

from collections.abc import Sequence

import pandas as pd

from affectjax.evaluation.validation import Validator
from affectjax.inference.model import Model
from affectjax.losses.objective import Variables
from affectjax.progress import log

_LEAST_RANGE = 2
"""Over a narrower range of labels, a network that has forgotten the movement could win."""


def _errors(pairs: pd.DataFrame) -> pd.Series:
    return (pairs["value"] - pairs["prediction"]).abs().groupby(pairs["output"]).mean()


def outputs_to_keep(
    source: Model, tuned: Variables, coded: Sequence[str], validator: Validator | None
) -> list[str]:
    """Those that the source goes on giving, though they were coded. It logs both scores."""
    shared = [output for output in coded if output in source.inference.outputs]
    if not shared:
        return []
    if validator is None:
        log.warning(
            f"With nobody to validate on, fine-tuning cannot be shown to help, so {source.name} "
            f"still gives {', '.join(shared)}. Code three people or more; or, to take the "
            "fine-tuned network unchecked, set validation_share=0"
        )
        return shared
    pairs, kept = validator.pairs(tuned), []
    before, after = (_errors(one).reindex(shared) for one in (validator.pairs_of(source), pairs))
    ranges = pairs.groupby("output")["value"].max() - pairs.groupby("output")["value"].min()
    for output in shared:
        is_tested = ranges.get(output, 0) >= _LEAST_RANGE
        if is_tested and after[output] < before[output]:
            verdict = "using the fine-tuned network"
        else:
            kept.append(output)
            verdict = "keeping the starting model"
            verdict += "" if is_tested else ", as these people show too little of it to tell"
        scores = f"{before[output]:.2f} at the start, {after[output]:.2f} fine-tuned"
        log.info(f"{output}: validation MAE {scores}; {verdict}")
    return kept
