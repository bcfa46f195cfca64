"""The work of ``predict`` on one input: measure it, and write what is missing of its files."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from affectjax import parallel, storage, tables
from affectjax.errors import InputError
from affectjax.inference import overview, summary
from affectjax.inference.episodes import episodes
from affectjax.inference.inputs import OVERLAY, REPORT, Input, Unreadable
from affectjax.inference.measure import Measurer, as_faceless
from affectjax.inference.model import Model
from affectjax.inference.neutral import Baseline
from affectjax.inference.presence import Presence
from affectjax.labels.clips import Intervals
from affectjax.ledger import Ledger
from affectjax.progress import log
from affectjax.tasks.parts import EPISODES, EVENTS, FRAMES
from affectjax.vision import tracker
from affectjax.vision.align import LANDMARK_COLUMNS
from affectjax.vision.footage import Footage
from affectjax.vision.subject import LargestFace
from affectjax.vision.timeline import Timeline

_ROWS_PACKED_AT_ONCE = 1024
_VERSION = {"tracking": tracker.VERSION, "measuring": 2}
"""It is stored with results. The second rises when their columns or cells change."""


class Own(NamedTuple):
    """The options that differ from one input to the next."""

    intervals: Intervals | None = None
    baseline: Baseline | None = None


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
    one_face: bool = False
    pictures: tuple[str, ...] = ()
    """The suffixes of the report and the overlay, if they are wanted."""
    count_frame: Callable[[], object] = lambda: None
    spotting: Model | None = None
    """If events are to be found: the model that measures blinks and speech."""

    @property
    def suffixes(self) -> list[str]:
        """Those of the tables."""
        wanted = {model.inference.suffix for model in self.models}
        return sorted(wanted | {FRAMES} if self.landmarks else wanted)

    @property
    def recipe(self) -> dict[str, Any]:
        models = [model.fingerprint for model in self.models]
        return {
            "models": models,
            "landmarks": self.landmarks,
            "one_face": self.one_face or None,
            "spot": self.spotting and self.spotting.fingerprint,
        }

    def _track(
        self,
        footage: Footage,
        measurer: Measurer,
        timeline: Timeline,
        warn: Callable[[str], object],
    ) -> tuple[pd.DataFrame, list[int]]:
        """Every row; and the frames in which the one face that was kept is a bystander's."""
        largest, parts, pushed = LargestFace(), [], itertools.count(1)
        frames = tracker.track(footage.frames(self.count_frame, warn, timeline))

        def push(tracked: tracker.TrackedFrame) -> None:
            measurer.push(largest(tracked) if self.one_face else tracked)
            if next(pushed) % _ROWS_PACKED_AT_ONCE == 0:
                parts.append(measurer.take())

        # The tracker sets the pace, so the models take their turn on another thread.
        with contextlib.closing(frames):
            parallel.consume_behind(push, parallel.interruptible(frames))
        measurer.close()
        return pd.concat([*parts, measurer.take()], ignore_index=True), largest.bystanders_frames()

    def measure(
        self, footage: Footage, own: Own | None = None, warn: Callable[[str], object] = log.warning
    ) -> Results:
        (intervals, baseline), timeline = own or Own(), Timeline()
        landmarks = self.landmarks or bool(self.pictures)
        measurer = Measurer(self.models, landmarks, intervals, spotting=self.spotting)
        try:
            table, bystanders = self._track(footage, measurer, timeline, warn)
            _refuse_shifted(intervals or (), timeline)
            table = as_faceless(table, bystanders) if bystanders else table
            table = baseline.subtract(table, warn) if baseline else table
            table = Presence(measurer.action_units)(table)
            if footage.images:
                names = {n: storage.printable(file.name) for n, file in footage.images.items()}
                table["file"] = table["frame"].map(names)
            found = {FRAMES: table}
            for model in self.models:
                if model.inference.suffix == EVENTS:
                    found[EVENTS] = measurer.events(model.inference.columns, bystanders)
        except InputError as error:
            raise InputError(error.about(footage.path)) from error
        return Results(found, measurer, timeline)

    def save(self, ledger: Ledger, name: str, source: Input, own: Own) -> list[dict[str, Any]]:
        """Write one input's results, unless they are there already. Returns its summary rows."""
        try:
            if isinstance(source, Unreadable):
                raise InputError(source.problem)
            rows = self._save(ledger, name, source, own)
        except (InputError, PermissionError, FileNotFoundError) as error:
            rows = [{"error": storage.printable(str(error))}]
        if warning := rows[0].get("warning"):
            log.warning(warning)
        overview.record_outcome(ledger, name, source.path, rows[0].get("error"))
        return [{"video": name, **row} for row in rows]

    def _save(self, ledger: Ledger, name: str, footage: Footage, own: Own) -> list[dict[str, Any]]:
        files = [file.name for file in footage.images.values()]
        recipe = self.recipe | {
            "neutral": own.baseline and own.baseline.recipe,
            "footage": footage.fingerprint(),
            "fps": footage.fps,
            "events": None if own.intervals is None else storage.fingerprint(own.intervals),
            "files": storage.fingerprint(files) if files else None,
        }
        notes = {suffix: ledger.finished(name + suffix, recipe) for suffix in self.suffixes}
        main = notes[self.suffixes[0]]
        is_old = main is not None and not _VERSION.items() <= main.items()
        extras = [*self.pictures, *self._to_renew(ledger, name)]
        # New episodes would not match an old table.
        if any(model.inference.action_units for model in self.models) and not is_old:
            extras.append(EPISODES)
        notes |= {suffix: ledger.finished(name + suffix, recipe) for suffix in extras}
        if main and all(notes.values()):
            if is_old:
                log.warning(f"An earlier release measured {name}; --overwrite measures it again")
            return main["summary"]
        warnings: list[str] = []
        job = dataclasses.replace(self, pictures=tuple({REPORT, OVERLAY}.intersection(extras)))
        results = job.measure(footage, own, warnings.append)
        rows = summary.summarise(results.tables[FRAMES], results.measurer.outputs)
        rows = [row | {"warning": storage.printable("; ".join(warnings)) or None} for row in rows]
        for suffix in (suffix for suffix, note in notes.items() if not note):
            about = {"source": str(footage.path)} if suffix == EPISODES else {"summary": rows}
            with ledger.writing(name + suffix, recipe, video=name, **_VERSION, **about) as file:
                self._write(file, suffix, footage, results, rows)
        return rows

    def _to_renew(self, ledger: Ledger, name: str) -> list[str]:
        """The extras that are there, and would go stale: all but those of another table."""
        extras = EPISODES, REPORT, OVERLAY
        notes = {suffix: ledger.note(name + suffix) for suffix in (FRAMES, EVENTS, *extras)}
        recipes = {suffix: note["recipe"] for suffix, note in notes.items() if note}
        recipes = {suffix: one for suffix, one in recipes.items() if one}  # The index has none.
        replaced = [recipes.get(suffix) for suffix in self.suffixes]
        kept = [recipes.get(suffix) for suffix in (FRAMES, EVENTS) if suffix not in self.suffixes]
        return [
            suffix
            for suffix in extras
            if suffix in recipes and (recipes[suffix] in replaced or recipes[suffix] not in kept)
        ]

    def _write(
        self,
        file: storage.AnyPath,
        suffix: str,
        footage: Footage,
        results: Results,
        rows: list[dict[str, Any]],
    ) -> None:
        """``rows`` are those of the summary."""
        if suffix == EPISODES:
            file.write_bytes(tables.to_csv(episodes(results.tables[FRAMES])))
            return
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
        if EVENTS in results.tables:
            more.append(
                page.Section("Events", "Frames count from 1.", table=results.tables[EVENTS])
            )
        for attention in results.measurer.attention.values():
            sections = page.attention_sections(
                attention.tables(), "The mean over all faces and frames."
            )
            more += [section._replace(folded=True) for section in sections]
        names, described = [model.short_name for model in self.models], overview.as_table(rows)
        file.write_bytes(
            video.report(footage, table, described, episodes(table), scales, names, more)
        )
