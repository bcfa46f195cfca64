"""A fine-tuned model keeps what its source could do, unless it does better."""

from unittest import mock

import jax
import numpy as np
import pandas as pd
import pytest
from helpers import TINY_AU, command, settings

import affectjax
from affectjax import inheritance, tasks
from affectjax.inheritance import Network, Role
from affectjax.training.succession import outputs_to_keep


def test_only_a_network_that_still_gives_something_is_kept():
    source = [
        Network({"params": "tuned"}, Role(["AU12"], ["AU12"])),
        Network({"params": "starter"}, Role(["AU04", "AU06", "AU12"], ["AU04", "AU06"])),
    ]
    variables, roles = inheritance.pack({"params": "new"}, source, replaced={"AU12", "AU23"})
    assert inheritance.unpack(variables, ["AU06", "AU12", "AU23"], roles) == [
        Network({"params": "new"}, Role(["AU06", "AU12", "AU23"], ["AU12", "AU23"])),
        source[1],
    ]


@pytest.mark.parametrize(
    ("labels", "before", "after", "is_kept"),
    [
        ([0, 4], [0, 2], [0, 3], False),
        ([0, 4], [0, 3], [0, 2], True),
        ([0, 1], [1, 1], [0, 0], True),  # Nobody smiles, so a network that never does would win.
    ],
)
def test_the_source_yields_only_to_evidence(labels, before, after, is_kept):
    def pairs(predictions):
        return pd.DataFrame({"output": "AU12", "value": labels, "prediction": predictions})

    source = mock.Mock(**{"inference.outputs": ["AU04", "AU12"]})
    validator = mock.Mock(pairs=lambda _: pairs(after), pairs_of=lambda _: pairs(before))
    assert outputs_to_keep(source, {}, ["AU12", "AU23"], validator) == ["AU12"] * is_kept
    assert outputs_to_keep(source, {}, ["AU12", "AU23"], None) == ["AU12"]


def test_the_gentle_rate_is_only_a_default_for_fine_tuning(tmp_path):
    def rate(preset, overrides, fine_tuning):
        return tasks.load_config(preset, overrides, fine_tuning).optimizer.learning_rate

    (tmp_path / "mine.toml").write_text('extends = "au"\noptimizer.learning_rate = 0.5')
    assert rate("au", {}, True) < rate("au", {}, False) / 10
    assert rate(tmp_path / "mine.toml", {}, True) == 0.5
    assert rate("au", {"optimizer.learning_rate": 0.5}, True) == 0.5


@pytest.mark.slow
def test_ruinous_training_harms_no_au_and_adds_a_new_one(au_run, au_table, clips, tmp_path):
    au_table.rename(columns={"AU02": "AU01"}).to_csv(tmp_path / "l.csv", index=False)
    data = affectjax.prepare("au", tmp_path / "l.csv", out=tmp_path / "data")
    before = affectjax.predict(clips / "s4.mp4", au_run)

    ruin = settings(TINY_AU | {"optimizer.learning_rate": 1.0})
    line = "train", "au", data.folder, "--init", au_run.folder, "--out", tmp_path / "run"
    said = command(*line, *ruin).stderr
    after = affectjax.predict(clips / "s4.mp4", tmp_path / "run")
    assert list(after.filter(regex="_r$")) == ["AU01_r", "AU02_r", "AU12_r"]
    assert after["AU02_r"].equals(before["AU02_r"])
    assert "AU12: validation MAE" in said
    assert after["AU12_r"].equals(before["AU12_r"]) == ("keeping the starting model" in said)

    affectjax.export(tmp_path / "run", out=tmp_path / "model")
    exported = jax.export.deserialize(bytearray((tmp_path / "model").read_bytes()))
    crops, points = np.zeros((1, 128, 128, 3), np.uint8), np.full((1, 68, 2), 0.5, np.float32)
    assert set(exported.call(crops, points)) == {"AU01_r", "AU02_r", "AU12_r"}
    assert set(affectjax.evaluate(tmp_path / "run", data)["outputs"]) == {"AU01", "AU12"}
