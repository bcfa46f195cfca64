"""Continuous valence and arousal, by STAN."""

from affectjax.tasks.valence.task import Valence

__all__ = ["Valence"]
