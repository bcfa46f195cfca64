"""A results folder that knows which files it wrote, and from what."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from affectjax import storage
from affectjax.errors import InputError

_NOTES = ".affectjax"

Note = dict[str, Any]


class Ledger:
    """Keeps a note on each file, to skip finished work and to replace no one else's."""

    def __init__(self, folder: storage.AnyPath, overwrite: bool) -> None:
        self.folder, self._overwrite = folder, overwrite

    def note_file(self, name: str) -> storage.AnyPath:
        return self.folder / _NOTES / f"{name}.json"

    def note(self, name: str) -> Note | None:
        """That of a file which we wrote, and which is still there."""
        there = (self.folder / name).exists() and self.note_file(name).exists()
        return storage.read_json(self.note_file(name)) if there else None

    def names(self) -> list[str]:
        """Of all the notes."""
        found = storage.files_below(self.folder / _NOTES)
        return [name.removesuffix(".json") for name in found if name.endswith(".json")]

    def finished(self, name: str, recipe: Mapping[str, Any] | None) -> Note | None:
        """The note of a file already made by ``recipe``, or by any; None if it may be written."""
        file = self.folder / name
        if not file.exists():
            return None
        if (note := self.note(name)) is None:
            raise InputError(
                f"{file} was not written by affectjax; move it, or choose another folder"
            )
        if self._overwrite:
            return None
        changed = [] if recipe is None else storage.differences(note["recipe"], recipe)
        if storage.file_fingerprint(file) != note["content"]:
            changed = ["it has been edited"]
        if changed:
            raise InputError(
                f"{file} holds other results ({changed[0]}); replace it with --overwrite"
            )
        return note

    @contextlib.contextmanager
    def writing(
        self, name: str, recipe: Mapping[str, Any], **extras: Any
    ) -> Iterator[storage.AnyPath]:
        with storage.whole_file(self.folder / name) as partial:
            yield partial
            # The note goes first: a file without one would look like someone else's.
            note = {"recipe": recipe, "content": storage.file_fingerprint(partial), **extras}
            (self.folder / name).unlink(missing_ok=True)  # Nor may the old file meet the new note.
            storage.write_json(self.note_file(name), note)

    def replace(self, name: str, content: bytes) -> None:
        """Write a file that only sums up others, and so needs no recipe."""
        self.finished(name, None)
        with self.writing(name, {}) as file:
            file.write_bytes(content)

    def exclusively(self) -> contextlib.AbstractContextManager[None]:
        """Wait until no other process is in such a block for this folder."""
        return storage.locked(self.folder / _NOTES, wait=True)


def find_note(file: Path) -> Note | None:
    """That of a CSV file in some results folder, even if it has been saved in another format."""
    file = file.resolve().with_suffix(".csv")
    for folder in file.parents:
        note = Ledger(folder, overwrite=False).note_file(file.relative_to(folder).as_posix())
        if note.exists():
            return storage.read_json(note)
    return None
