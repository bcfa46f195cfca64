from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import command

import affectjax
from affectjax import InputError, tasks
from affectjax.evaluation import splits
from affectjax.tasks.micro import calibration, examples, training
from affectjax.tasks.parts import TrainingSet
from affectjax.tasks.streams import drain, predict_records
from affectjax.vision import Footage, track
from affectjax.vision.encoding import write_video
from data_prep.synthetic import expressions
from data_prep.synthetic.curves import rise_and_fall
from data_prep.synthetic.filming import film
from data_prep.synthetic.micro import CLASSES, write_micro_clip
from data_prep.synthetic.portrait import MOVEMENTS

TINY = {"steps": 4, "batch": 4, "model.width": 8, "graph.most_frames": 2}
ALPHAS = {"alphas": [1, 3, 4, 5]}


def prepared(table, folder, **options):
    folder.mkdir(exist_ok=True)
    pd.DataFrame(table).to_csv(folder / "labels.csv", index=False)
    options = {"overrides": ALPHAS} | options
    return affectjax.prepare("micro", folder / "labels.csv", out=folder / "data", **options)


def filmed(folder, portrait, clips, seed):
    rng, rows = np.random.default_rng(seed), []
    for number, (subject, label) in enumerate(clips):
        video = folder / f"{subject}-{number}.avi"
        row = write_micro_clip(video, portrait.variation(rng), label, 1.5, 25, rng)
        rows.append(row | {"video": str(video), "subject": subject})
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def table(tmp_path_factory, portrait):
    """Three people, each with three smiles and one clip of each other class."""
    clips = [(subject, label) for subject in "abc" for label in ["smile", "smile", *CLASSES]]
    return filmed(tmp_path_factory.mktemp("micro"), portrait, clips, seed=0)


