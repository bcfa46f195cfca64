"""Measure faces in video: action-unit intensity, valence and micro-expressions, in JAX."""

import importlib
from typing import TYPE_CHECKING, Any

from affectjax.errors import InputError

if TYPE_CHECKING:
    from affectjax.evaluation.agreement import agree
    from affectjax.evaluation.comparison import compare
    from affectjax.evaluation.crossvalidation import crossval
    from affectjax.evaluation.evaluating import evaluate
    from affectjax.inference.episodes import episodes
    from affectjax.inference.exporting import export
    from affectjax.inference.model import load
    from affectjax.inference.prediction import predict
    from affectjax.inference.streaming import stream
    from affectjax.training.trainer import train
    from affectjax.workflows.coding import code
    from affectjax.workflows.demonstration import demo
    from affectjax.workflows.fetching import fetch
    from affectjax.workflows.preparation import prepare
    from affectjax.workflows.suggestion import suggest

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "agree",
    "code",
    "compare",
    "crossval",
    "demo",
    "episodes",
    "evaluate",
    "export",
    "fetch",
    "load",
    "predict",
    "prepare",
    "stream",
    "suggest",
    "train",
]

# Names load on first use, so that `--help` does not wait for JAX, nor a kernel for OpenCV.
_HOMES = {
    "agree": "evaluation.agreement",
    "code": "workflows.coding",
    "compare": "evaluation.comparison",
    "crossval": "evaluation.crossvalidation",
    "demo": "workflows.demonstration",
    "episodes": "inference.episodes",
    "evaluate": "evaluation.evaluating",
    "export": "inference.exporting",
    "fetch": "workflows.fetching",
    "load": "inference.model",
    "predict": "inference.prediction",
    "prepare": "workflows.preparation",
    "stream": "inference.streaming",
    "suggest": "workflows.suggestion",
    "train": "training.trainer",
}
_MODULES = ("kernels", "losses", "metrics", "models", "records", "training", "vision")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES])
