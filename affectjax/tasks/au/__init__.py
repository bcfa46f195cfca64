"""Action-unit intensity from keyframes, by CFLF."""

from affectjax.tasks.au.task import ActionUnits

__all__ = ["ActionUnits"]
