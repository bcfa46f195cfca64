"""Read a prepared folder."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd

from affectjax import storage, tables
from affectjax.errors import InputError
from affectjax.labels.locate import USABLE
from affectjax.records import framing
from affectjax.records.copies import LocalCopies
from affectjax.records.schema import Field, Record, Schema

STAMP = storage.stamp("data", 1)
INDEX = "index"

_READ_AT_ONCE = 256


def read_framed(file: storage.AnyPath, spans: Iterable[Sequence[int]]) -> Iterator[bytes]:
    """The checked data of the records at each (offset, length) of one file."""
    with file.open("rb") as stream:
        for offset, length in spans:
            stream.seek(offset)
            yield _checked(stream.read(length), file, offset)


def _checked(framed: bytes, file: storage.AnyPath, offset: int) -> bytes:
    try:
        return framing.unframe(framed)
    except ValueError:
        raise InputError(
            f"{file} is damaged at byte {offset}; prepare it again with --overwrite"
        ) from None


class Dataset:
    """Records by number, with the tables that say what they are.

    Records are ordered by video, face and frame. This is also a valid ``grain`` data source.
    """

    def __init__(self, folder: storage.Location) -> None:
        self.folder = storage.any_path(folder)
        if not (self.folder / storage.MANIFEST).exists():
            state = "is not finished prepared data" if self.folder.exists() else "does not exist"
            raise InputError(f"{folder} {state}; make it with `affectjax prepare`")
        self.manifest = storage.read_stamped(self.folder / storage.MANIFEST, STAMP)
        self.task: str = self.manifest["recipe"]["task"]
        self.settings: dict[str, Any] = self.manifest["recipe"]["settings"]
        self.coding: dict[str, Any] = self.manifest["recipe"]["coding"]
        self.outputs: tuple[str, ...] = tuple(self.manifest["outputs"])
        self.folds: list[list[str]] = self.manifest["folds"]
        """A public data set's standard folds of subjects, if it has any."""
        self.summary: str = self.manifest["summary"]
        self.fingerprint = storage.fingerprint(self.manifest["recipe"])
        fields = self.manifest["fields"].items()
        self._schema = Schema({name: Field(kind, tuple(shape)) for name, (kind, shape) in fields})
        self._tables: dict[str, pd.DataFrame] = {}
        self.shards = [self._shard(name, size) for name, size in self.manifest["shards"].items()]
        self._spans = self.records[["shard", "offset", "length"]].to_numpy()
        self._copies = LocalCopies()

    @classmethod
    def open(cls, data: "storage.Location | Dataset") -> "Dataset":
        return data if isinstance(data, Dataset) else cls(data)

    def require(self, task: str, settings: Mapping[str, Any], like: object) -> None:
        """Refuse data whose records were not made in the given way."""
        mine = {"task": self.task, **self.settings}
        if changed := storage.differences({"task": task, **settings}, mine):
            raise InputError(f"{self.folder} was not prepared as for {like}: {changed[0]}")

    def with_tables(self, tables: Mapping[str, pd.DataFrame], recipe: Any) -> "Dataset":
        """The same records under another index, in memory. ``recipe`` says how that was made."""
        changed = copy.copy(self)
        changed._tables = {**self._tables, **tables}
        changed.fingerprint = storage.fingerprint([self.fingerprint, recipe])
        return changed

    def _shard(self, name: str, size: int) -> storage.AnyPath:
        file = self.folder / PurePath(name).name
        if not file.exists() or storage.size(file) != size:
            raise InputError(f"{file} is missing or cut short; prepare it again with --overwrite")
        return file

    def table(self, name: str) -> pd.DataFrame:
        """One of the index's tables: records, labels, faces, or the task's own."""
        if name not in self._tables:
            file = self.folder / INDEX / f"{name}.parquet"
            content = file.read_bytes()
            if storage.fingerprint(content) != self.manifest["index"][name]:
                raise InputError(f"{file} is damaged; prepare it again with --overwrite")
            self._tables[name] = tables.from_parquet(content)
        return self._tables[name]

    @property
    def records(self) -> pd.DataFrame:
        return self.table("records")

    @property
    def labels(self) -> pd.DataFrame:
        return self.table("labels")

    def subjects(self, split: str | None = None) -> list[str]:
        """Everyone with a usable label, or those of one split."""
        labels = self.labels.query(USABLE)
        chosen = labels if split is None else labels[labels["split"] == split]
        return sorted(chosen["subject"].unique())

    @property
    def unlabelled_subjects(self) -> list[str]:
        """Everyone who has records, but no row in the labels that were prepared."""
        return self.manifest.get("unlabelled_subjects", [])

    def labels_of(self, subjects: Sequence[str]) -> pd.DataFrame:
        """The subjects' labels, less the cells marked as not observable."""
        return self.labels[self.labels["subject"].isin(subjects) & self.labels["value"].notna()]

    def records_of(self, subjects: Sequence[str]) -> np.ndarray:
        """The numbers of the subjects' records."""
        return np.flatnonzero(self.records["subject"].isin(subjects))

    def verify(self) -> None:
        """Check every byte now. Otherwise each is checked when it is read."""
        for name in self.manifest["index"]:
            self.table(name)
        for _ in self.stream(np.arange(len(self))):
            pass

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, number: SupportsIndex) -> Record:
        return self.read(np.array([number]))[0]

    def read(self, numbers: np.ndarray) -> list[Record]:
        """Several records, opening each shard once."""
        spans, found = self._spans[numbers], {}
        for shard in np.unique(spans[:, 0]):
            (places,) = np.nonzero(spans[:, 0] == shard)
            stored = self._read_shard(self.shards[shard], spans[places, 1:].tolist())
            found.update(zip(places, map(self._schema.parse, stored), strict=True))
        return [found[place] for place in range(len(numbers))]

    def _read_shard(self, file: storage.AnyPath, spans: Iterable[Sequence[int]]) -> Iterator[bytes]:
        if not storage.in_bucket(file):
            return read_framed(file, spans)
        content = self._copies[file]
        return (_checked(content[at : at + length], file, at) for at, length in spans)

    def stream(self, numbers: np.ndarray) -> Iterator[Record]:
        """Any number of records, in bounded memory."""
        for start in range(0, len(numbers), _READ_AT_ONCE):
            yield from self.read(numbers[start : start + _READ_AT_ONCE])
