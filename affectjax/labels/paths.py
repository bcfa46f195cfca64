"""Find the files that labels name, which may have been typed on another system."""

import collections
import functools
import os
from pathlib import Path, PureWindowsPath

from affectjax import storage
from affectjax.errors import InputError
from affectjax.vision.footage import Footage


@functools.lru_cache(maxsize=64)
def _listing(folder: Path, modified: int) -> dict[str, list[Path]]:
    """Cached until the folder changes, so that a table of many images is not quadratic."""
    entries = collections.defaultdict(list)
    for entry in (folder / "..", *folder.iterdir()):
        entries[storage.fold_name(entry.name)].append(entry)
    return entries


def _named(folder: Path, name: str) -> list[Path]:
    if not folder.is_dir():
        return []
    return _listing(folder.absolute(), folder.stat().st_mtime_ns).get(storage.fold_name(name), [])


def find_file(text: str, folder: Path) -> Path:
    """Slashes of either kind and any letter case will do, if only one file fits."""
    if not text:
        raise InputError("is empty")
    if (path := folder / storage.local_path(text)).exists():
        return path
    typed = PureWindowsPath(text)
    # Another machine's drive is gone, but the folders from the table's down may have moved with it.
    for start in range(1, len(typed.parts)) if typed.drive else [0]:
        found = [folder]
        for part in typed.parts[start:]:
            found = [entry for parent in found for entry in _named(parent, part)]
        if len(found) == 1:
            return found[0]
    raise InputError(f"{text} does not exist (paths start from the labels' folder, {folder})")


def add_footage(footage: dict[str, Footage], path: Path, folder: Path) -> str:
    """File it under its path from ``folder``; if it is elsewhere, its own folder and name."""
    whole, folder = Path(os.path.abspath(path)), Path(os.path.abspath(folder))  # noqa: PTH100
    inside = whole.is_relative_to(folder)
    name = (whole.relative_to(folder) if inside else Path(whole.parent.name, whole.name)).as_posix()
    while name in footage and not footage[name].path.samefile(path):
        name += "'"
    footage[name] = Footage.at(path)
    return name


def path_from(folder: Path, path: Path) -> str:
    """As a label table names it. ./ keeps a name such as =1.mp4 from being read as a formula."""
    same_drive = path.absolute().drive == folder.absolute().drive
    name = Path(os.path.relpath(path, folder.resolve()) if same_drive else path).as_posix()
    return name if name[0].isalnum() or name[0] in "./" else f"./{name}"
