"""The step, the loop and its checkpoints; and :class:`Kit`, the pieces for a loop of your own."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from affectjax.training.kit import Kit

__all__ = ["Kit"]


def __getattr__(name: str) -> Any:
    # On first use, so that the step can be imported without the data libraries.
    if name == "Kit":
        from affectjax.training.kit import Kit

        return Kit
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
