"""A results folder that knows which files it wrote, and from what."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from etils import epath

from affectjax import storage
from affectjax.errors import InputError

_NOTES = ".affectjax"


class Ledger:
    """Keeps a note on each file, to skip finished work and to replace no one else's."""

    def __init__(self, folder: epath.Path, overwrite: bool) -> None:
        self.folder, self._overwrite = folder, overwrite

    def _note(self, name: str) -> epath.Path:
        return self.folder / _NOTES / f"{name}.json"

    def finished(self, name: str, recipe: Mapping[str, Any]) -> dict[str, Any] | None:
        """The note of a file already made by ``recipe``; None if the file may be written."""
        file = self.folder / name
        if not file.exists():
            return None
        if not self._note(name).exists():
            raise InputError(
                f"{file} was not written by affectjax; move it, or choose another folder"
            )
        if self._overwrite:
            return None
        note = storage.read_json(self._note(name))
        changed = storage.differences(note["recipe"], recipe)
        if storage.file_fingerprint(file) != note["content"]:
            changed = ["it has been edited"]
        if changed:
            raise InputError(
                f"{file} holds other results ({changed[0]}); replace it with --overwrite"
            )
        return note

    @contextlib.contextmanager
    def writing(self, name: str, recipe: Mapping[str, Any], **extras: Any) -> Iterator[epath.Path]:
        with storage.whole_file(self.folder / name) as partial:
            yield partial
            # The note goes first: a file without one would look like someone else's.
            note = {"recipe": recipe, "content": storage.file_fingerprint(partial), **extras}
            (self.folder / name).unlink(missing_ok=True)  # Nor may the old file meet the new note.
            storage.write_json(self._note(name), note)

    def write(self, name: str, content: bytes, recipe: Mapping[str, Any]) -> None:
        with self.writing(name, recipe) as file:
            file.write_bytes(content)
