"""Files and folders, local or in a bucket: whole writes, fingerprints and ownership."""

import contextlib
import fnmatch
import hashlib
import json
import math
import os
import re
import secrets
import shutil
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import ftfy
from etils import epath

from affectjax import locks
from affectjax.errors import InputError, WrongTypeError

Location = str | os.PathLike[str]
AnyPath = Path | epath.Path
"""Only a bucket's is an ``epath``, which would take /gs/x for one, and brackets for a pattern."""

# Or epath would reach buckets through TensorFlow wherever that is installed, and so not S3.
os.environ.setdefault("EPATH_USE_TF", "0")

MANIFEST = "manifest.json"
_PARTIAL = ".partial"
_BUCKET_SCHEMES = ("gs", "s3", "az")


def _scheme(location: Location) -> str | None:
    if not isinstance(location, str | os.PathLike):
        raise WrongTypeError(f"expected a path, not {type(location).__name__} {location!r:.60}")
    url = re.match(r"([A-Za-z][A-Za-z0-9+.-]+)://", os.fspath(location))
    return url[1] if url else None


def in_bucket(location: Location) -> bool:
    return _scheme(location) in _BUCKET_SCHEMES


def local_path(location: Location) -> Path:
    """A path on this machine. A URL is refused, never taken for a relative path."""
    if _scheme(location):
        raise InputError(f"{location}: expected a path on this machine, not a URL")
    return Path(location).expanduser()


def any_path(location: Location) -> AnyPath:
    """An absolute path on this machine, or a bucket URL."""
    return epath.Path(location) if in_bucket(location) else local_path(location).absolute()


def size(file: AnyPath) -> int:
    return file.stat().st_size if isinstance(file, Path) else file.stat().length


def matching(folder: AnyPath, pattern: str) -> list[AnyPath]:
    """The entries whose names match. Unlike a glob, this leaves the folder's own name alone."""
    names = sorted(entry.name.rstrip("/") for entry in folder.iterdir())
    return [folder / name for name in names if fnmatch.fnmatchcase(name, pattern)]


def files_below(folder: AnyPath) -> Iterator[str]:
    """Their paths from ``folder``."""
    for entry in matching(folder, "*") if folder.exists() else ():
        if entry.is_dir():
            yield from (f"{entry.name}/{name}" for name in files_below(entry))
        else:
            yield entry.name


def printable(text: str) -> str:
    """Text that holds a file's name, less any of its bytes that are not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def fold_name(name: str) -> str:
    """A name as macOS and Windows compare it: case and the encoding of accents do not count."""
    return unicodedata.normalize("NFC", name).casefold()


@contextlib.contextmanager
def whole_file(path: Location) -> Iterator[AnyPath]:
    """Yield a temporary path, which becomes ``path`` only if the block finishes."""
    final = any_path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.with_name(f".{final.name}.{secrets.token_hex(4)}{_PARTIAL}")
    try:
        yield partial
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Location, content: bytes) -> None:
    with whole_file(path) as partial:
        partial.write_bytes(content)


def read_text(path: Path) -> str:
    """A file that a person saved: UTF-8, UTF-16 with its mark, or a Western code page."""
    return ftfy.guess_bytes(path.read_bytes())[0].removeprefix("\ufeff")


def _without_nan(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON, in which an undefined number is ``null``."""
    return json.dumps(_without_nan(value), indent=indent, ensure_ascii=False)


def write_json(path: Location, value: Any) -> None:
    write_bytes(path, f"{to_json(value, indent=2)}\n".encode(errors="backslashreplace"))


def read_json(path: Location) -> Any:
    try:
        return json.loads(any_path(path).read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def fingerprint(value: Any) -> str:
    """A short hash of bytes, or of anything that JSON can hold."""
    content = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:20]


def file_fingerprint(*files: AnyPath) -> str:
    """A short hash of the files' contents, whatever their names."""
    digests = []
    for file in files:
        digest = hashlib.sha256()
        with file.open("rb") as stream:
            while block := stream.read(2**20):  # A bucket's file may offer nothing but this.
                digest.update(block)
        digests.append(digest.hexdigest())
    return fingerprint(digests)


def stamp(kind: str, version: int) -> dict[str, Any]:
    """The fields by which a JSON file says what it is."""
    return {"format": f"affectjax.{kind}", "version": version}


def read_stamped(path: AnyPath, expected: Mapping[str, Any]) -> dict[str, Any]:
    """Read a JSON file that must bear the stamp ``expected``, or an older version of it."""
    content = read_json(path)
    if not isinstance(content, dict) or content.get("format") != expected["format"]:
        raise InputError(f"{path} is not an {expected['format']} file")
    if content["version"] > expected["version"]:
        raise InputError(
            f"{path} has format version {content['version']}, and this release reads up to "
            f"{expected['version']}; upgrade affectjax"
        )
    return content


def differences(old: Any, new: Any, name: str = "") -> list[str]:
    """Name each value that differs between two nested dictionaries.

    >>> differences({"loss": {"name": "cflf"}}, {"loss": {"name": "keyframes"}})
    ["loss.name was 'cflf' and is now 'keyframes'"]
    """
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            difference
            for key in {**old, **new}
            for difference in differences(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
        ]
    return [] if old == new else [f"{name} was {old!r} and is now {new!r}"]


def locked(folder: AnyPath, wait: bool = False) -> contextlib.AbstractContextManager[None]:
    """Hold a folder against other processes, unless it is in a bucket, which has no locks."""
    folder.mkdir(parents=True, exist_ok=True)
    return locks.held(folder, wait) if isinstance(folder, Path) else contextlib.nullcontext()


def sole_writer(folder: AnyPath, marks: Sequence[str]) -> contextlib.AbstractContextManager[None]:
    """Hold a folder that is empty, or has one of our ``marks``."""
    _require_ours(folder, marks)
    return locked(folder)


def _require_ours(folder: AnyPath, marks: Sequence[str]) -> None:
    """Refuse a folder that holds someone else's files. One look, since other jobs may share it."""
    names = {entry.name for entry in folder.iterdir()} if folder.exists() else set()
    others = (name for name in names if not name.startswith((*locks.FILES, ".DS_Store")))
    others = (name for name in others if not name.endswith(_PARTIAL))
    if names.isdisjoint(marks) and any(others):
        raise InputError(f"{folder} already holds other files; choose a new or empty folder")


def remove(path: AnyPath) -> None:
    if not path.is_dir():
        path.unlink(missing_ok=True)
    elif isinstance(path, Path):
        shutil.rmtree(path)
    else:
        path.rmtree()


def claim(
    marker: AnyPath, recipe: Mapping[str, Any], products: Sequence[str], overwrite: bool
) -> None:
    """Take the folder of ``marker`` for the work that the stamped ``recipe`` describes.

    The same recipe may resume there. Another one needs ``overwrite``, which deletes the entries
    that match the ``products`` patterns, in that order, and nothing else.
    """
    folder = marker.parent
    _require_ours(folder, [marker.name])
    if marker.exists():
        # Work that an older release began is still the same work.
        stored = read_stamped(marker, recipe) | {"version": recipe["version"]}
        changed = differences(stored, json.loads(to_json(recipe)))
        if not overwrite:
            if not changed:
                return
            raise InputError(
                f"{folder} was made another way: {'; '.join(changed[:5])}. "
                "Choose another folder, or replace it with --overwrite"
            )
        for pattern in products:
            for product in matching(folder, pattern):
                remove(product)
    write_json(marker, recipe)
