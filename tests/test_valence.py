import jax
import numpy as np
import pandas as pd
import pytest
from helpers import FRAMES, assert_trees_equal, command, interrupted_at

import affectjax
from affectjax import InputError, metrics, tasks
from affectjax.labels import traces
from affectjax.tasks import batching
from affectjax.tasks.face_crops import face_arrays
from affectjax.tasks.parts import TrainingSet
from affectjax.tasks.streams import as_table, drain
from affectjax.tasks.valence import predictors, windows
from affectjax.vision import Footage, track
from affectjax.vision.encoding import write_video
from affectjax.vision.tracker import Tracker
from data_prep.synthetic import curves, expressions

TINY = {
    "steps": 6,
    "checkpoint_every": 2,
    "batch": 4,
    "window": 5,
    "input.size": 32,
    "model.width": 2,
}


def prepared(table, folder, **options):
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "labels.csv", index=False)
    return affectjax.prepare("valence", folder / "labels.csv", out=folder / "data", **options)


@pytest.fixture(scope="module")
def table(clips):
    """Valence from -100 to 100, and arousal from 1 to 6, each at its own sparse frames."""
    rows = pd.read_csv(clips / "labels.csv")
    rows["video"] = [str(clips / name) for name in rows["video"]]
    rows = rows.assign(valence=40 * rows["AU12"] - 100, arousal=1 + rows["AU02"])
    return rows.drop(columns=["AU02", "AU12"])


@pytest.fixture(scope="module")
def data(table, tmp_path_factory):
    return prepared(table, tmp_path_factory.mktemp("valence"))


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    return affectjax.train("valence", data, out=tmp_path_factory.mktemp("run"), overrides=TINY)


def test_sampling_a_trace_respects_its_ends_and_its_gaps():
    times, values = np.array([1.0, 2, 3, 4, 20]), np.array([0.0, 2, np.nan, 6, 8])
    found = traces.sample(times, values, np.array([0.5, 1, 1.5, 2, 2.5, 3.5, 4, 10, 20, 21]), 10)
    np.testing.assert_array_equal(found, [np.nan, 0, 1, 2, np.nan, np.nan, 6, np.nan, 8, np.nan])


