"""The work of ``predict`` on one input: measure it, and write what is missing of its files."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from affectjax import parallel, storage, tables
from affectjax.errors import InputError
from affectjax.inference import neutral, summary
from affectjax.inference.inputs import OVERLAY
from affectjax.inference.ledger import Ledger
from affectjax.inference.measure import Measurer
from affectjax.inference.model import Model
from affectjax.labels.clips import Intervals
from affectjax.progress import log
from affectjax.tasks.parts import EVENTS, FRAMES
from affectjax.vision.align import LANDMARK_COLUMNS
from affectjax.vision.footage import Footage

REPORT = ".html"
_ROWS_PACKED_AT_ONCE = 1024
_FRAMES_AHEAD = 4


class Results(NamedTuple):
    tables: dict[str, pd.DataFrame]
    """By the suffix of their files."""
    measurer: Measurer


@dataclasses.dataclass(frozen=True)
class Job:
    models: list[Model]
    landmarks: bool = False
    resting: dict[str, float] | None = None
    pictures: tuple[str, ...] = ()
    """The suffixes of the report and the overlay, if they are wanted."""
    count_frame: Callable[[], object] = lambda: None

    @property
    def suffixes(self) -> list[str]:
        """Those of the tables."""
        wanted = {model.inference.suffix for model in self.models}
        return sorted(wanted | {FRAMES} if self.landmarks else wanted)

    @property
    def recipe(self) -> dict[str, Any]:
        models = [model.fingerprint for model in self.models]
        return {"models": models, "landmarks": self.landmarks, "neutral": self.resting}

    def measure(
        self,
        footage: Footage,
        intervals: Intervals | None = None,
        warn: Callable[[str], object] = log.warning,
    ) -> Results:
        measurer = Measurer(self.models, self.landmarks or bool(self.pictures), intervals)
        frames, parts = (
            parallel.read_ahead(footage.frames(self.count_frame, warn), _FRAMES_AHEAD),
            [],
        )
        try:
            for frame in parallel.interruptible(frames):
                measurer.push(frame)
                if frame.number % _ROWS_PACKED_AT_ONCE == 0:
                    parts.append(measurer.take())
            measurer.close()
            table = pd.concat([*parts, measurer.take()], ignore_index=True)
            found = {FRAMES: neutral.subtract(table, self.resting) if self.resting else table}
            for model in self.models:
                if model.inference.suffix == EVENTS:
                    found[EVENTS] = measurer.events(model.inference.columns)
        except InputError as error:
            raise InputError(error.about(footage.path)) from error
        finally:
            frames.close()
        return Results(found, measurer)

    def save(
        self, ledger: Ledger, name: str, footage: Footage, intervals: Intervals | None
    ) -> list[dict[str, Any]]:
        """Write one input's results, unless they are there already. Returns its summary rows."""
        try:
            recipe = self.recipe | {
                "footage": footage.fingerprint(),
                "fps": footage.fps,
                "events": None if intervals is None else storage.fingerprint(intervals),
            }
            suffixes = [*self.suffixes, *self.pictures]
            notes = {suffix: ledger.finished(name + suffix, recipe) for suffix in suffixes}
            if (note := notes[suffixes[0]]) and all(notes.values()):
                rows = note["summary"]
            else:
                warnings: list[str] = []
                results = self.measure(footage, intervals, warnings.append)
                rows = summary.summarise(results.tables[FRAMES], results.measurer.outputs)
                rows = [row | {"warning": "; ".join(warnings) or None} for row in rows]
                for suffix in (suffix for suffix in suffixes if not notes[suffix]):
                    with ledger.writing(name + suffix, recipe, summary=rows) as file:
                        self._write(file, suffix, footage, results)
            if warning := rows[0]["warning"]:
                log.warning(warning)
        except (InputError, PermissionError, FileNotFoundError) as error:
            rows = [{"error": str(error)}]
        return [{"video": name, **row} for row in rows]

    def _write(self, file: Any, suffix: str, footage: Footage, results: Results) -> None:
        if suffix in results.tables:
            unwanted = [] if self.landmarks else LANDMARK_COLUMNS
            table = results.tables[suffix].drop(columns=unwanted, errors="ignore")
            file.write_bytes(tables.to_csv(table))
            return
        from affectjax.report import page, video  # Matplotlib is slow to load.

        table = results.tables[FRAMES]
        scales = {
            column: scale
            for model in self.models
            for column, scale in model.inference.plot_ranges().items()
        }
        if suffix == OVERLAY:
            video.overlay(footage, table, scales, file)
            return
        more = []
        for attention in results.measurer.attention.values():
            more += page.attention_sections(
                attention.tables(), "The mean over all faces and frames."
            )
        if EVENTS in results.tables:
            more.append(
                page.Section("Events", "Frames count from 1.", table=results.tables[EVENTS])
            )
        names = [model.short_name for model in self.models]
        file.write_bytes(video.report(footage, table, scales, names, more))
