import json

import jax
import numpy as np
import pandas as pd
import pytest
from helpers import FRAMES, TINY_AU, command

import affectjax
from affectjax import InputError, metrics
from affectjax.runs import Run


def prepared(table, folder):
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "labels.csv", index=False)
    return affectjax.prepare("au", folder / "labels.csv", out=folder / "data")


def test_evaluate_scores_what_predict_gives(au_model, au_data, au_table, clips):
    scores = affectjax.evaluate(au_model, au_data)
    assert (scores["subjects"], scores["in_sample"]) == (["s4"], False)
    assert (scores["frames_scored"], scores["frames_missed"]) == (FRAMES, 0)
    labels = au_table.query("subject == 's4'")["AU12"].to_numpy()
    predicted = affectjax.predict(clips / "s4.mp4", au_model)["AU12_r"].to_numpy()
    expected = {"icc": metrics.icc(labels, predicted), "mae": metrics.mae(labels, predicted)}
    assert scores["outputs"]["AU12"] == pytest.approx(expected, abs=1e-3)
    constant = au_table.query("split == 'train'")["AU12"].median()
    baseline = {"icc": 0, "mae": np.abs(labels - constant).mean()}
    assert scores["constant"]["outputs"]["AU12"] == pytest.approx(baseline)


def test_scores_on_seen_people_and_on_keyframes_say_so(au_run, au_data):
    output = command("evaluate", au_run.folder, au_data.folder, "--split", "train").stdout
    assert "IN-SAMPLE" in output
    assert set(affectjax.evaluate(au_run, au_data, split="val")["mean"]) == {"keyframe_icc", "mae"}


def test_renamed_people_are_still_seen(au_model, au_table, tmp_path):
    table = au_table.query("subject in ['s0', 's3']").drop(columns="split")
    data = prepared(table.assign(subject="new " + table["subject"]), tmp_path)
    with pytest.raises(InputError, match="crossval"):
        affectjax.evaluate(au_model, data)


def test_an_au_with_no_score_is_named(au_model, au_table, tmp_path):
    data = prepared(au_table.query("subject == 's4'").assign(AU02="x"), tmp_path)
    scores = affectjax.evaluate(au_model, data)
    assert scores["undefined"] == ["AU02"]
    assert scores["mean"] == scores["outputs"]["AU12"]


def test_json_replaces_only_its_own_scores(au_model, au_data, tmp_path):
    file = tmp_path / "scores.json"
    scores = affectjax.evaluate(au_model, au_data, json=file)
    assert json.loads(file.read_text())["mean"] == scores["mean"]
    with pytest.raises(InputError, match="--overwrite"):
        affectjax.evaluate(au_model, au_data, split="val", json=file)
    file.write_text('{"mine": 1}')
    with pytest.raises(InputError, match="not an affectjax"):
        affectjax.evaluate(au_model, au_data, json=file, overwrite=True)


@pytest.mark.slow
def test_crossval_compiles_once_resumes_and_holds_each_person_out(au_data, tmp_path, caplog):
    options = {"out": tmp_path, "folds": 2, "overrides": TINY_AU}
    with jax.log_compiles():
        assert affectjax.crossval("au", au_data, fold=1, **options) is None
    assert caplog.text.count("Compiling jit(step)") == 1
    finished = (tmp_path / "fold-1/weights.safetensors").stat().st_mtime_ns
    scores = affectjax.crossval("au", au_data, **options)
    assert (tmp_path / "fold-1/weights.safetensors").stat().st_mtime_ns == finished

    assert scores["subjects"] == ["s0", "s1", "s2", "s3"], "the test split takes no part"
    low, high = scores["interval"]["mae"]
    assert low < scores["mean"]["mae"] < high
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    assert len(predictions) == 4 * FRAMES
    for fold, rows in predictions.groupby("fold"):
        run = Run.open(tmp_path / f"fold-{fold}").description
        assert not set(rows["subject"]) & {*run.train_subjects, *run.validation_subjects}

    with pytest.raises(InputError, match="folds was"):
        affectjax.crossval("au", au_data, **options | {"folds": "loso"})
    caplog.clear()
    with jax.log_compiles():
        affectjax.crossval("au", au_data, **options | {"folds": "loso"}, overwrite=True)
    assert caplog.text.count("Compiling jit(step)") == 1


@pytest.mark.slow
def test_test_labels_change_no_weight(au_table, au_run, tmp_path):
    au_table.loc[au_table["split"] == "test", "AU12"] = 5.0
    run = affectjax.train(
        "au", prepared(au_table, tmp_path), out=tmp_path / "run", overrides=TINY_AU
    )
    assert run.weights_fingerprint() == au_run.weights_fingerprint()
