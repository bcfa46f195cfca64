import contextlib

import jax
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from affectjax.cli import main
from affectjax.training.journal import Journal
from data_prep.synthetic import curves, expressions

FRAMES = 40

# One tower compiles nine times faster, and the loop does not care.
TINY_AU = {
    "steps": 6,
    "checkpoint_every": 2,
    "batch": 4,
    "segment_frames": 4,
    "model.width": 4,
    "model.fusion": "face",
}


def write_au_clips(folder, portrait):
    rows = []
    for number, split in enumerate(["train", "train", "train", "val", "test"]):
        rng = np.random.default_rng(number)
        moves = {au: curves.random_curve(rng, FRAMES, (6, 12)) for au in ("AU02", "AU12")}
        strengths = {au: curve.values for au, curve in moves.items()}
        expressions.write_clip(folder / f"s{number}.mp4", portrait.variation(rng), strengths, rng)
        table = expressions.intensity_table(moves, dense=split == "test")
        rows.append(table.assign(video=f"s{number}.mp4", subject=f"s{number}", split=split))
    pd.concat(rows).to_csv(folder / "labels.csv", index=False)


def command(*arguments):
    """Run the command line. A traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@contextlib.contextmanager
def interrupted_at(stage, step):
    """Expect training to stop there, as if by Ctrl-C."""
    add = Journal.add

    def interrupt(self, now, scalars):
        if (self._stage, now) == (stage, step):
            raise KeyboardInterrupt
        add(self, now, scalars)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Journal, "add", interrupt)
        yield


def random_like(shapes, seed=0, scale=0.3):
    """Weights for a model, without waiting for its initialisers to compile."""
    rng = np.random.default_rng(seed)
    return jax.tree.map(lambda x: np.float32(scale * rng.standard_normal(x.shape)), shapes)


def assert_trees_equal(one, other):
    jax.tree.map(np.testing.assert_array_equal, one, other)


def assert_gradients_match(ours, torch_model, tolerance):
    """``ours`` are under PyTorch's names. Errors are measured against each gradient's own size."""
    theirs = {name: p.grad.numpy() for name, p in torch_model.named_parameters() if p.requires_grad}
    assert ours.keys() == theirs.keys()
    floor = 1e-4 * np.median([np.abs(gradient).max() for gradient in theirs.values()])
    for name, gradient in theirs.items():
        size = np.abs(gradient).max() + floor
        np.testing.assert_allclose(ours[name] / size, gradient / size, atol=tolerance, err_msg=name)


def settings(overrides):
    return [f"--set={key}={value}" for key, value in overrides.items()]
