"""``--neutral``: measure action units from one person's own resting face."""

import functools
import math
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from affectjax.errors import InputError
from affectjax.labels.baselines import read_baselines
from affectjax.labels.sheet import TABLE_SUFFIXES
from affectjax.vision.footage import Footage, is_image

Resting = dict[str, float]
"""By column. It is NaN where the baseline hides that action unit."""

_ONE_PERSON = "--neutral is one person's resting face; --one-face takes the largest"


class Baseline:
    """A picture or a clip of one person at rest. It is measured once, when it is first needed."""

    def __init__(self, path: Path, measure: Callable[[Footage], pd.DataFrame]) -> None:
        self._footage, self._measure = Footage.at(path), measure

    @functools.cached_property
    def resting(self) -> Resting:
        """The median, so that a blink or a passing smile does not count."""
        table, path = self._measure(self._footage), self._footage.path
        if (people := table["face_id"].nunique()) != 1:
            raise InputError(
                f"--neutral takes a picture or a clip of one face, and {path} has {people}"
                + ("; --one-face takes the largest" if people else "")
            )
        medians = table.filter(regex=r"^AU\d+_r$").median()
        return {str(name): float(value) for name, value in medians.items()}

    @functools.cached_property
    def recipe(self) -> object:
        """What results depend on. A clip need not be measured to know that they are finished."""
        if not is_image(self._footage.path):
            return self._footage.fingerprint()
        return {name: rest for name, rest in self.resting.items() if not math.isnan(rest)}

    def subtract(self, table: pd.DataFrame, warn: Callable[[str], object]) -> pd.DataFrame:
        if (people := table["face_id"].nunique()) > 1:
            raise InputError(f"it has {people} face ids, and {_ONE_PERSON}")
        if hidden := [name for name, rest in self.resting.items() if math.isnan(rest)]:
            warn(f"{self._footage.path} hides {', '.join(hidden)}, whose cells are left empty")
        lowered = {name: table[name] - rest for name, rest in self.resting.items()}
        return table.assign(**{name: one.clip(lower=0).round(4) for name, one in lowered.items()})


def find_baselines(
    given: Path, inputs: Mapping[str, Path], measure: Callable[[Footage], pd.DataFrame]
) -> dict[str, Baseline]:
    """Each input's, by its name: from a table, or else one for them all."""
    if given.suffix.lower() in TABLE_SUFFIXES:
        paths = read_baselines(given, inputs)
        baselines = {path: Baseline(path, measure) for path in set(paths.values())}
        return {name: baselines[path] for name, path in paths.items()}
    baseline = Baseline(given, measure)
    _ = baseline.resting  # If this fails, so would every input.
    return dict.fromkeys(inputs, baseline)
