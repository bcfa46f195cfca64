"""Presence, episodes and their summary; one face; and each video's own baseline."""

import json

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import command

import affectjax
from affectjax import InputError
from affectjax.inference.presence import Presence
from affectjax.inference.summary import summarise
from affectjax.vision.encoding import write_video
from affectjax.vision.footage import Footage
from benchmarks.studies import episodes as study
from data_prep.synthetic.portrait import MOVEMENTS

NAN = np.nan
HEADER = "face_id,au,onset,apex,offset,onset_time,offset_time,intensity"


def table_of(curve, face_id=0):
    frames = np.arange(len(curve)) + 1
    return pd.DataFrame(
        {"frame": frames, "face_id": face_id, "timestamp": (frames - 1) / 10, "AU12_r": curve}
    )


def test_episodes_and_their_summary_by_hand():
    table = Presence(["AU12"])(table_of([0, 2, 3, 1.2, 0.5, NAN, 2, NAN, 4, 0]))
    found = affectjax.episodes(table)
    assert ",".join(found) == HEADER
    assert found.drop(columns=["face_id", "au"]).to_numpy().tolist() == [
        [2, 3, 4, 0.1, 0.3, 3],
        [7, 7, 7, 0.6, 0.6, 2],
        [9, 9, 9, 0.8, 0.8, 4],
    ]
    (row,) = summarise(table, ["AU12_r"])
    expected = {
        "mean": 12.7 / 8,
        "max": 4,
        "share_measured": 0.8,
        "share_present": 5 / 8,
        "episodes_per_minute": 3 * 60 / 0.8,
        "episode_seconds": 0.5 / 3,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_noise_at_a_threshold_does_not_flicker():
    for level in (1.0, 1.5):
        curve = np.r_[0, 3, level + np.random.default_rng(0).uniform(-0.24, 0.24, 200), 0]
        assert len(affectjax.episodes(Presence(["AU12"])(table_of(curve)))) == 1


@pytest.mark.parametrize("seed", range(5))
def test_presence_is_the_same_in_pieces_and_beside_another_face(seed):
    rng = np.random.default_rng(seed)
    faces = [table_of(rng.choice([0, 1.2, 1.2, 3, NAN], 60), face) for face in (0, 1)]
    faces = [face.sample(50, random_state=rng).sort_index() for face in faces]
    both = pd.concat(faces).sort_values(["frame", "face_id"], ignore_index=True)
    presence = Presence(["AU12"])
    pieces = pd.concat(presence(both[start : start + 7]) for start in range(0, 100, 7))
    for number, face in enumerate(faces):
        alone = Presence(["AU12"])(face)["AU12_c"]
        np.testing.assert_array_equal(pieces.query(f"face_id == {number}")["AU12_c"], alone)
    found = affectjax.episodes(pieces)
    assert (found["offset"] - found["onset"] + 1).sum() == pieces["AU12_c"].sum()


def test_episodes_says_what_it_takes():
    with pytest.raises(InputError, match="has no AU06_r"):
        affectjax.episodes(table_of([1]).assign(AU06_c=1))
    with pytest.raises(InputError, match="not a str"):
        affectjax.episodes("clip.csv")


@pytest.fixture(scope="module")
def looks(portrait):
    smile = [pull._replace(x=1.5 * pull.x, y=1.5 * pull.y) for pull in MOVEMENTS["AU12"]]
    return {"r": portrait.picture, "S": portrait.pulled(smile).picture}


@pytest.fixture
def film(looks, tmp_path):
    def film(name, script):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_video(path, [looks[letter] for letter in script], 25)
        return path

    return film


def test_a_held_smile_is_no_rest_and_a_stream_agrees(film):
    whole, held = (affectjax.predict(film("a.mp4", script)) for script in ("SSSSSS", "rrSSSr"))
    assert whole["AU12_c"].tolist() == [1] * 6
    assert held["AU12_c"].tolist() == [0, 0, 1, 1, 1, 0]
    assert whole["AU12_r"].mean() == pytest.approx(held["AU12_r"][2:5].mean(), abs=0.25)
    stream, frames = affectjax.stream(), Footage.at(film("a.mp4", "rrSSSr")).frames()
    live = pd.concat([stream.push(rgb=one.picture, timestamp=one.timestamp) for one in frames])
    pd.testing.assert_frame_equal(live.reset_index(drop=True), held, atol=2e-3)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_episodes_with_a_subject_are_an_event_table(film, tmp_path, suffix):
    film("study/p1/a.mp4", "rrSSSrrSr")
    affectjax.predict(tmp_path / "study", out=tmp_path / "out", one_face=True)
    file = tmp_path / "out/p1/a.episodes.csv"
    smiles = pd.read_csv(file).query("au == 'AU12'").assign(subject="anna")
    assert smiles[["onset", "offset"]].to_numpy().tolist() == [[3, 5], [8, 8]]
    file = file.with_suffix(suffix)
    (smiles.to_csv if suffix == ".csv" else smiles.to_excel)(file, index=False)
    labels = affectjax.prepare("au", file, out=tmp_path / "data").labels.set_index("frame")["value"]
    assert labels[[2, 6, 7, 9]].tolist() == [0] * 4
    assert labels[smiles["apex"]].tolist() == pytest.approx(smiles["intensity"].tolist())


def test_corrected_episodes_are_not_lost(film, tmp_path):
    arguments = "predict", film("a.mp4", "rSr"), "--out", tmp_path / "out"
    command(*arguments)
    (file := tmp_path / "out/a.episodes.csv").write_text(mine := f"{HEADER},subject\n")
    assert "edited" in command(*arguments).stderr
    assert file.read_text() == mine


def test_an_earlier_release_s_table_gets_no_episodes_that_do_not_match_it(film, tmp_path):
    arguments = "predict", film("a.mp4", "rSr"), "--out", tmp_path / "out"
    command(*arguments)
    (episodes := tmp_path / "out/a.episodes.csv").unlink()
    note = json.loads((file := tmp_path / "out/.affectjax/a.csv.json").read_text())
    del note["measuring"], note["recipe"]["one_face"]
    file.write_text(json.dumps(note))
    assert "An earlier release" in command(*arguments).stderr
    assert not episodes.exists()
    command(*arguments, "--overwrite")
    assert episodes.exists()


def test_an_input_may_not_be_named_as_another_s_episodes(film, tmp_path):
    with pytest.raises(InputError, match="rename it"):
        affectjax.predict([film("a.mp4", "r"), film("A.episodes.mp4", "r")], out=tmp_path / "out")


def test_one_face_keeps_the_subject_and_takes_no_bystander(looks, tmp_path):
    def picture(subject):
        canvas = np.zeros((192, 384, 3), np.uint8)
        canvas[:, :192] = subject
        canvas[:130, 240:370] = cv2.resize(looks["S"][:, ::-1], (130, 130))
        return canvas

    write_video(clip := tmp_path / "a.mp4", [picture(looks["r"])] * 5 + [picture(0)] * 2, 25)
    assert affectjax.predict(clip)["face_id"].nunique() == 2
    table = affectjax.predict(clip, one_face=True)
    assert table["success"].tolist() == [1] * 5 + [0] * 2
    assert (table["pose_Tx"][:5] < 0).all()
    assert (
        table[5:].drop(columns=["frame", "timestamp", "confidence", "success"]).isna().all().all()
    )
    with pytest.raises(InputError, match="--one-face"):
        affectjax.predict(clip, neutral=clip)
    assert affectjax.predict(clip, neutral=clip, one_face=True)["AU12_r"].max() < 0.3


def test_a_baseline_clip_counts_by_its_median(film):
    clip, rest = film("a.mp4", "rSS"), film("rest.mp4", "rrrrS")
    expected = affectjax.predict(clip)["AU12_r"] - affectjax.predict(rest)["AU12_r"].median()
    found = affectjax.predict(clip, neutral=rest)
    np.testing.assert_allclose(found["AU12_r"], expected.clip(lower=0), atol=1e-4)
    assert affectjax.predict(clip, neutral=film("grin.mp4", "SS"))["AU12_c"].sum() == 0


def test_a_table_gives_each_video_its_own_baseline(film, tmp_path):
    for name, script in {
        "p1/task": "SS",
        "p1/rest": "rr",
        "p2/task": "SS",
        "p2/rest": "SS",
    }.items():
        film(f"study/{name}.mp4", script)
    table = tmp_path / "study/baselines.csv"
    rows = "Our study\nVideo;Neutral\np1\\task.mp4;P1/rest.mp4\n\np2/task.mp4;p2/rest.mp4\n"
    table.write_text(rows)
    options = {"out": tmp_path / "out", "neutral": table}
    summary = affectjax.predict(tmp_path / "study", **options).query("output == 'AU12_r'")
    present = dict(zip(summary["video"], summary["share_present"], strict=True))
    assert present == {"p1/rest": 0, "p1/task": 1, "p2/rest": 0, "p2/task": 0}

    film("study/p1/rest.mp4", "rrr")
    with pytest.raises(InputError, match=r"task\.csv holds other results \(neutral"):
        affectjax.predict(tmp_path / "study", **options)
    for text, problem in {
        "video,neutral\np1/task.mp4,p1/rest.mp4": r"no baseline for .*p2",
        rows + "p2/task.mp4;p1/rest.mp4": "another baseline in row 5",
        rows + "p3/task.mp4;p1/rest.mp4": "does not exist",
        "video,rest\np1/task.mp4,p1/rest.mp4": "no column neutral",
    }.items():
        table.write_text(text)
        with pytest.raises(InputError, match=problem):
            affectjax.predict(tmp_path / "study", **options)


def test_a_part_of_real_speech_gives_the_values_of_the_whole(shared):
    video = shared / "video/grid/lrwp9a.mpg"
    whole, stream = affectjax.predict(video)[30:].reset_index(drop=True), affectjax.stream()
    part = [stream.push(rgb=one.picture) for one in list(Footage.at(video).frames())[30:]]
    errors = (pd.concat(part, ignore_index=True) - whole).abs().mean()
    assert errors.filter(regex="_r$").max() < 0.1
    assert errors.filter(regex="_c$|pose_R|gaze|confidence").max() < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("rate", study.RATES)
def test_episodes_find_real_blinks(shared, tmp_path, rate):
    assert study.blinks(shared, "test", rate, tmp_path)["f1"] >= 0.9
