"""Micro-expression classes, by GACNN."""

from affectjax.tasks.micro.task import MicroExpressions

__all__ = ["MicroExpressions"]
