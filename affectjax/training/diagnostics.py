"""A run's ``report.html``: how training went. It holds no picture of anyone."""

import numpy as np

from affectjax import devices, storage, tasks
from affectjax.inference.model import load
from affectjax.records import Dataset
from affectjax.report import figures, page
from affectjax.runs import REPORT, Run
from affectjax.tasks.attention import MeanAttention
from affectjax.tasks.parts import FRAMES
from affectjax.tasks.streams import drain

_SAMPLE = 256
_LOSS = "Loss terms", "Training minimises their sum. Each point is a mean over ten steps."
_VALIDATION = "Validation", "The checkpoint with the lowest error is kept."


def write_report(run: Run, data: Dataset) -> None:
    if not devices.leads() or (run.folder / REPORT).exists():
        return
    model, lines, sections = load(run), run.metrics(), []
    logged = list(dict.fromkeys(name for line in lines for name in line))
    config = model.config
    own_curves = tasks.task_named(config.task).training.curves
    for prefix, (heading, text) in {"loss": _LOSS, **own_curves, "validation": _VALIDATION}.items():
        if names := [name for name in logged if name.startswith(prefix)]:
            sections.append(page.Section(heading, text, figures.history(lines, names)))
    subjects = run.description.validation_subjects or run.description.train_subjects
    numbers = model.scoring.records_of(data, subjects)
    sample = data.stream(numbers[np.linspace(0, len(numbers) - 1, _SAMPLE).astype(int)])
    attention = MeanAttention(model.inference)
    if model.inference.suffix == FRAMES:
        attention.extend(drain(model.predictor(), sample))
    text = f"The mean over {_SAMPLE} frames of {len(subjects)} people."
    sections += page.attention_sections(attention.tables(), text)
    notice = f"{config.task}, with the loss {config.loss.name}, for {config.steps:,} steps."
    storage.write_bytes(run.folder / REPORT, page.render(run.folder.name, notice, sections))
