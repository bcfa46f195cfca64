"""Micro-expression classes, by GACNN. Its outputs are the classes."""

from affectjax.tasks.micro.config import MicroConfig
from affectjax.tasks.micro.inference import MicroInference
from affectjax.tasks.micro.labelling import MicroLabelling
from affectjax.tasks.micro.scoring import MicroScoring
from affectjax.tasks.micro.training import MicroTraining
from affectjax.tasks.parts import Task

TASK = Task("micro", MicroConfig, MicroLabelling(), MicroTraining, MicroInference, MicroScoring)
