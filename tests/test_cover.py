"""Hidden parts of a face: empty cells, and a confidence that falls."""

import cv2
import numpy as np
import pandas as pd
import pytest

import affectjax
from affectjax import InputError
from affectjax.vision.align import aligned_square
from affectjax.vision.confidence import confidence
from affectjax.vision.encoding import write_video
from affectjax.vision.mesh import Reading
from affectjax.vision.pose import Pose
from affectjax.vision.tracker import Tracker
from benchmarks.cover import checks
from data_prep.synthetic import covers, hands

MOUTH = ["AU12_r", "AU14_r", "AU15_r", "AU17_r", "AU20_r", "AU25_r", "AU26_r"]
BROWS = ["AU01_r", "AU02_r", "AU04_r"]


def face_in(picture):
    (face,) = Tracker()(np.ascontiguousarray(picture))
    return face


def masked(portrait, top=29):
    outline = portrait.landmarks[[*range(3, 14), top]].astype(np.int32)
    return cv2.fillPoly(portrait.picture.copy(), [outline], (160, 200, 230))


def in_dark_glasses(portrait):
    picture = portrait.picture.copy()
    for eye in portrait.landmarks[36:48].reshape(2, 6, 2).mean(axis=1).astype(int):
        cv2.ellipse(picture, eye, (16, 10), 0, 0, 360, (15, 12, 10), -1)
    return picture


def measured(picture, model=None):
    return affectjax.stream(model).push(rgb=picture).iloc[0]


def test_a_clear_face_in_clear_glasses_has_every_cell(portrait):
    row = measured(portrait.picture)
    assert row.drop("timestamp").notna().all()
    assert row["confidence"] > 0.8


def test_a_mask_empties_the_mouth_and_no_more_of_the_top_half(portrait, au_model):
    row = measured(masked(portrait))
    assert row[[*MOUTH, "AU12_c"]].isna().all()
    assert row[[*BROWS, "AU45_r", "AU45_c", "pose_Ry", "gaze_angle_x"]].notna().all()
    assert row["success"] == 1
    assert row["confidence"] < 0.8
    assert measured(masked(portrait), au_model)[["AU02_r", "AU12_r"]].isna().tolist() == [0, 1]


def test_dark_glasses_empty_the_eyes(portrait):
    row = measured(in_dark_glasses(portrait))
    assert row[["AU06_r", "AU45_r", "AU45_c", "gaze_angle_x", "gaze_angle_y"]].isna().all()
    assert row[MOUTH].notna().all()


def test_the_edge_of_the_picture_hides_what_is_beyond_it(portrait):
    stream, lips = affectjax.stream(), int(portrait.landmarks[51, 1])
    for height in np.linspace(192, lips, 6).astype(int):
        row = stream.push(rgb=portrait.picture[:height]).iloc[0]
    assert row[MOUTH].isna().all()
    assert row[BROWS].notna().all()


@pytest.mark.parametrize("seed", range(4))
def test_a_beard_hides_nothing(portrait, seed):
    picture = covers.beard(np.random.default_rng(seed), portrait).over(portrait.picture)
    assert not face_in(picture).hidden


def test_drawn_hands_over_the_mouth_are_found(portrait):
    rng, found = np.random.default_rng(0), []
    x, y = portrait.landmarks[48:60].astype(int).T
    while len(found) < 10:
        layer, tracker = covers.hand(rng, portrait, hands.draw(rng)), Tracker()
        tracker(portrait.picture)
        if layer.opacity[y, x].mean() > 0.7:
            found += ["mouth" in face.hidden for face in tracker(layer.over(portrait.picture))]
    assert np.mean(found) >= 0.9


@pytest.mark.parametrize(
    "spoil",
    [
        lambda picture, level: cv2.GaussianBlur(picture, (0, 0), 0.3 + 1.3 * level),
        lambda picture, level: cv2.blur(picture, (1 + 7 * level, 1)),
        lambda picture, level: cv2.resize(picture, (192 - 53 * level,) * 2, interpolation=3),
    ],
    ids=["out of focus", "moving", "tiny"],
)
def test_confidence_falls_as_the_face_gets(portrait, spoil):
    good, poor, bad = (face_in(spoil(portrait.picture, level)).confidence for level in range(3))
    assert good >= poor - 0.02
    assert poor > bad
    assert good > 0.8 > bad


def test_confidence_falls_with_an_extreme_turn(portrait):
    square = aligned_square(portrait.landmarks)
    reading = Reading(None, None, None, 1.0, square, [])
    found = [
        confidence(portrait.picture, reading, square, Pose(np.radians(angles)), 0.0)
        for angles in [(0, 40, 80), (0, -63, 0), (63, 0, 0)]
    ]
    assert found == pytest.approx([1, 0.6, 0.6])


def test_pictures_and_suggestions_cope_with_empty_cells(portrait, tmp_path):
    write_video(always := tmp_path / "always.mp4", [masked(portrait)] * 3, 25)
    summary = affectjax.predict(always, out=tmp_path / "out", report=True, overlay=True)
    assert summary.set_index("output")["share_measured"][["AU01_r", "AU12_r"]].tolist() == [1, 0]
    assert (tmp_path / "out/always.overlay.mp4").exists()
    with pytest.raises(InputError, match="covered throughout"):
        affectjax.suggest(always, out=tmp_path / "no.csv", aus=["12"])

    pictures = np.repeat([portrait.picture, masked(portrait, 33), portrait.picture], 4, axis=0)
    write_video(clip := tmp_path / "clip.mp4", pictures, 25)
    table = affectjax.suggest(clip, out=tmp_path / "l.csv", aus=["1", "12"]).set_index("frame")
    pd.testing.assert_series_equal(
        table["AU12"] == "x", table.index.to_series().between(5, 8), check_names=False
    )
    assert (table.loc[[5, 8], "AU01"] == "?").all()


def test_the_mask_of_the_faults(shared):
    row = affectjax.predict(shared / "faults/mask.jpg").iloc[0]
    assert row[MOUTH].isna().all()
    assert row[BROWS].notna().all()


def test_a_real_hand_on_the_mouth(shared):
    found = checks.on_a_real_hand(shared)
    assert found["auc"] >= 0.9
    assert found["highest confidence, covered"] < 0.8 < found["lowest confidence, clear"]


@pytest.mark.slow
def test_clear_faces_keep_their_cells(shared):
    assert max(checks.on_clear_faces(shared).values()) <= 0.01
