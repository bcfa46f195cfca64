"""Write a prepared folder, which TensorFlow can open with ``tfds.builder_from_directory``."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import tensorflow_datasets as tfds
from etils import epath

from affectjax import storage
from affectjax.records import framing
from affectjax.records.dataset import INDEX, STAMP, read_framed
from affectjax.records.schema import Schema

SHARD_BYTES = 128 * 2**20

# Subjects' splits live in the index, so that they can change without moving a pixel. The one TFDS
# split is not called "train", which would invite training on the test subjects.
_SPLIT = "records"
_PRODUCTS = (storage.MANIFEST, "dataset_info.json", "features.json", INDEX)
_SHARDS = f"affectjax-{_SPLIT}.tfrecord-*"


def write_table(file: epath.Path, table: pd.DataFrame) -> str:
    """Returns the file's fingerprint."""
    content = table.to_parquet(index=False)
    storage.write_bytes(file, content)
    return storage.fingerprint(content)


def write_shards(folder: epath.Path, records: pd.DataFrame, schema: Schema) -> pd.DataFrame:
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
                for data in read_framed(epath.Path(run["file"].iloc[0]), spans):
                    stream.write(framing.frame(data))
    split = tfds.core.SplitInfo(_SPLIT, shards.size().tolist(), int(records["length"].sum()))
    tfds.folder_dataset.write_metadata(
        data_dir=folder, features=schema.features, split_infos=[split], check_data=False
    )
    return placed.assign(offset=shards["length"].cumsum() - placed["length"]).drop(columns="file")


def write_folder(
    folder: epath.Path,
    staging: epath.Path,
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
        "shards": {file.name: file.stat().length for file in sorted(staging.glob(_SHARDS))},
        "index": {
            name: write_table(staging / INDEX / f"{name}.parquet", table)
            for name, table in tables.items()
        },
    }
    for old in [*(folder / name for name in _PRODUCTS), *folder.glob(_SHARDS)]:
        storage.remove(old)
    for new in list(staging.iterdir()):
        new.rename(folder / new.name)
    storage.write_json(folder / storage.MANIFEST, manifest)