@pytest.mark.parametrize("step", [None, 0.04])
@pytest.mark.parametrize("seed", range(12))
def test_streamed_windows_are_the_stored_ones_and_cross_no_gap_or_face(seed, step):
    rng = np.random.default_rng(seed)
    length = int(rng.choice([1, 3, 9]))
    gaps = [[0.04], [0.02], [0.08], [1 / 60], [np.nan], [0, 0.01, 0.033, 0.3]][seed % 6]
    times = np.cumsum(rng.choice(gaps, 60))
    seen = [(face, frame) for face in range(2) for frame in range(1, 60) if rng.random() < 0.93]
    records = pd.DataFrame(seen, columns=["face_id", "frame"]).assign(video="v")
    records["timestamp"] = times[records["frame"]]
    numbers, mask = windows.StoredWindows(records, length, step)(np.arange(len(seen)))
    stored = [
        [seen[n] if real else None for n, real in zip(*row, strict=True)]
        for row in zip(numbers, mask, strict=True)
    ]
    for window in stored:
        (face, first), *_, (_, last) = [*filter(None, window)] * 2
        assert all((face, frame) in seen for frame in range(first, last + 1))
        assert {place[0] for place in window if place} == {face}

    for order in (records, records.sort_values("frame")):
        sliding, streamed = windows.SlidingWindows(length, step), []
        for record in order.to_dict("records"):
            streamed += sliding.push(record, (record["face_id"], record["frame"]))
        assert sorted(streamed + sliding.close(), key=lambda window: window[length // 2]) == stored


@pytest.mark.parametrize(
    ("fps", "step", "frames"),
    [
        (25, 0.04, [18, 19, 20, 21, 22]),
        (60, 0.04, [15, 18, 20, 22, 25]),
        (12.5, 0.04, [19, 19, 20, 20, 21]),
        (np.nan, 0.04, [18, 19, 20, 21, 22]),
        (60, None, [18, 19, 20, 21, 22]),
    ],
)
def test_a_window_spans_the_same_time_at_any_rate(fps, step, frames):
    records = pd.DataFrame({"video": "v", "face_id": 0, "frame": range(40)})
    records["timestamp"] = records["frame"] / fps
    numbers, _ = windows.StoredWindows(records, 5, step)(np.array([20]))
    assert numbers.tolist() == [frames]


def test_records_at_twice_the_rate_give_the_same_trace(run, data):
    slow = data.read(data.records_of(["s4"]))
    fast = [
        record | {"frame": 2 * record["frame"] + late, "timestamp": record["timestamp"] + late / 50}
        for record in slow
        for late in (0, 1)
    ]
    model = affectjax.load(run)
    once, twice = (as_table(list(drain(model.predictor(), one))) for one in (slow, fast))
    np.testing.assert_allclose(twice["valence"][::2], once["valence"], atol=1e-4)
    assert once["valence"].diff().abs().max() > 1e-3


def test_predictions_are_in_the_labels_units_and_shifted_to_their_mean(run, data, clips):
    predicted = affectjax.predict([clips / f"s{number}.mp4" for number in range(3)], run)
    fitted = run.description.statistics
    for name, scale in zip(data.outputs, fitted["range"], strict=True):
        assert predicted[name].mean() == pytest.approx(fitted["constant"][name], abs=0.01 * scale)
    assert fitted["lowest"] == [1, -100]


def test_evaluate_scores_what_predict_gives_pooled_and_by_recording(run, data, table, clips):
    scores = affectjax.evaluate(run, data)
    labels = table.query("subject == 's4'")["valence"].to_numpy()
    predicted = affectjax.predict(clips / "s4.mp4", run)["valence"].to_numpy()
    assert scores["outputs"]["valence"]["rmse"] == pytest.approx(
        np.mean((labels - predicted) ** 2) ** 0.5
    )
    assert scores["outputs"]["valence"]["pearson"] == pytest.approx(
        np.corrcoef(labels, predicted)[0, 1], abs=1e-3
    )
    assert scores["recordings"][1]["ccc"] == pytest.approx(metrics.ccc(labels, predicted), abs=1e-4)
    assert "By recording" in command("evaluate", run.folder, data.folder).stdout


def test_predict_makes_the_very_records_that_prepare_stored(run, data, clips):
    model = affectjax.load(run)
    stored = data.read(data.records_of(["s1"]))
    recorder = model.inference.recorder(model.preprocessing, None)
    made = list(drain(recorder, track(Footage.at(clips / "s1.mp4").frames())))
    np.testing.assert_equal(made, [record | {"video": ""} for record in stored])


def test_batch_size_changes_nothing_and_each_frame_is_encoded_once(run, clips, monkeypatch):
    expected, encoded = affectjax.predict(clips / "s0.mp4", run), []

    def smaller(run, variables, arrays, size):
        return batching.Batcher(run, variables, lambda x: encoded.append(x) or arrays(x), 3)

    monkeypatch.setattr(predictors, "Batcher", smaller)
    pd.testing.assert_frame_equal(affectjax.predict(clips / "s0.mp4", run), expected, atol=2e-4)
    assert [item["frame"] for item in encoded if isinstance(item, dict)] == list(
        range(1, FRAMES + 1)
    )


def test_clips_shorter_than_the_window_and_gaps(run, portrait, tmp_path):
    face, wall = portrait.picture, np.zeros_like(portrait.picture)
    write_video(tmp_path / "v.mp4", [face, face, wall, face], 25)
    assert affectjax.predict(tmp_path / "v.mp4", run)["valence"].notna().tolist() == [1, 1, 0, 1]


def test_two_models_share_one_pass_and_one_table(run, au_model, clips, monkeypatch):
    alone = [affectjax.predict(clips / "s0.mp4", model) for model in (au_model, run)]
    passes = []
    monkeypatch.setattr("affectjax.vision.tracker.Tracker", lambda: passes.append(1) or Tracker())
    pd.testing.assert_frame_equal(
        affectjax.predict(clips / "s0.mp4", [au_model, run]), pd.merge(*alone), check_like=True
    )
    assert len(passes) == 1
    with pytest.raises(InputError, match="both give"):
        affectjax.predict(clips / "s0.mp4", [run, run])


@pytest.mark.slow
def test_stage_two_leaves_the_vgg_alone_and_joint_training_does_not(run, data, tmp_path):
    def vgg(**changes):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        trained = affectjax.train("valence", data, out=out, overrides=TINY | changes)
        return trained.variables()["params"]["spatial"]["fc7"]["kernel"]

    frozen = run.variables()["params"]["spatial"]["fc7"]["kernel"]
    np.testing.assert_array_equal(vgg(window=3), frozen)
    assert not np.array_equal(vgg(joint=True), frozen)


@pytest.mark.parametrize("stage", ["spatial", "temporal"])
@pytest.mark.slow
def test_training_resumes_in_either_stage(run, data, tmp_path, stage):
    with interrupted_at(stage, 4):
        affectjax.train("valence", data, out=tmp_path, overrides=TINY)
    resumed = affectjax.train("valence", data, out=tmp_path, overrides=TINY)
    assert_trees_equal(resumed.variables(), run.variables())
    assert resumed.metrics() == run.metrics()


@pytest.mark.slow
def test_test_labels_change_no_prediction(run, table, clips, tmp_path):
    changed = table.assign(valence=table["valence"].mask(table["split"] == "test", 900))
    other = affectjax.train(
        "valence", prepared(changed, tmp_path), out=tmp_path / "run", overrides=TINY
    )
    tables = [affectjax.predict(clips / "s4.mp4", one) for one in (run, other)]
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.slow
def test_a_planted_delay_is_recovered_undone_in_training_and_restored_in_scoring(
    portrait, tmp_path
):
    rng = np.random.default_rng(0)
    smile = curves.random_curve(rng, 500).values
    expressions.write_clip(tmp_path / "v.mp4", portrait, {"AU12": smile}, rng)
    clock, rated = np.arange(500) / 25, np.arange(0, 19.9, 0.03)  # Faster than the frames.
    table = pd.DataFrame({"video": "v.mp4", "subject": "s", "time": rated.round(2)})
    data = prepared(table.assign(valence=np.interp(rated - 2, clock, smile)), tmp_path, delay=2)

    def fitted(delay):
        config = tasks.load_config("valence", {"delay": delay})
        training = tasks.valence.TASK.training(config, data.outputs)
        return config, training.fit_statistics(TrainingSet(data, ["s"], {}))

    assert fitted("estimate")[1]["delay"] == pytest.approx(2, abs=0.2)
    config, statistics = fitted("data")
    targets = traces.FrameTargets(data.labels, data.records, data.outputs, 10)(statistics["delay"])
    np.testing.assert_allclose(targets[:440, 0], smile[:440], atol=0.01)
    assert np.isnan(targets[450:]).all()
    perfect = data.records[["video", "face_id", "frame"]].assign(valence=smile)
    pairs = tasks.valence.TASK.scoring(config, data.outputs).pair(
        data, data.labels, perfect, statistics
    )
    np.testing.assert_allclose(pairs["prediction"], pairs["value"], atol=1e-4)


def test_a_collapsed_model_is_never_saved(run, data):
    model = affectjax.load(run)
    dead = run.variables()
    dead["params"]["spatial"]["fc7"]["bias"] = np.full(
        model.config.model.fc_width, -1e3, np.float32
    )
    training = tasks.valence.TASK.training(model.config, data.outputs)
    with pytest.raises(InputError, match="collapsed"):
        training.calibrate(TrainingSet(data, ["s0"], run.description.statistics), dead)


def test_options_of_other_tasks_are_refused(clips, tmp_path, au_data):
    with pytest.raises(InputError, match="--delay does not apply to au"):
        affectjax.prepare("au", clips / "labels.csv", out=tmp_path, delay=2)
    with pytest.raises(InputError, match="prepared for au, but valence trains valence"):
        affectjax.train("valence", au_data, out=tmp_path)
    with pytest.raises(InputError, match="odd length"):
        tasks.load_config("valence", {"window": 4})


@pytest.mark.slow
def test_the_paper_preset_takes_steps_in_both_stages_from_imagenet(table, tmp_path):
    data = prepared(table.query("subject == 's0'"), tmp_path)
    run = affectjax.train("valence-paper", data, out=tmp_path / "run", overrides={"steps": 2})
    assert [(line["stage"], line["step"]) for line in run.metrics()] == [
        ("spatial", 2),
        ("temporal", 2),
    ]
    assert np.isfinite(affectjax.evaluate(run, data, split="train")["mean"]["rmse"])


def test_a_stream_waits_half_a_window_and_an_export_agrees(run, clips, tmp_path):
    model, frames = affectjax.load(run), list(Footage.at(clips / "s0.mp4").frames())
    live, window = affectjax.stream(model), model.config.window
    rows = [live.push(rgb=one.picture, timestamp=one.timestamp) for one in frames]
    assert [len(part) for part in rows[: window // 2 + 2]] == [0] * (window // 2) + [1, 1]
    rows.append(live.push(rgb=frames[0].picture * 0))  # Nobody is left to wait for.
    assert live.close().empty
    expected = affectjax.predict(clips / "s0.mp4", model)
    pd.testing.assert_frame_equal(pd.concat(rows, ignore_index=True)[:-1], expected, atol=2e-4)

    affectjax.export(model, out=tmp_path / "model.jax")
    exported = jax.export.deserialize(bytearray((tmp_path / "model.jax").read_bytes()))
    records = drain(model.preprocessing.recorder("", ()), track(frames[:window]))
    faces = (np.array([part]) for part in zip(*map(face_arrays, records), strict=True))
    (found,) = exported.call(*faces, np.ones((1, window), bool))["valence"]
    assert found == pytest.approx(expected["valence"][window // 2], abs=2e-4)
    affectjax.predict(clips / "s0.mp4", model, out=tmp_path, report=True)
    assert "Temporal attention" in (tmp_path / "s0.html").read_text()