@pytest.fixture(scope="module")
def data(table, tmp_path_factory):
    return prepared(table, tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def lender(table, portrait, tmp_path_factory):
    """Has a stranger; a namesake of subject c; and, under another name, a clip of subject b."""
    folder = tmp_path_factory.mktemp("lender")
    clips = [("stranger", "brow_raise"), ("stranger", "smile"), ("C", "brow_raise")]
    copy = table.query("subject == 'b' and label == 'brow_lower'").assign(subject="alias")
    return prepared(pd.concat([filmed(folder, portrait, clips, seed=1), copy]), folder)


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    return affectjax.train("micro", data, out=tmp_path_factory.mktemp("run"), overrides=TINY)


def test_rare_classes_get_copies_at_the_nearest_alphas(data):
    drawn = examples.training_examples(
        TrainingSet(data, ["a", "b"], {}), tasks.load_config("micro", {})
    )
    alphas = drawn.assign(alpha=data.records["alpha"].to_numpy()[drawn["record"]])
    by_class = alphas.groupby("output")["alpha"].agg(sorted).to_dict()
    rare = [3, 3, 4, 4, 5, 5]
    assert by_class == {"smile": [4] * 6, "brow_raise": rare, "brow_lower": rare}


@pytest.mark.slow
def test_no_copy_of_a_held_out_clip_reaches_training(data, lender, tmp_path, monkeypatch):
    """Watches the graphs that enter each fold's batches, with balancing and borrowing both on."""
    config, graph_batch, folds = tasks.load_config("micro", TINY), training.graph_batch, []
    owner = {}
    for source, alias in ((lender, {"C": "c", "alias": "b"}), (data, {})):
        for number, subject in enumerate(source.records["subject"]):
            flow = examples.record_graph(source[number], config.graph).nodes["flow"]
            owner[flow.tobytes()] = alias.get(subject, subject)

    def watch(drawn, *arguments):
        folds[-1].update(owner[graph.nodes["flow"].tobytes()] for graph in drawn)
        return graph_batch(drawn, *arguments)

    monkeypatch.setattr(training, "graph_batch", watch)
    options = {"out": tmp_path, "overrides": TINY | {"steps": 12}, "borrow": lender}
    for fold in range(3):
        folds.append(set())
        scores = affectjax.crossval("micro", data, fold=fold, **options)
    assert folds == [{"b", "c", "stranger"}, {"a", "c", "stranger"}, {"a", "b", "stranger"}]
    assert scores["folds"] == [["a"], ["b"], ["c"]]
    assert pd.DataFrame(scores["confusion"]).sum().to_dict() == {
        "brow_lower": 3,
        "brow_raise": 3,
        "smile": 9,
    }
    assert set(scores["mean"]) == {"accuracy", "uf1", "uar"}
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 15


def test_only_rare_classes_are_borrowed(data, lender):
    lent = TrainingSet(lender, splits.may_lend(lender, data, ["a", "b"]), {})
    assert lent.subjects == ["stranger"]
    drawn = examples.training_examples(
        TrainingSet(data, ["a", "b"], {}, lent), tasks.load_config("micro", {})
    )
    assert set(drawn.query("borrowed")["output"]) == {"brow_raise"}


@pytest.mark.slow
def test_the_model_classifies_a_new_person(data, tmp_path):
    # With fewer steps it has not converged, and the seed decides a clip.
    scores = affectjax.crossval("micro", data, out=tmp_path, overrides={"steps": 150, "batch": 8})
    assert scores["mean"]["uf1"] > 0.9


def test_predict_makes_the_very_record_that_prepare_stored(run, data, table):
    model = affectjax.load(run)
    recorder = model.inference.recorder(model.preprocessing, None)
    (made,) = drain(recorder, track(Footage.at(Path(table["video"][0])).frames()))
    stored = data.read(model.scoring.records_of(data, ["a"]))
    (twin,) = (
        one for one in stored if one["video"] == data.labels.query("row == 2")["video"].item()
    )
    np.testing.assert_equal(made, twin | {"video": ""})


def test_a_clip_gives_one_row_of_events(run, table, tmp_path):
    assert (
        command("predict", table["video"][0], "--model", run.folder, "--out", tmp_path).exit_code
        == 0
    )
    assert [file.name for file in tmp_path.glob("*.csv")] == ["a-0.events.csv"]
    (row,) = pd.read_csv(tmp_path / "a-0.events.csv").to_dict("records")
    assert list(row) == [
        "face_id",
        "onset",
        "apex",
        "offset",
        "label",
        *(f"p_{c}" for c in sorted(CLASSES)),
    ]
    assert 1 == row["onset"] < row["apex"] < row["offset"] == table["offset"][0]
    assert sum(row[f"p_{name}"] for name in CLASSES) == pytest.approx(1, abs=1e-3)


@pytest.fixture
def long_video(table, tmp_path):
    """Forty faceless frames, then the first clip."""
    pictures = [frame.picture for frame in Footage.at(Path(table["video"][0])).frames()]
    write_video(tmp_path / "long.avi", [np.zeros_like(pictures[0])] * 40 + pictures, 25)
    return tmp_path / "long.avi"


def test_a_long_video_needs_events_and_then_gives_the_clips_own_result(
    run, table, long_video, tmp_path
):
    with pytest.raises(InputError, match=r"long\.avi.*--events"):
        affectjax.predict(long_video, run)
    (tmp_path / "events.csv").write_text(f"onset,offset\n41,{40 + table['offset'][0]}\n5,12\n")
    faceless, found = affectjax.predict(long_video, run, events=tmp_path / "events.csv").to_dict(
        "records"
    )
    (alone,) = affectjax.predict(table["video"][0], run).to_dict("records")
    assert (faceless["onset"], pd.isna(faceless["label"])) == (5, True)
    assert found["apex"] == alone["apex"] + 40
    assert found["p_smile"] == pytest.approx(alone["p_smile"], abs=0.01)


@pytest.mark.parametrize(
    ("row", "message"),
    [("9,3", "row 2: offset 3 is not after onset 9"), ("41,900", "past its end")],
)
def test_bad_events(run, long_video, tmp_path, row, message):
    (tmp_path / "events.csv").write_text(f"onset,offset\n{row}\n")
    with pytest.raises(InputError, match=message):
        affectjax.predict(long_video, run, events=tmp_path / "events.csv")


@pytest.mark.slow
def test_an_onset_and_an_apex_are_enough_without_detrending(run, data, table, tmp_path):
    pictures = [frame.picture for frame in Footage.at(Path(table["video"][0])).frames()]
    write_video(tmp_path / "two.avi", [pictures[0], pictures[3]], 25)
    plain = affectjax.train(
        "micro", data, out=tmp_path / "run", overrides=TINY | {"graph.detrend": False}
    )
    assert affectjax.predict(tmp_path / "two.avi", plain).notna().all(axis=None)
    assert affectjax.predict(tmp_path / "two.avi", run)["label"].isna().all()


def test_a_detrended_graph_is_the_same_at_any_size_and_drift(data):
    record, config = data[0], tasks.load_config("micro", {}).graph
    drift = np.linspace(0, 3, len(record["flow"]), dtype=np.float32)
    other = record | {
        name: (2 * record[name].astype(np.float32).T + drift).T for name in ("flow", "nodes")
    }
    ours, theirs = (examples.record_graph(one, config).nodes for one in (record, other))
    for stream in ("flow", "location"):
        np.testing.assert_allclose(ours[stream], theirs[stream], atol=1e-3)


def test_a_clip_with_no_face_gets_a_message(run, portrait, tmp_path):
    write_video(tmp_path / "v.avi", [0 * portrait.picture] * 6, 25)
    with pytest.raises(InputError, match=r"v\.avi: it has no face that stays in view"):
        affectjax.predict(tmp_path / "v.avi", run)


@pytest.mark.parametrize(
    ("pixels", "noise", "fps"), [(0, 0, 25), (0, 2, 25), (0, 6, 25), (0, 2, 100), (12, 2, 25)]
)
def test_a_still_face_and_a_large_movement_get_no_class(
    run, portrait, tmp_path, pixels, noise, fps
):
    field = portrait.displacement(MOVEMENTS["AU12"])
    field *= pixels / np.abs(field).max()
    pictures = [portrait.moved(field * share) for share in rise_and_fall(fps // 2).tolist()]
    write_video(tmp_path / "v.avi", film(pictures, np.random.default_rng(0), fps, noise=noise), fps)
    (row,) = affectjax.predict(tmp_path / "v.avi", run).to_dict("records")
    filled = {name: value for name, value in row.items() if pd.notna(value)}
    assert filled == {"face_id": 0, "onset": 1, "offset": fps // 2}


def test_spotted_events_get_the_classes_that_they_get_when_given(run, portrait, tmp_path):
    smile, brows = np.zeros((2, 75))
    smile[15:25], brows[48:56] = rise_and_fall(10) / 5, rise_and_fall(8) / 4
    pictures = expressions.animate(portrait, {"AU12": smile, "AU02": brows})
    # Off centre, in a wider picture, so that only a part of each frame is kept.
    wider = (
        np.pad(one, ((90, 20), (130, 60), (0, 0)), "edge")
        for one in film(pictures, np.random.default_rng(0), 25)
    )
    write_video(video := tmp_path / "v.avi", wider, 25)

    assert (
        command("predict", video, "--model", run.folder, "--spot", "--out", tmp_path).exit_code == 0
    )
    found = pd.read_csv(tmp_path / "v.events.csv")
    np.testing.assert_allclose(found[["onset", "offset"]], [[16, 25], [49, 56]], atol=1)
    assert found["label"].notna().all()
    given = affectjax.predict(video, run, events=tmp_path / "v.events.csv")
    pd.testing.assert_frame_equal(given, found, check_dtype=False, atol=0.01)
    with pytest.raises(InputError, match="spot"):
        affectjax.predict(video, run, out=tmp_path)


def test_a_video_without_events_gives_an_empty_table_and_a_report(run, portrait, tmp_path):
    write_video(tmp_path / "v.mp4", film([portrait.picture] * 50, np.random.default_rng(0), 25), 25)
    affectjax.predict(tmp_path / "v.mp4", run, spot=True, out=tmp_path, report=True)
    assert len((tmp_path / "v.events.csv").read_text().splitlines()) == 1
    assert "Events" in (tmp_path / "v.html").read_text()


def test_spotting_needs_a_micro_model_and_no_events(run, long_video):
    with pytest.raises(InputError, match="--spot needs a micro-expression model"):
        affectjax.predict(long_video, spot=True)
    with pytest.raises(InputError, match="choose one"):
        affectjax.predict(long_video, run, spot=True, events="events.csv")


def test_the_temperature_comes_from_validation_people_and_changes_no_class(run, data):
    model = affectjax.load(run)
    fitting = tasks.micro.TASK.training(model.config, data.outputs)
    plain = {"params": model.variables["params"]}
    people = TrainingSet(data, ["a", "b"], model.description.statistics)
    assert fitting.calibrate(people, plain) == plain

    scaled = fitting.calibrate(people._replace(validation=["c"]), plain)
    numbers = model.scoring.records_of(data, ["c"])
    before, after = (
        predict_records(model.inference.predictor(one), data, numbers) for one in (plain, scaled)
    )
    assert before["label"].equals(after["label"])
    odds = [np.log(one["p_smile"] / one["p_brow_raise"]) for one in (before, after)]
    np.testing.assert_allclose(odds[0], scaled["calibration"]["temperature"] * odds[1], atol=1e-4)
    assert scaled["calibration"]["temperature"] != pytest.approx(1, abs=0.05)


def test_a_known_overconfidence_is_undone():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (4000, 4))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert calibration.fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.06)


def test_an_image_is_no_clip(run, portrait, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), portrait.picture[..., ::-1])
    with pytest.raises(InputError, match="need video"):
        affectjax.predict(tmp_path / "a.png", run)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"onset": 5, "offset": 2}, "row 3: offset 2 is not after onset 5"),
        ({"onset": 2, "offset": 99}, "row 3: offset 99 is past the end"),
        ({"apex": 50}, "row 3: apex 50 is not between"),
        ({"label": "other"}, "row 3: this onset has another label in row 2"),
    ],
)
def test_a_bad_row_is_named(table, tmp_path, change, message):
    first = table.iloc[0].to_dict()
    with pytest.raises(InputError, match=message):
        prepared([first, first | change], tmp_path)


@pytest.mark.slow
def test_the_paper_preset_takes_steps(data, tmp_path):
    run = affectjax.train("micro-paper", data, out=tmp_path, overrides={"steps": 2})
    assert np.isfinite(run.metrics()[-1]["loss"])


def test_a_report_lists_the_events_and_streams_and_exports_are_refused(run, table, tmp_path):
    affectjax.predict(table["video"][0], run, out=tmp_path, report=True, overlay=True)
    assert "<th>p_smile</th>" in next(tmp_path.glob("*.html")).read_text()
    with pytest.raises(InputError, match="whole clips"):
        affectjax.stream(run)
    with pytest.raises(InputError, match="no fixed shape"):
        affectjax.export(run, out=tmp_path / "model.jax")
