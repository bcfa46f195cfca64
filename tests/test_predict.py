import dataclasses
import shutil

import cv2
import jax
import numpy as np
import pandas as pd
import pytest
from helpers import FRAMES, command

import affectjax
from affectjax import InputError
from affectjax.inference import summary
from affectjax.tasks import au
from affectjax.vision.encoding import write_video
from affectjax.vision.tracker import Tracker

HEADER = ["frame", "face_id", "timestamp", "confidence", "success", "AU02_r", "AU12_r"]
LAST = [f"pose_{kind}{axis}" for kind in "RT" for axis in "xyz"]
LAST += ["gaze_angle_x", "gaze_angle_y", "AU02_c", "AU12_c"]


def test_the_csv_is_the_dataframe(au_run, clips, tmp_path):
    result = command(
        "predict", clips / "s4.mp4", "--model", au_run.folder, "--out", tmp_path, "--landmarks"
    )
    assert (result.exit_code, result.stdout) == (0, "")
    written = pd.read_csv(tmp_path / "s4.csv")
    assert list(written) == HEADER + [f"{axis}_{n}" for axis in "xy" for n in range(68)] + LAST
    assert written["frame"].tolist() == list(range(1, FRAMES + 1))
    np.testing.assert_allclose(written["timestamp"], np.arange(FRAMES) / 25, atol=1e-9)
    table = affectjax.predict(clips / "s4.mp4", au_run, landmarks=True)
    pd.testing.assert_frame_equal(table, written, check_dtype=False)


def test_a_frame_with_no_face_has_one_empty_row(au_model, portrait, tmp_path):
    face, wall = portrait.picture, np.full_like(portrait.picture, 90)
    write_video(tmp_path / "v.mp4", [face, wall, face], 25)
    table = affectjax.predict(tmp_path / "v.mp4", au_model, landmarks=True)
    assert table["success"].tolist() == [1, 0, 1]
    assert table["face_id"].dropna().tolist() == [0, 0]
    assert table.iloc[1].drop(["frame", "timestamp", "confidence", "success"]).isna().all()


def test_a_faceless_image(au_model, tmp_path):
    cv2.imwrite(str(tmp_path / "wall.png"), np.zeros((3, 2, 3), np.uint8))
    affectjax.predict(tmp_path / "wall.png", au_model, out=tmp_path / "out")
    expected = ",".join(HEADER + LAST) + "\n1,,,0.0,0" + "," * 12 + "\n"
    assert (tmp_path / "out/wall.csv").read_text() == expected


@pytest.mark.parametrize("sign", [1, -1])
def test_intensities_stay_in_range(au_model, clips, sign):
    params = au_model.variables["params"] | {"output": sign * np.full((2, 32), 1e3, np.float32)}
    loud = dataclasses.replace(
        au_model, variables=jax.device_put(au_model.variables | {"params": params})
    )
    assert set(affectjax.predict(clips / "s0.mp4", loud)["AU12_r"]) == {max(5 * sign, 0)}


def test_values_depend_on_neither_batch_size_nor_other_inputs(au_model, clips, monkeypatch):
    alone = affectjax.predict(clips / "s1.mp4", au_model)
    together = affectjax.predict(clips, au_model).query("video == 's1'").drop(columns="video")
    pd.testing.assert_frame_equal(together.reset_index(drop=True), alone, check_exact=True)
    monkeypatch.setattr(au.inference, "_BATCH", 3)
    pd.testing.assert_frame_equal(affectjax.predict(clips / "s1.mp4", au_model), alone, atol=2e-4)


def test_one_broken_video_spoils_no_other_and_a_second_call_redoes_only_it(
    au_run, clips, tmp_path, monkeypatch
):
    videos, out = tmp_path / "videos", tmp_path / "out"
    (videos / "day 2").mkdir(parents=True)
    shutil.copy(clips / "s0.mp4", videos / "day 2/niño.mp4")
    (videos / "=1+1.mp4").write_bytes(b"not a video")
    arguments = "predict", videos, "--model", au_run.folder, "--out", out
    result = command(*arguments)
    assert result.exit_code == 1
    assert "=1+1.mp4" in result.stderr
    table = pd.read_csv(out / "summary.csv")
    assert table["video"].tolist() == ["'=1+1", "day 2/niño", "day 2/niño"]
    assert "damaged" in table["error"][0]
    assert not (out / "=1+1.csv").exists()

    shutil.copy(clips / "s1.mp4", videos / "=1+1.mp4")
    calls = []
    monkeypatch.setattr("affectjax.vision.tracker.Tracker", lambda: calls.append(1) or Tracker())
    assert command(*arguments).exit_code == 0
    assert len(calls) == 1
    assert pd.read_csv(out / "summary.csv")["mean"].notna().tolist() == [True] * 4


def test_results_are_replaced_only_on_request_and_other_files_never(au_model, clips, tmp_path):
    def predict(name, **options):
        affectjax.predict(clips / name, au_model, out=tmp_path, **options)

    predict("s0.mp4")
    with pytest.raises(InputError, match="landmarks was False"):
        predict("s0.mp4", landmarks=True)
    predict("s0.mp4", landmarks=True, overwrite=True)
    assert "x_0" in pd.read_csv(tmp_path / "s0.csv")
    (tmp_path / "s1.csv").write_text("my own coding")
    with pytest.raises(InputError, match="not written by affectjax"):
        predict("s1.mp4", overwrite=True)
    assert (tmp_path / "s1.csv").read_text() == "my own coding"


def test_the_summary_weighs_frames_by_their_time_on_screen():
    table = pd.DataFrame({
        "frame": [1, 2, 3, 4],
        "face_id": pd.array([0, 0, None, None], "Int64"),
        "timestamp": [0.0, 3.0, 4.0, 5.0],
        "v": [0.0, 4.0, np.nan, np.nan],
    })  # fmt: skip
    expected = {"seconds": 6, "share_tracked": 4 / 6, "mean": 1, "sd": 3**0.5, "max": 4}
    assert summary.summarise(table, ["v"]) == [
        pytest.approx({"face_id": 0, "output": "v", "share_measured": 4 / 6, **expected})
    ]
