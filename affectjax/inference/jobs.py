"""The work of ``predict`` on one input: measure it, and write what is missing of its files."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from affectjax import parallel, storage, tables
from affectjax.errors import InputError
from affectjax.inference import neutral, overview, summary
from affectjax.inference.inputs import OVERLAY, Input, Unreadable
from affectjax.inference.ledger import Ledger
from affectjax.inference.measure import Measurer
from affectjax.inference.model import Model
from affectjax.labels.clips import Intervals
from affectjax.progress import log
from affectjax.tasks.parts import EVENTS, FRAMES
from affectjax.vision import tracker
from affectjax.vision.align import LANDMARK_COLUMNS
from affectjax.vision.footage import Footage
from affectjax.vision.timeline import Timeline

REPORT = ".html"
_ROWS_PACKED_AT_ONCE = 1024


class Results(NamedTuple):
    tables: dict[str, pd.DataFrame]
    """By the suffix of their files."""
    measurer: Measurer
    timeline: Timeline


def _refuse_shifted(intervals: Intervals, timeline: Timeline) -> None:
    if late := [offset for _, offset in intervals if offset > timeline.last_sure_frame]:
        raise InputError(
            f"it is damaged {timeline.damage[0]}, so offset {late[0]} could be a wrong picture"
        )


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
        timeline, parts = Timeline(), []
        frames = tracker.track(footage.frames(self.count_frame, warn, timeline))
        try:
            for count, frame in enumerate(parallel.interruptible(frames), start=1):
                measurer.push(frame)
                if count % _ROWS_PACKED_AT_ONCE == 0:
                    parts.append(measurer.take())
            measurer.close()
            table = pd.concat([*parts, measurer.take()], ignore_index=True)
            if footage.images:
                names = {n: storage.printable(file.name) for n, file in footage.images.items()}
                table["file"] = table["frame"].map(names)
            _refuse_shifted(intervals or (), timeline)
            found = {FRAMES: neutral.subtract(table, self.resting) if self.resting else table}
            for model in self.models:
                if model.inference.suffix == EVENTS:
                    found[EVENTS] = measurer.events(model.inference.columns)
        except InputError as error:
            raise InputError(error.about(footage.path)) from error
        finally:
            frames.close()
        return Results(found, measurer, timeline)

    def save(
        self, ledger: Ledger, name: str, source: Input, intervals: Intervals | None
    ) -> list[dict[str, Any]]:
        """Write one input's results, unless they are there already. Returns its summary rows."""
        try:
            if isinstance(source, Unreadable):
                raise InputError(source.problem)
            rows = self._save(ledger, name, source, intervals)
        except (InputError, PermissionError, FileNotFoundError) as error:
            rows = [{"error": storage.printable(str(error))}]
        if warning := rows[0].get("warning"):
            log.warning(warning)
        overview.record_outcome(ledger, name, source.path, rows[0].get("error"))
        return [{"video": name, **row} for row in rows]

    def _save(
        self, ledger: Ledger, name: str, footage: Footage, intervals: Intervals | None
    ) -> list[dict[str, Any]]:
        files = [file.name for file in footage.images.values()]
        recipe = self.recipe | {
            "footage": footage.fingerprint(),
            "fps": footage.fps,
            "events": None if intervals is None else storage.fingerprint(intervals),
            "files": storage.fingerprint(files) if files else None,
        }
        pictures = tuple(dict.fromkeys([*self.pictures, *self._pictures_to_renew(ledger, name)]))
        suffixes = [*self.suffixes, *pictures]
        notes = {suffix: ledger.finished(name + suffix, recipe) for suffix in suffixes}
        if (note := notes[suffixes[0]]) and all(notes.values()):
            if note.get("tracking") != tracker.VERSION:
                log.warning(f"An earlier release measured {name}; --overwrite measures it again")
            return note["summary"]
        warnings: list[str] = []
        job = dataclasses.replace(self, pictures=pictures)
        results = job.measure(footage, intervals, warnings.append)
        rows = summary.summarise(results.tables[FRAMES], results.measurer.outputs)
        rows = [row | {"warning": storage.printable("; ".join(warnings)) or None} for row in rows]
        about = {"video": name, "summary": rows, "tracking": tracker.VERSION}
        for suffix in (suffix for suffix in suffixes if not notes[suffix]):
            with ledger.writing(name + suffix, recipe, **about) as file:
                self._write(file, suffix, footage, results)
        return rows

    def _pictures_to_renew(self, ledger: Ledger, name: str) -> list[str]:
        """Those that are there, and would go stale: all but the pictures of another table."""
        notes = {suffix: ledger.note(name + suffix) for suffix in (FRAMES, EVENTS, REPORT, OVERLAY)}
        recipes = {suffix: note["recipe"] for suffix, note in notes.items() if note}
        replaced = [recipes.get(suffix) for suffix in self.suffixes]
        kept = [recipes.get(suffix) for suffix in (FRAMES, EVENTS) if suffix not in self.suffixes]
        return [
            suffix
            for suffix in (REPORT, OVERLAY)
            if suffix in recipes and (recipes[suffix] in replaced or recipes[suffix] not in kept)
        ]

    def _write(
        self, file: storage.AnyPath, suffix: str, footage: Footage, results: Results
    ) -> None:
        if suffix in results.tables:
            unwanted = [] if self.landmarks else LANDMARK_COLUMNS
            table = results.tables[suffix].drop(columns=unwanted, errors="ignore")
            file.write_bytes(tables.to_csv(table))
            return
        from affectjax.report import overlay, page, video  # Matplotlib is slow to load.

        table = results.tables[FRAMES]
        scales = {
            column: scale
            for model in self.models
            for column, scale in model.inference.plot_ranges().items()
        }
        if suffix == OVERLAY:
            overlay.write(footage, table, scales, results.timeline, file)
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
