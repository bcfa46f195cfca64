"""The first minute: the starter model, and everything that shows or serves its numbers."""

import re
import shutil
import subprocess
import sys

import cv2
import jax
import numpy as np
import pandas as pd
import pytest
from helpers import command

import affectjax
from affectjax import InputError
from affectjax.inference.model import STARTER_FOLDER
from affectjax.report import overlay
from affectjax.tasks.face_crops import FaceReader
from affectjax.vision.align import LANDMARK_COLUMNS
from affectjax.vision.encoding import write_video
from affectjax.vision.footage import Footage
from data_prep.synthetic.portrait import MOVEMENTS


@pytest.fixture(scope="module")
def starter():
    return affectjax.load()


@pytest.fixture(scope="module")
def clip(portrait, tmp_path_factory):
    """Three frames at rest, two with nobody, and three of a smile."""
    pictures = [portrait.picture, portrait.picture * 0, portrait.pulled(MOVEMENTS["AU12"]).picture]
    write_video(
        path := tmp_path_factory.mktemp("clip") / "clip.avi", np.repeat(pictures, [3, 2, 3], 0), 25
    )
    return path


def test_predict_needs_no_model_and_says_which_it_used(clip, tmp_path):
    assert "the starter model" in command("predict", clip, "--out", tmp_path).stderr
    smile = pd.read_csv(tmp_path / "clip.csv")["AU12_r"]
    assert smile[5:].min() > smile[:3].max() + 0.5
    assert sum(file.stat().st_size for file in STARTER_FOLDER.rglob("*")) < 5e6


def test_a_run_called_starter_is_never_taken_for_the_starter(au_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(au_run.folder, tmp_path / "starter").parent)
    with pytest.raises(InputError, match=r"\./starter"):
        affectjax.load("starter")
    assert affectjax.load("./starter").inference.outputs != affectjax.load().inference.outputs


def test_suggest_copes_with_a_lost_face_and_a_single_image(clip, portrait, tmp_path):
    cv2.imwrite(str(tmp_path / "one.png"), portrait.picture[..., ::-1])
    table = affectjax.suggest([clip, tmp_path / "one.png"], out=tmp_path / "l.csv", aus=["12"])
    assert "".join(table["AU12"]) == "??x???"
    table.replace("?", "1").to_csv(tmp_path / "l.csv", index=False)
    assert (
        len(affectjax.prepare("au", tmp_path / "l.csv", out=tmp_path / "d").table("segments")) == 3
    )


def test_a_stream_answers_at_once_with_the_rows_of_predict(starter, clip):
    live = affectjax.stream(starter, landmarks=True)
    rows = [
        live.push(rgb=one.picture, timestamp=one.timestamp) for one in Footage.at(clip).frames()
    ]
    assert [len(part) for part in (*rows, live.close())] == [1] * 8 + [0]
    expected = affectjax.predict(clip, starter, landmarks=True)
    pd.testing.assert_frame_equal(pd.concat(rows, ignore_index=True), expected, atol=2e-4)
    with pytest.raises(InputError, match="uint8"):
        live.push(rgb=np.zeros((9, 9, 3)))


ONLY_JAX = """
import sys
sys.modules.update(dict.fromkeys(["affectjax", "flax", "cv2", "pandas"]))
import jax, numpy as np
model = jax.export.deserialize(bytearray(open("model.jax", "rb").read()))
crops, landmarks = np.load("faces.npz").values()
assert model.platforms == ("cpu", "cuda", "tpu")
parts = [model.call(crops[rows], landmarks[rows]) for rows in (slice(1), slice(1, None))]
np.savez("columns.npz", **jax.tree.map(lambda *both: np.concatenate(both), *parts))
"""


