"""Find the footage among the paths that a user gave, and name each one's results."""

import collections
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from affectjax import storage
from affectjax.errors import InputError
from affectjax.vision import footage
from affectjax.vision.footage import Footage

SUMMARY, OVERLAY = "summary", ".overlay.mp4"


def _search(folder: Path, skip: set[Path]) -> Iterator[Path]:
    """Footage below ``folder``. Links are followed, but never into the same folder twice."""
    if folder.resolve() in skip:
        return
    skip.add(folder.resolve())
    for entry in footage.visible_entries(folder):
        if entry.is_dir() and not footage.numbered_images(entry):
            yield from _search(entry, skip)
        elif entry.is_dir() or (footage.is_footage(entry) and not entry.name.endswith(OVERLAY)):
            yield entry


def _names(path: Path, below: PurePath) -> list[str]:
    """Names for the results of ``path``, from the plainest to the most particular."""
    plain = below if path.is_dir() else below.with_suffix("")
    parents = path.parts[1 : -len(below.parts)]
    longer = [PurePath(*parents[-depth:], below) for depth in range(1, len(parents) + 1)]
    forms = [
        plain,
        below,
        *(form for name in longer for form in (name.with_name(plain.name), name)),
    ]
    return [form.as_posix() for form in forms]


def find_inputs(
    inputs: storage.Location | Sequence[storage.Location], fps: float | None
) -> dict[str, Footage]:
    """Footage by the name of its results: folders are mirrored, and no two names collide."""
    choices: dict[Path, list[str]] = {}
    for given in map(
        storage.local_path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    ):
        if not given.exists():
            raise InputError(f"{given} does not exist")
        root = given.resolve() if given.name in ("", "..") else given.parent.resolve() / given.name
        if root.is_dir() and not footage.numbered_images(root):
            found = {path: path.relative_to(root) for path in _search(root, set())}
            if not found:
                raise InputError(f"{given} holds no video or image")
        else:
            found = {root: PurePath(root.name)}
        choices |= {path: _names(path, below) for path, below in found.items()}

    if not choices:
        raise InputError("no input was given")
    while True:
        counts = collections.Counter(
            [SUMMARY, *(storage.fold_name(names[0]) for names in choices.values())]
        )
        clashing = [names for names in choices.values() if counts[storage.fold_name(names[0])] > 1]
        if not clashing:
            return {names[0]: Footage.at(path, fps) for path, names in choices.items()}
        if all(len(names) == 1 for names in clashing):
            raise InputError(f"two inputs would both be saved as {clashing[0][0]}; rename one")
        for names in clashing:
            if len(names) > 1:  # Fall back on the next name, which is longer.
                names.pop(0)
