import shutil

import cv2
import jax
import numpy as np
import pandas as pd
import pytest
from helpers import TINY_AU, command

import affectjax
from affectjax import InputError, tasks
from affectjax.labels import proposals
from affectjax.training import fine_tuning


def predictions(curve, video="a"):
    frames = np.arange(len(curve)) + 1
    table = pd.DataFrame({"video": video, "face_id": 0, "frame": frames, "timestamp": frames / 25})
    return table.assign(AU12_r=curve).dropna()


def test_the_budget_goes_to_movement_and_gaps_get_an_x():
    smile = np.interp(np.arange(250), [100, 130, 170], [0, 4, 0])
    faces = predictions(np.r_[smile, np.zeros(250), smile[:245], np.nan])
    chosen = proposals.spend(11, proposals.at_turning_points(faces, ["AU12"]), faces["video"])
    table = proposals.as_table(chosen, faces)
    assert "".join(table["AU12"]) == "?????x?????"
    np.testing.assert_allclose(
        table["frame"], [1, 101, 131, 171, 249, 250, 498, 601, 631, 671, 745], atol=3
    )


def test_no_stretch_spans_a_lost_face_and_videos_take_turns():
    wave = 2 + 2 * np.sin(np.arange(60) / 5)
    faces = pd.concat(
        [predictions(np.r_[wave, np.nan, wave]), predictions(wave / 9, "b")], ignore_index=True
    )
    offered = proposals.at_turning_points(faces, ["AU12"])
    assert [len(one.rows) for one in offered] == [60, 60, 60]
    assert [
        faces["video"][one.rows[0]] for one in proposals.spend(99, offered, faces["video"])
    ] == list("aba")


@pytest.mark.parametrize(
    "options", [[], ["--random", "--au=4", "--au=AU12"]], ids=["peaks", "random"]
)
def test_a_filled_in_table_goes_straight_into_prepare(clips, tmp_path, options):
    videos = [shutil.copy(clips / "s0.mp4", tmp_path / "=1+1.mp4"), clips / "s1.mp4"]
    file = tmp_path / "labels.csv"
    arguments = "suggest", *videos, "--out", file, "--budget=45", *options
    assert command(*arguments).exit_code == 0
    table = pd.read_csv(file, dtype=str)
    assert cv2.imread(str(file.with_suffix(".jpg"))).shape[0] >= 192
    with pytest.raises(InputError, match=r"(?s)subject: none is named.*still to"):
        affectjax.prepare("au", file, out=tmp_path / "data")

    table.assign(subject=table["video"].factorize()[0]).replace("?", "B").to_csv(file, index=False)
    data = affectjax.prepare("au", file, out=tmp_path / "data")
    assert 4 <= data.labels.dropna(subset="value")["record"].nunique() <= 45
    assert data.subjects() == ["0", "1"]
    assert data.labels.dropna(subset="value")["dense"].all() == bool(options)
    assert "replaces nothing" in command(*arguments).stderr


def test_an_au_that_the_model_lacks_points_to_random_stretches(clips, tmp_path):
    with pytest.raises(InputError, match=r"AU23.*--random"):
        affectjax.suggest(clips / "s0.mp4", out=tmp_path / "labels.csv", aus=["AU23"])


def test_fine_tuning_keeps_the_towers_and_each_shared_au(au_model):
    training = tasks.au.TASK.training(au_model.config, ["AU01", "AU06", "AU02"])
    fresh = training.initialise(jax.random.key(1))
    params, source = (
        fine_tuning.adopt(fresh, training, au_model)["params"],
        au_model.variables["params"],
    )
    for name in ("output", "contexts"):
        np.testing.assert_array_equal(
            params[name], np.r_[fresh["params"][name][:2], source[name][:1]]
        )
    np.testing.assert_equal(params["towers"], jax.device_get(source["towers"]))


@pytest.mark.slow
def test_a_fine_tuned_run_remembers_whom_its_source_saw(au_run, au_data, au_table, tmp_path):
    au_table.query("subject == 's4'").assign(split="train").to_csv(tmp_path / "l.csv", index=False)
    data = affectjax.prepare("au", tmp_path / "l.csv", out=tmp_path / "data")
    gentle = TINY_AU | {"optimizer.learning_rate": 1e-9}
    run = affectjax.train("au", data, out=tmp_path / "run", overrides=gentle, init=au_run)
    np.testing.assert_allclose(
        *(one.variables()["params"]["output"] for one in (run, au_run)), atol=1e-6
    )
    assert affectjax.evaluate(run, au_data, split="train")["in_sample"]
    with pytest.raises(InputError, match="has seen s0, s1, s2, s3"):
        affectjax.crossval("au", au_data, out=tmp_path / "folds", overrides=TINY_AU, init=run)
    with pytest.raises(InputError, match=r"model\.width was 4 and is now 8"):
        affectjax.train("au", data, out=tmp_path / "wider", init=au_run)
