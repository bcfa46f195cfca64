"""Files and folders, local or in a bucket: whole writes, fingerprints and ownership."""

import contextlib
import hashlib
import json
import math
import os
import re
import secrets
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import filelock
import ftfy
from etils import epath

from affectjax.errors import BusyError, InputError

Location = str | os.PathLike[str]

MANIFEST = "manifest.json"
_LOCK = ".lock"
_PARTIAL = ".partial"
_BUCKET_SCHEMES = ("gs", "s3", "az")


def _scheme(location: Location) -> str | None:
    url = re.match(r"([A-Za-z][A-Za-z0-9+.-]+)://", os.fspath(location))
    return url[1] if url else None


def in_bucket(location: Location) -> bool:
    return _scheme(str(location)) in _BUCKET_SCHEMES


def local_path(location: Location) -> Path:
    """A path on this machine. A URL is refused, never taken for a relative path."""
    if _scheme(location):
        raise InputError(f"{location}: expected a path on this machine, not a URL")
    return Path(location).expanduser()


def any_path(location: Location) -> epath.Path:
    """An absolute path on this machine, or a bucket URL."""
    if _scheme(location) in _BUCKET_SCHEMES:
        return epath.Path(location)
    return epath.Path(local_path(location).absolute())


def fold_name(name: str) -> str:
    """A name as macOS and Windows compare it: case and the encoding of accents do not count."""
    return unicodedata.normalize("NFC", name).casefold()


@contextlib.contextmanager
def whole_file(path: Location) -> Iterator[epath.Path]:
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
    write_bytes(path, f"{to_json(value, indent=2)}\n".encode())


def read_json(path: Location) -> Any:
    try:
        return json.loads(any_path(path).read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def fingerprint(value: Any) -> str:
    """A short hash of bytes, or of anything that JSON can hold."""
    content = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:20]


def file_fingerprint(*files: Path | epath.Path) -> str:
    """A short hash of the files' contents, whatever their names."""
    digests = []
    for file in files:
        with file.open("rb") as stream:
            digests.append(hashlib.file_digest(cast(Any, stream), "sha256").hexdigest())
    return fingerprint(digests)


def stamp(kind: str, version: int) -> dict[str, Any]:
    """The fields by which a JSON file says what it is."""
    return {"format": f"affectjax.{kind}", "version": version}


def read_stamped(path: epath.Path, expected: Mapping[str, Any]) -> dict[str, Any]:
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


@contextlib.contextmanager
def sole_writer(folder: epath.Path, marks: Sequence[str]) -> Iterator[None]:
    """Hold a folder that is empty, or has one of our ``marks``, against other local writers.

    The system frees a dead writer's lock.
    """
    _require_ours(folder, marks)
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        if not in_bucket(folder):
            try:
                held.enter_context(filelock.FileLock(folder / _LOCK, blocking=False))
            except filelock.Timeout:
                raise BusyError(f"{folder} is being written by another process") from None
        yield


def _require_ours(folder: epath.Path, marks: Sequence[str]) -> None:
    """Refuse a folder that holds someone else's files. One look, since other jobs may share it."""
    names = {entry.name for entry in folder.iterdir()} if folder.exists() else set()
    others = (name for name in names - {_LOCK, ".DS_Store"} if not name.endswith(_PARTIAL))
    if names.isdisjoint(marks) and any(others):
        raise InputError(f"{folder} already holds other files; choose a new or empty folder")


def remove(path: epath.Path) -> None:
    if path.is_dir():
        path.rmtree()
    else:
        path.unlink(missing_ok=True)


def claim(
    marker: epath.Path, recipe: Mapping[str, Any], products: Sequence[str], overwrite: bool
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
            for product in list(folder.glob(pattern)):
                remove(product)
    write_json(marker, recipe)
