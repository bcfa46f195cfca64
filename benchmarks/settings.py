"""What the command line asks of a benchmark."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

DTYPES = ("float32", "tf32", "bfloat16")

Kernel = Callable[..., Any]
"""Called as the one of its name in ``affectjax.kernels`` is. Its first result is compared."""

Size = tuple[int, int, int]
"""Batch, length and width. Length counts patches, frames, or the side of a map."""


@dataclasses.dataclass(frozen=True)
class Settings:
    dtype: str = "float32"
    """With ``tf32``, arrays are float32, and products take the accelerator's default precision."""
    quick: bool = False
    attentions: Sequence[str] = ()
    """The names of those to run, if not all."""
    sizes: Sequence[str | Size] = ()
    """Of the attentions, in place of the whole sweep."""
    passes: Sequence[str] = ("forward", "with backward")
    kernels: Mapping[str, Kernel] = dataclasses.field(default_factory=dict)
    """The user's own, by the name of their attention."""
    against: Path | None = None
    """A checkout of another commit, whose commands are the baseline for this one's."""
    videos: Sequence[Path] = ()
    """For ``predict``, in place of the synthetic ones."""

    @property
    def mixed(self) -> bool:
        return self.dtype == "bfloat16"

    def precision(self) -> Any:
        """The context in which to compile."""
        return jax.default_matmul_precision("highest" if self.dtype == "float32" else "default")
