"""Find the footage among the paths that a user gave, and name each one's results."""

import collections
import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import NamedTuple

from affectjax import storage
from affectjax.errors import InputError, raise_problems
from affectjax.progress import log
from affectjax.tasks.parts import EPISODES, EVENTS, FRAMES
from affectjax.vision import footage
from affectjax.vision.footage import Footage

SUMMARY, REPORT, OVERLAY = "summary", ".html", ".overlay.mp4"

_NEVER_FOOTAGE = footage.suffixes(
    "aac csv db doc docx eaf flac html ini json log m4a mat md mp3 ods parquet pdf pfsx py srt toml"
    " tsv txt vtt wav xls xlsx xml yaml"
)


class Unreadable(NamedTuple):
    path: Path
    problem: str


Input = Footage | Unreadable


class _Search:
    """Links are followed, but never into the same folder twice."""

    def __init__(self) -> None:
        self.skipped: list[Path] = []
        self._visited: set[Path] = set()

    def __call__(self, path: Path) -> list[Input]:
        try:
            path.stat()
            return self._folder(path) if path.is_dir() else [Footage(path)]
        except OSError as error:
            broken = isinstance(error, FileNotFoundError) and path.is_symlink()
            cause = "is a link to nothing" if broken else f"cannot be read: {error.strerror}"
            return [Unreadable(path, f"{path} {cause}")]

    def _folder(self, folder: Path) -> list[Input]:
        if folder.resolve() in self._visited:
            self.skipped.append(folder)
            return []
        self._visited.add(folder.resolve())
        entries = [entry for entry in sorted(folder.iterdir()) if _may_be_footage(entry)]
        if numbered := footage.numbered_images(folder):
            self.skipped += sorted(set(entries) - set(numbered.values()))
            return [Footage.of_images(folder, numbered)]
        found = []
        for entry in entries:
            # os.path gives False where pathlib would raise, for an entry that cannot be reached.
            is_file, exists = os.path.isfile(entry), os.path.exists(entry)  # noqa: PTH110, PTH113
            wanted = footage.is_footage(entry) if is_file else not exists or entry.is_dir()
            if wanted and not entry.name.startswith("."):
                found += self(entry)
            else:
                self.skipped.append(entry)
        return found


def _may_be_footage(entry: Path) -> bool:
    name = entry.name
    if name.startswith("._") or name in (".DS_Store", ".affectjax") or name.endswith(OVERLAY):
        return False
    return entry.suffix.lower() not in _NEVER_FOOTAGE or os.path.isdir(entry)  # noqa: PTH112


def _plain(one: Input, name: PurePath) -> PurePath:
    return name if isinstance(one, Footage) and one.images else name.with_suffix("")


def _counts(names: Iterable[PurePath]) -> collections.Counter[str]:
    return collections.Counter(storage.fold_name(name.as_posix()) for name in names)


def _name(found: list[tuple[Input, PurePath]]) -> dict[str, Input]:
    """From each input's path below the one that was given."""
    by_folder = {(one.path.parent, _plain(one, below)) for one, below in found}
    if max(_counts(name for _, name in by_folder).values()) > 1:
        # Only their folders tell some apart, as in study/*/task.*, so all keep theirs.
        rootless = [PurePath(*one.path.parts[1:]) for one, _ in found]
        shared = os.path.commonpath([path.parent for path in rootless])
        found = [
            (one, path.relative_to(shared)) for (one, _), path in zip(found, rootless, strict=True)
        ]
    taken, named = _counts([PurePath(SUMMARY), *(_plain(*one) for one in found)]), {}
    for one, whole in found:
        plain = _plain(one, whole)
        name = whole if taken[storage.fold_name(plain.as_posix())] > 1 else plain
        if storage.fold_name(name.as_posix()) == SUMMARY:
            name = PurePath(one.path.parent.name, name)
        text = storage.printable(name.as_posix())
        if (key := storage.fold_name(text)) in named:
            raise InputError(f"two inputs would both be saved as {text}; rename one")
        named[key] = text, one
    for key, (text, _) in named.items():
        if any(key + suffix.removesuffix(FRAMES) in named for suffix in (EVENTS, EPISODES)):
            raise InputError(f"another input is named as one of the results of {text}; rename it")
    return dict(named.values())


def find_inputs(
    inputs: storage.Location | Iterable[storage.Location], fps: float | None
) -> dict[str, Input]:
    """Inputs by the name of their results: folders are mirrored, and no two names collide."""
    found: dict[Path, tuple[Input, PurePath]] = {}
    several = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    for given in map(storage.local_path, several):
        if not os.path.lexists(given):
            raise InputError(f"{given} does not exist")
        root = given.resolve() if given.name in ("", "..") else given.parent.resolve() / given.name
        own = (search := _Search())(root)
        if skipped := [path.relative_to(root).as_posix() for path in search.skipped]:
            log.warning(
                f"In {given}, these are hidden, of an unknown kind, or a second link to a folder, "
                f"and are skipped: {', '.join(skipped)}. To measure one, give it by name"
            )
        if not own:
            raise InputError(f"{given} holds no video or image")
        for one in own:
            below = PurePath(root.name) if one.path == root else one.path.relative_to(root)
            found[one.path] = one, below
    if not found:
        raise InputError("no input was given")
    named = _name(list(found.values()))
    readable = {name: one for name, one in named.items() if isinstance(one, Footage)}
    return named | footage.with_rate(readable, fps)


def require_rates(found: Iterable[Footage]) -> None:
    """For coding, since only their times say which keyframes are joined."""
    if untimed := [one for one in found if len(one.images) > 1 and not one.fps]:
        raise InputError(f"{untimed[0].path} is a folder of images; give its rate with --fps")


def only_readable(inputs: Mapping[str, Input]) -> dict[str, Footage]:
    """For work that has no summary: the others get a warning, unless they are all there is."""
    problems = [one.problem for one in inputs.values() if isinstance(one, Unreadable)]
    if len(problems) == len(inputs):
        raise_problems("the input", problems)
    for problem in problems:
        log.warning(f"{problem}, and is skipped")
    return {name: one for name, one in inputs.items() if isinstance(one, Footage)}
