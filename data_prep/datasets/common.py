"""What the readers share: finding files wherever an archive put them, and gathering labels."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectjax import storage
from affectjax.errors import InputError
from affectjax.labels import table
from affectjax.vision.footage import IMAGE_SUFFIXES, Footage, is_image, visible_entries


class Reading:
    """One data set's folder, and the labels gathered from it so far."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder")
        self.root, self.notes = root, []
        self._footage: dict[str, Footage] = {}
        self._origins: list[str] = []
        self._parts: list[pd.DataFrame] = []
        self._paths = []
        for folder, folders, files in os.walk(root, followlinks=True):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            others = (
                name for name in files if name[name.rfind(".") :].lower() not in IMAGE_SUFFIXES
            )
            names = [*folders, *sorted(name for name in others if not name.startswith("."))]
            self._paths += [Path(folder, name) for name in names]

    def find(self, pattern: str, what: str | None = None) -> dict[tuple[str, ...], Path]:
        """Folders and files, but not images, whose paths end in ``pattern``, by its groups.

        Case is ignored, and the groups are in lower case. With ``what``, there must be some.
        """
        search, found = re.compile(f"/{pattern}$", re.IGNORECASE).search, {}
        for path in self._paths:
            if match := search(path.absolute().as_posix()):
                found.setdefault(tuple(group.lower() for group in match.groups()), path)
        if what and not found:
            raise InputError(f"{self.root} holds no {what}")
        return found

    def add(
        self, origin: str, footage: Footage, subject: str, split: str = "", **columns: Any
    ) -> None:
        """Labels for one video: ``frame``, ``output`` and ``value``, as arrays or single values."""
        name = footage.path.relative_to(self.root).as_posix()
        self._footage[name] = footage
        shared = {"row": len(self._origins), "name": name, "subject": subject, "split": split}
        self._origins.append(origin)
        columns["frame"] = np.atleast_1d(columns["frame"]).astype(float)
        self._parts.append(
            pd.DataFrame(columns).assign(**shared, face_id=table.ANY_FACE, time=np.nan)
        )

    def note_left_out(self, why: str, names: Sequence[str]) -> None:
        if names:
            self.notes.append(
                f"{why} ({len(names)}): {', '.join(names[:8])}{', ...' * (len(names) > 8)}"
            )

    def labels(self, expected: Mapping[str, int], **facts: Any) -> table.Labels:
        """``expected`` has the whole data set's count of subjects, videos or frames."""
        if not self._parts:
            raise InputError(f"{self.root} holds labels, but none of their footage")
        rows = pd.concat(self._parts, ignore_index=True)
        counts = {
            "subjects": rows["subject"].nunique(),
            "videos": len(self._footage),
            "frames": len(rows.drop_duplicates(["name", "frame"])),
        }
        found = ", ".join(
            f"{counts[name]:,} {name} (expected {n:,})" for name, n in expected.items()
        )
        notes = [f"Found {found}", *self.notes]
        return table.Labels(
            self.root, self._footage, rows, self._origins, True, notes=notes, **facts
        )


def read_numbers(file: Path, text: str | None = None, **options: Any) -> pd.DataFrame:
    """A delimited file, or ``text`` from it, in which every cell that is read is a number."""
    try:
        lines = io.StringIO(storage.read_text(file) if text is None else text)
        return pd.read_csv(lines, skipinitialspace=True, **options).dropna(how="all").astype(float)
    except ValueError as error:
        raise InputError(f"{file} is not a table of numbers: {error}") from error


def read_intensities(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """The frames and intensities in lines of ``frame,code``. The missing code 9 gives NaN."""
    frames, codes = read_numbers(file, header=None, usecols=[0, 1]).to_numpy().T
    if (bad := ~np.isin(codes, [0, 1, 2, 3, 4, 5, 9]) | ~(frames >= 0)).any():
        raise InputError(
            f"{file}: frame {frames[bad][0]:g} has the code {codes[bad][0]:g}, not 0 to 5 or 9"
        )
    return frames, np.where(codes == 9, np.nan, codes)


def images_by_number(folder: Path) -> dict[int, Path]:
    """A folder's images by the last number in their names, in that order, whatever its padding."""
    images = (file for file in visible_entries(folder) if is_image(file))
    numbered = ((re.search(r"([0-9]+)$", file.stem), file) for file in images)
    return dict(sorted((int(number[1]), file) for number, file in numbered if number))