@pytest.mark.slow
def test_an_exported_file_agrees_with_predict_at_any_batch_size(starter, au_data, clips, tmp_path):
    arguments = "export", "starter", "--out", tmp_path / "model.jax"
    assert command(*arguments).exit_code == 0
    crops, landmarks = FaceReader(au_data)(au_data.records_of(["s4"]))
    np.savez(tmp_path / "faces.npz", crops=crops, landmarks=landmarks)
    subprocess.run([sys.executable, "-c", ONLY_JAX], cwd=tmp_path, check=True)
    found, expected = (
        np.load(tmp_path / "columns.npz"),
        affectjax.predict(clips / "s4.mp4", starter),
    )
    for column in starter.inference.columns:
        np.testing.assert_allclose(found[column], expected[column], atol=2e-4)
    content = (tmp_path / "model.jax").read_bytes()
    assert (
        str(STARTER_FOLDER.parent) not in jax.export.deserialize(bytearray(content)).mlir_module()
    )
    assert "--overwrite" in command(*arguments).stderr
    assert "not written by" in command(*arguments[:3], tmp_path / "faces.npz", "--overwrite").stderr


def test_neutral_is_subtracted_and_is_for_one_person(starter, clip, portrait, tmp_path):
    for name, picture in {
        "rest": portrait.picture,
        "two": np.hstack([portrait.picture] * 2),
    }.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), picture[..., ::-1])
    columns, rest, two = starter.inference.columns, tmp_path / "rest.png", tmp_path / "two.png"
    plain, resting = (affectjax.predict(one, starter)[columns] for one in (clip, rest))
    assert resting.to_numpy().max() > 0.01
    found = affectjax.predict(clip, starter, neutral=rest)[columns]
    pd.testing.assert_frame_equal(found, (plain - resting.iloc[0]).clip(lower=0), atol=1e-4)
    with pytest.raises(InputError, match="2 face ids"):
        affectjax.predict(two, starter, neutral=rest)
    with pytest.raises(InputError, match="a picture or a clip of one face"):
        affectjax.predict(clip, starter, neutral=two)


def test_pictures_are_added_beside_an_unchanged_csv_and_gaps_stay_gaps(starter, clip, tmp_path):
    shutil.copy(clip, tmp_path)
    affectjax.predict(tmp_path, starter, out=tmp_path)
    table = (tmp_path / "clip.csv").read_bytes()
    for _ in range(2):  # The second search must not take the overlay for footage.
        assert set(
            affectjax.predict(tmp_path, starter, out=tmp_path, report=True, overlay=True)["video"]
        ) == {"clip"}
    assert (tmp_path / "clip.csv").read_bytes() == table
    line = re.search(r'class="line" d="(.*?)"', (tmp_path / "clip.html").read_text())[1]
    drawn = [(pen, round(int(x) * 7 / 900)) for pen, x in re.findall(r"([ML])(\d+)", line)]
    assert drawn == list(zip("MLLMLL", [0, 1, 2, 5, 6, 7], strict=True))
    both = zip(
        *(Footage.at(path).frames() for path in (clip, tmp_path / "clip.overlay.mp4")), strict=True
    )
    changed = [np.mean(cv2.absdiff(one.picture, other.picture) > 60) > 0.02 for one, other in both]
    assert changed == [True] * 3 + [False] * 2 + [True] * 3


@pytest.mark.parametrize(("tall", "face"), [(1080, 900), (360, 100), (120, 90)])
def test_every_bar_of_the_overlay_is_in_the_picture(tall, face):
    picture, names = np.zeros((tall, 3 * tall, 3), np.uint8), [f"AU{n}_r" for n in range(16)]
    corners = dict(zip(LANDMARK_COLUMNS, np.resize([10, 10 + face], 136), strict=True))
    row = pd.Series(corners | dict.fromkeys(names, 0), dtype=float)
    overlay._draw_bars(picture, row, dict.fromkeys(names, (0, 5)))
    first_column = picture[:, picture.any(axis=(0, 2)).argmax(), 0] > 0
    assert np.sum(np.diff(first_column.astype(int), prepend=0) == 1) == 16


def test_a_report_on_a_faceless_image_says_so(starter, tmp_path):
    cv2.imwrite(str(tmp_path / "wall.png"), np.zeros((99, 99, 3), np.uint8))
    affectjax.predict(tmp_path / "wall.png", starter, out=tmp_path, report=True, overlay=True)
    assert "No face" in (tmp_path / "wall.html").read_text()
