"""Prepared data: a TFDS folder of TFRecord shards, with an index beside them."""

from affectjax.records.dataset import Dataset
from affectjax.records.schema import Field, Record, decode_crop

__all__ = ["Dataset", "Field", "Record", "decode_crop"]
