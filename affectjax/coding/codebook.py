"""The label table, changed a cell at a time. The file is the truth, whoever last saved it."""

import collections
import contextlib
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs

from affectjax import storage, tables
from affectjax.coding.grid import Grid, write_durably
from affectjax.errors import InputError
from affectjax.labels import cells
from affectjax.labels.codes import TO_CODE, aus_in, code_in, read_codes
from affectjax.labels.paths import path_from
from affectjax.labels.sheet import TEXT_SUFFIXES, Sheet, read_sheet
from affectjax.labels.table import person_key

_PLACE = "video", "subject", "face_id", "frame"


class Track(NamedTuple):
    """One face in one video."""

    video: Path
    face_id: int


class Cell(NamedTuple):
    track: Track
    frame: int
    au: str


class Codebook:
    def __init__(self, path: Path, rates: dict[Path, float] | None = None) -> None:
        """``rates`` are those of the footage that has none of its own."""
        if path.suffix.lower() not in TEXT_SUFFIXES:
            raise InputError(f"codes are saved as text, so --out names a .csv file, not {path}")
        self.path, self._rates, self._thread_lock = path.absolute(), rates or {}, threading.Lock()
        self._saved_here: dict[Cell, str] = {}
        self._named_here: dict[Track, str] = {}
        self._content: bytes | None = None
        self.new_columns: Sequence[str] = ()
        """The AUs that get a column with the first code."""
        self._refresh()

    def aus(self) -> list[str]:
        """Those that had a column when the file was last read."""
        with self._current():
            return self._aus

    def codes(self, track: Track) -> dict[str, dict[int, str]]:
        """By AU and frame."""
        with self._current():
            return {au: dict(own) for au, own in self._codes[track].items()}

    def subjects(self) -> dict[Track, str]:
        with self._current():
            return dict(self._subjects)

    def counts(self, aus: Sequence[str]) -> dict[Track, collections.Counter[str]]:
        """How often each track has each code, for these AUs."""
        with self._current():
            return {
                track: collections.Counter(
                    code for au in aus for code in by_au.get(au, {}).values()
                )
                for track, by_au in self._codes.items()
            }

    def set(self, cell: Cell, code: str, was: str, subject: str | None = None) -> None:
        """Change a cell that still holds what it ``was``. A nameless face needs a ``subject``."""
        with self._editing():
            if (now := self._code(cell)) not in (was, code):
                raise InputError(
                    f"{cell.au} in frame {cell.frame} was meanwhile changed to {now or 'nothing'}, "
                    "in another tab or a spreadsheet; press the key again to replace that"
                )
            if cell.track not in self._subjects:
                self._name(cell.track, subject or "")
            self._put(cell, code_in(code))
            subject = self._subjects[cell.track]
        self._saved_here[cell], self._named_here[cell.track] = code, subject

    def name(self, track: Track, subject: str) -> None:
        with self._editing():
            self._name(track, subject)

    def lost(self) -> dict[Cell, str]:
        """Codes saved here that are gone, as when a spreadsheet saves its older copy."""
        with self._current():
            return self._lost()

    def settle_lost(self, restore: bool) -> None:
        with self._editing():
            for cell, code in self._lost().items():
                if not restore:
                    del self._saved_here[cell]
                    continue
                if cell.track not in self._subjects:
                    self._name(cell.track, self._named_here[cell.track])
                self._put(cell, code)

    def take_rows(self, sheet: Sheet) -> None:
        """Copy another table's frames, with all their columns, unless this one has them."""
        theirs = read_codes(sheet)
        headings = dict(zip(sheet.cells.columns, filter(None, sheet.layout.heading), strict=True))
        with self._editing():
            for written, one in zip(
                sheet.cells.to_dict("records"), theirs.to_dict("records"), strict=True
            ):
                track, frame = Track(one["path"], int(one["face_id"])), int(one["frame"])
                if (track, frame) not in self._rows:
                    texts = {headings[str(name)]: text for name, text in written.items()}
                    texts |= {headings["video"]: self._name_of(track.video)}
                    texts |= {headings["frame"]: str(frame)}
                    self._grid.append(texts)
                else:
                    for au in aus_in(theirs):
                        if one[au] and au not in self._aus:
                            self._grid.set(self._rows[track, frame][0], au, one[au])
        self._content = None

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        with self._thread_lock:
            self._refresh()
            yield

    @contextlib.contextmanager
    def _editing(self) -> Iterator[None]:
        # Against another server. The lock lies elsewhere, to leave the user's folder clean.
        name = storage.fingerprint(bytes(self.path.resolve()))
        lock = platformdirs.user_cache_path("affectjax") / "locks" / name
        with storage.locked(lock, wait=True), self._current():
            before, self._content = self._content, None  # Until it is saved, memory is suspect.
            yield
            if self._read() != before:
                raise InputError(
                    f"{self.path.name} was saved by another program just now; try again"
                )
            write_durably(self.path.resolve(), content := self._grid.to_bytes())
            self._content = content

    def _read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _refresh(self) -> None:
        if (content := self._read()) == self._content:
            return
        self._content = None
        self._rows: dict[tuple[Track, int], list[int]] = {}
        self._subjects: dict[Track, str] = {}
        self._codes: dict[Track, dict[str, dict[int, str]]] = collections.defaultdict(dict)
        self._added: set[int] = set()
        self._grid, self._aus = Grid([list(_PLACE)]), []
        if self.path.suffix.lower() == ".tsv":
            self._grid.separator = "\t"
        if content:
            self._load(read_keyframe_sheet(self.path))
        self._content = content

    def _load(self, sheet: Sheet) -> None:
        table = read_codes(sheet)
        self._grid, self._aus = Grid.of(sheet), aus_in(table)
        for row, one in zip(table.index, table.to_dict("records"), strict=True):
            track, frame = Track(one["path"], int(one["face_id"])), int(one["frame"])
            self._rows.setdefault((track, frame), []).append(row)
            if isinstance(one["subject"], str):
                self._subjects.setdefault(track, one["subject"])
            for au in (au for au in self._aus if one[au]):
                self._codes[track].setdefault(au, {})[frame] = one[au]

    def _code(self, cell: Cell) -> str:
        return self._codes[cell.track].get(cell.au, {}).get(cell.frame, "")

    def _lost(self) -> dict[Cell, str]:
        uncoded = "", TO_CODE
        return {
            cell: code
            for cell, code in self._saved_here.items()
            if code not in uncoded and self._code(cell) in uncoded
        }

    def _name_of(self, video: Path) -> str:
        return path_from(self.path.parent, video)

    def _name(self, track: Track, subject: str) -> None:
        if (subject := " ".join(subject.split())) in ("", TO_CODE):
            raise InputError("name the subject first")
        # A second spelling would make one person two.
        known = {person_key(name): name for own, name in self._subjects.items() if own != track}
        self._subjects[track] = known.get(person_key(subject)) or tables.as_text(
            cells.name(subject)
        )
        for row in (row for (own, _), rows in self._rows.items() if own == track for row in rows):
            self._grid.set(row, "subject", self._subjects[track])

    def _put(self, cell: Cell, code: str) -> None:
        track, frame, au = cell
        for heading in (*_PLACE, *self.new_columns):
            self._grid.column(heading)
        if (track, frame) not in self._rows:
            place = self._name_of(track.video), self._subjects.get(track, TO_CODE)
            texts = dict(zip(_PLACE, map(str, (*place, track.face_id, frame)), strict=True))
            rate = {"fps": str(self._rates[track.video])} if track.video in self._rates else {}
            self._rows[track, frame] = [self._grid.append(texts | rate)]
            self._added.add(len(self._grid.rows))
        for row in self._rows[track, frame]:
            self._grid.set(row, au, code)
        own = self._codes[track].setdefault(au, {})
        own[frame] = code
        if not code:
            del own[frame]
            self._drop_if_bare(track, frame)

    def _drop_if_bare(self, track: Track, frame: int) -> None:
        """So that undo leaves no trace. Only the last row can go, or the others' numbers change."""
        last = len(self._grid.rows)
        is_ours = self._rows[track, frame] == [last] and last in self._added
        if is_ours and not any(frame in own for own in self._codes[track].values()):
            del self._grid.rows[-1], self._rows[track, frame]


def read_keyframe_sheet(path: Path) -> Sheet:
    sheet = read_sheet(path, header_has=["video"], may_be_empty=True)
    if "frame" not in sheet:
        raise InputError(f"{path} has no frame column; the page codes keyframes, by their numbers")
    return sheet
