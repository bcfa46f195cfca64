"""Footage as people record it, through ``predict``; and faults known from other tools."""

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import command

import affectjax
from affectjax import InputError
from affectjax.vision import Footage
from affectjax.vision.encoding import write_video

POINTS = [f"{axis}_{n}" for axis in "xy" for n in range(68)]
LIKE_PLAIN = {
    **dict.fromkeys(
        ["rotate180", "hevc_10bit", "vp9", "av1", "odd_size_359x287", "anamorphic"], "plain.mp4"
    ),
    **dict.fromkeys(["exif_orientation6", "rgba"], "plain.png"),
}


@pytest.fixture(scope="module")
def awkward(shared, au_run, tmp_path_factory):
    """One call on the whole folder: its result, and a reader of its tables."""
    out = tmp_path_factory.mktemp("awkward")
    result = command(
        "predict", shared / "awkward", "--model", au_run.folder, "--out", out, "--landmarks"
    )
    return result, lambda name: pd.read_csv(out / f"{name}.csv")


def centre(table, axis):
    return table.filter(regex=f"^{axis}_").mean(axis=1)


def test_every_input_has_its_expected_frames_and_faces(shared, awkward):
    result, read = awkward
    expected = pd.read_csv(shared / "awkward/expected.csv")
    assert (len(expected), result.exit_code) == (24, 1)
    for file, frames, faces, _ in expected.itertuples(index=False):
        name = file if file.startswith("plain") else file.rsplit(".", 1)[0]
        if frames == 0:
            with pytest.raises(FileNotFoundError):
                read(name)
        elif file != "face_leaves.mp4":
            rows = list(read(name)[["frame", "face_id", "success"]].itertuples(index=False))
            assert rows == [(n + 1, id_, 1) for n in range(frames) for id_ in range(faces)], file


@pytest.mark.parametrize("name", LIKE_PLAIN)
def test_other_encodings_measure_as_the_plain_one(awkward, name):
    _, read = awkward
    assert (read(name) - read(LIKE_PLAIN[name]))[POINTS].abs().mean(axis=None) < 1


@pytest.mark.parametrize(
    ("name", "plain"), [("entrevista niño Müller 面接 01", "plain.mp4"), ("16bit", "plain.png")]
)
def test_exact_copies_give_the_same_rows(awkward, name, plain):
    _, read = awkward
    pd.testing.assert_frame_equal(read(name), read(plain), check_exact=True)
    assert name in set(read("summary")["video"])


def test_portrait_video_is_upright(shared, awkward):
    frames = Footage.at(shared / "awkward/portrait_rotate90.mp4").frames()
    assert next(frames).picture.shape == (480, 360, 3)
    table = awkward[1]("portrait_rotate90")
    assert (table["y_8"] - table["y_27"] > 5 * (table["x_8"] - table["x_27"]).abs()).all()


def test_faces_are_where_they_should_be(awkward):
    _, read = awkward
    small = read("small_face_1080p")
    np.testing.assert_allclose([centre(small, "x") - 1410, centre(small, "y") - 425], 0, atol=25)
    np.testing.assert_allclose(np.diff(centre(read("numbered_frames"), "x")), 10, atol=3)
    for name, axis in (("two_people", "x"), ("two_people_cross", "y")):
        first, second = centre(read(name), axis).to_numpy().reshape(-1, 2).T
        assert first.max() < second.min()


def test_timestamps_are_the_containers(shared, awkward):
    expected = pd.read_csv(shared / "awkward/variable_rate_timestamps.csv").iloc[:, -1]
    np.testing.assert_allclose(awkward[1]("variable_rate")["timestamp"], expected, atol=1e-6)
    np.testing.assert_allclose(np.diff(awkward[1]("plain.mp4")["timestamp"]), 0.04)


def test_a_face_that_leaves_carries_nothing_over_and_returns_with_its_id(awkward):
    table = awkward[1]("face_leaves")
    assert table["success"].tolist() == [1] * 25 + [0] * 20 + [1] * 30
    assert set(table["face_id"].dropna()) == {0}
    assert table.query("success == 0")[["AU12_r", *POINTS]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("truncated_no_index", "error", "incomplete or damaged"),
        ("audio_only", "error", "has no video"),
        ("empty", "error", "is empty"),
        ("truncated_with_index", "warning", "ends after 33 frames, before the 75"),
    ],
)
def test_broken_footage_is_named_with_its_cause(awkward, name, column, message):
    result, read = awkward
    said = read("summary").query(f"video == '{name}'")[column].iloc[0]
    assert f"{name}.mp4" in said
    assert message in said
    assert said in result.stderr


def test_damage_in_the_middle_is_recorded_and_the_rest_is_measured(shared, au_model, tmp_path):
    content = bytearray((shared / "awkward/plain.mp4").read_bytes())
    content[60_000:72_000] = bytes(12_000)
    (tmp_path / "v.mp4").write_bytes(content)
    summary = affectjax.predict(tmp_path / "v.mp4", au_model, out=tmp_path / "out")
    assert summary["warning"].str.contains(r"v\.mp4 is damaged after frame 2\d, from 1\.").all()
    times = pd.read_csv(tmp_path / "out/v.csv")["timestamp"]
    assert (len(times) < 75, times.iloc[-1]) == (True, 2.96)


def test_a_damaged_image_in_a_clip_is_an_error(au_model, portrait, tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), portrait.picture)
    (tmp_path / "2.png").write_bytes((tmp_path / "1.png").read_bytes()[:500])
    with pytest.raises(InputError, match=r"2\.png is not a readable image"):
        affectjax.predict(tmp_path, au_model)


@pytest.mark.slow
def test_no_row_is_lost_at_120_frames_a_second(au_model, portrait, tmp_path):
    write_video(tmp_path / "fast.mp4", [portrait.picture] * 1100, 120)
    table = affectjax.predict(tmp_path / "fast.mp4", au_model)
    np.testing.assert_allclose(table["timestamp"], np.arange(1100) / 120, atol=1e-6)
    assert table["AU12_r"].notna().all()


@pytest.mark.slow
def test_no_frame_is_lost_in_a_long_video(tmp_path):
    write_video(tmp_path / "long.mp4", [np.zeros((16, 16, 3), np.uint8)] * 90_000, 25)
    *_, last = (frame[:2] for frame in Footage.at(tmp_path / "long.mp4").frames())
    assert last == (90_000, 3599.96)


def test_an_array_is_refused_since_its_channel_order_is_unknown(au_model, portrait):
    with pytest.raises(TypeError, match="stream, which takes RGB"):
        affectjax.predict(portrait.picture, au_model)
