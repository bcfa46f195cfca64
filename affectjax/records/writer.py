"""Write a prepared folder, which TensorFlow can open with ``tfds.builder_from_directory``."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import tensorflow_datasets as tfds

from affectjax import storage
from affectjax.records import framing
from affectjax.records.dataset import INDEX, STAMP, read_framed
from affectjax.records.schema import Schema

SHARD_BYTES = 128 * 2**20

# Subjects' splits live in the index, so that they can change without moving a pixel. The one TFDS
# split is not called "train", which would invite training on the test subjects.
_SPLIT = "records"
_DESCRIPTIONS = ("dataset_info.json", "features.json")
_PRODUCTS = (storage.MANIFEST, *_DESCRIPTIONS, INDEX)
_SHARDS = f"affectjax-{_SPLIT}.tfrecord-*"


def write_table(file: storage.AnyPath, table: pd.DataFrame) -> str:
    """Returns the file's fingerprint."""
    content = table.to_parquet(index=False)
    storage.write_bytes(file, content)
    return storage.fingerprint(content)


def _describe(folder: storage.AnyPath, schema: Schema, split: tfds.core.SplitInfo) -> None:
    """TFDS misreads some folders' names, so it works in another, beside empty shards."""
    with tempfile.TemporaryDirectory() as scratch:
        for shard in storage.matching(folder, _SHARDS):
            Path(scratch, shard.name).touch()
        tfds.folder_dataset.write_metadata(
            data_dir=scratch, features=schema.features, split_infos=[split], check_data=False
        )
        for name in _DESCRIPTIONS:
            (folder / name).write_bytes(Path(scratch, name).read_bytes())


def write_shards(folder: storage.AnyPath, records: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Copy ``records`` from their ``file``, ``offset`` and ``length``, in order, into shards.

    Returns the table with the records' new ``shard`` and ``offset``.
    """
    starts = records["length"].cumsum() - records["length"]
    placed = records.assign(shard=pd.factorize(starts // SHARD_BYTES)[0])
    shards = placed.groupby("shard")
    for number, (_, shard) in enumerate(shards):
        name = _SHARDS.replace("*", f"{number:05d}-of-{shards.ngroups:05d}")
        with (folder / name).open("wb") as stream:
            for _, run in shard.groupby((shard["file"] != shard["file"].shift()).cumsum()):
                spans = run[["offset", "length"]].to_numpy().tolist()
                for data in read_framed(storage.any_path(run["file"].iloc[0]), spans):
                    stream.write(framing.frame(data))
    split = tfds.core.SplitInfo(_SPLIT, shards.size().tolist(), int(records["length"].sum()))
    _describe(folder, schema, split)
    return placed.assign(offset=shards["length"].cumsum() - placed["length"]).drop(columns="file")


def write_folder(
    folder: storage.AnyPath,
    staging: storage.AnyPath,
    schema: Schema,
    tables: Mapping[str, pd.DataFrame],
    description: Mapping[str, Any],
) -> None:
    """Build everything in ``staging``, then move it into ``folder``, the manifest last."""
    storage.remove(staging)
    staging.mkdir(parents=True)
    tables = {**tables, "records": write_shards(staging, tables["records"], schema)}
    manifest = {
        **STAMP,
        **description,
        "fields": schema.fields,
        "shards": {file.name: storage.size(file) for file in storage.matching(staging, _SHARDS)},
        "index": {
            name: write_table(staging / INDEX / f"{name}.parquet", table)
            for name, table in tables.items()
        },
    }
    for old in [*(folder / name for name in _PRODUCTS), *storage.matching(folder, _SHARDS)]:
        storage.remove(old)
    for new in list(staging.iterdir()):
        new.rename(folder / new.name)
    storage.write_json(folder / storage.MANIFEST, manifest)
