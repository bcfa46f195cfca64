"""Action-unit intensity from keyframes, by CFLF."""

from affectjax.tasks.au.config import AUConfig
from affectjax.tasks.au.inference import AUInference
from affectjax.tasks.au.labelling import AULabelling
from affectjax.tasks.au.scoring import AUScoring
from affectjax.tasks.au.training import AUTraining
from affectjax.tasks.parts import Task

TASK = Task("au", AUConfig, AULabelling(), AUTraining, AUInference, AUScoring)
