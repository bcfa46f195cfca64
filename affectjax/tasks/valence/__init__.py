"""Continuous valence and arousal, by STAN."""

from affectjax.tasks.parts import Task
from affectjax.tasks.valence.config import ValenceConfig
from affectjax.tasks.valence.inference import ValenceInference
from affectjax.tasks.valence.labelling import ValenceLabelling
from affectjax.tasks.valence.scoring import ValenceScoring
from affectjax.tasks.valence.training import ValenceTraining

TASK = Task(
    "valence", ValenceConfig, ValenceLabelling(), ValenceTraining, ValenceInference, ValenceScoring
)
