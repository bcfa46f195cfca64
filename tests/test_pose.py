"""Head pose and gaze: each sign, against angles that are known."""

import dataclasses

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from affectjax.vision import cover, pose
from affectjax.vision.geometry import Square
from affectjax.vision.mesh import Reading
from affectjax.vision.tracker import Tracker
from benchmarks.pose import checks
from benchmarks.studies import london
from data_prep.rig.actions import Moment
from data_prep.rig.fitting import fit
from data_prep.rig.looks import Look
from data_prep.rig.rendering import Scene


def pose_in(picture):
    (face,) = Tracker()(np.ascontiguousarray(picture))
    return face.pose


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_undoes_a_known_turn_and_scale(seed):
    rng, mean_face = np.random.default_rng(seed), pose._shipped()["mean_face"]
    angles = rng.uniform(-1, 1, 3)
    points = 2.5 * Rotation.from_euler("XYZ", angles).apply(mean_face)
    found = pose.fit(mean_face, points, np.zeros((len(cover.POINTS), 352)))
    np.testing.assert_allclose(found.angles, angles, atol=1e-5)
    assert found.pixels_per_mm == pytest.approx(2.5)


def test_a_clockwise_picture_has_a_positive_roll(portrait):
    matrix = cv2.getRotationMatrix2D((96, 96), -25, 1)  # OpenCV's angles run anticlockwise.
    turned = cv2.warpAffine(portrait.picture, matrix, (192, 192))
    change = pose_in(turned).angles[2] - pose_in(portrait.picture).angles[2]
    assert np.degrees(change) == pytest.approx(25, abs=2)


def test_the_position_is_that_of_a_pinhole_camera(portrait):
    def at(x, y, size):
        canvas = np.zeros((480, 640, 3), np.uint8)
        canvas[y : y + size, x : x + size] = cv2.resize(portrait.picture, (size, size))
        return pose_in(canvas)

    near, far, moved = at(170, 90, 300), at(245, 165, 150), at(345, 215, 150)
    # The pupils are about 63 mm apart, and the lens is 500 px.
    pupils = np.linalg.norm(portrait.landmarks[36:42].mean(0) - portrait.landmarks[42:48].mean(0))
    assert near.position[2] == pytest.approx(500 * 63 / (pupils * 300 / 192), rel=0.08)
    assert far.position[2] == pytest.approx(2 * near.position[2], rel=0.03)
    shift = np.subtract(moved.position, far.position)[:2] * 500 / far.position[2]
    np.testing.assert_allclose(shift, (100, 50), atol=3)
    np.testing.assert_allclose(moved.angles, far.angles, atol=0.03)


@pytest.fixture(scope="module")
def acting(shared):
    rig, people = london.rig(shared), london.splits(shared)
    head = fit(rig, london.portrait(shared, people.index[people == "test"][0], "neutral"))
    look = Look.draw(np.random.default_rng(0), rig, head, own_eyes=False)
    scene = Scene(rig, head, dataclasses.replace(look, props=[]))

    def acting(turn=(0, 0, 0), gaze=(0, 0)):
        picture = scene(Moment({}, head.angles + np.radians(turn), np.radians(gaze)))
        (face,) = Tracker()(picture)
        return face

    return acting


@pytest.mark.parametrize(("axis", "nose_goes"), [(0, (0, 1)), (1, (-1, 0))], ids=["down", "left"])
def test_a_positive_angle_takes_the_nose(acting, axis, nose_goes):
    faces = [acting(turn=sign * 20 * np.eye(3)[axis]) for sign in (1, -1)]
    noses = [face.landmarks[30] - face.landmarks[[0, 16]].mean(axis=0) for face in faces]
    assert (noses[0] - noses[1]) @ nose_goes > 20
    change = np.degrees(np.subtract(faces[0].pose.angles, faces[1].pose.angles))
    np.testing.assert_allclose(change, 40 * np.eye(3)[axis], atol=5)
    # The eyes go with the head.
    assert np.subtract(faces[0].pose.gaze, faces[1].pose.gaze) @ nose_goes > np.radians(25)


@pytest.mark.parametrize("axis", [0, 1], ids=["right", "down"])
def test_a_positive_gaze_is_to_the(acting, axis):
    one, other = (acting(gaze=sign * 20 * np.eye(2)[axis]).pose for sign in (1, -1))
    assert 15 < np.degrees(one.gaze[axis] - other.gaze[axis]) < 50
    np.testing.assert_allclose(one.angles, other.angles, atol=np.radians(4))


def test_the_features_are_read_where_the_points_lie():
    square, rng = Square(50 + 40j, 60j), np.random.default_rng(0)
    places = rng.uniform(0.1, 0.9, (468, 2))
    steps = (np.arange(12, dtype=np.float32) + 0.5) / 12
    ramps = np.dstack(np.meshgrid(steps, steps))
    reading = Reading(square.to_picture(places), None, None, 1.0, square, [ramps])
    np.testing.assert_allclose(cover.features(reading), places[cover.POINTS], atol=5e-3)


@pytest.mark.slow
def test_real_photographs_face_the_way_that_they_are_named(shared):
    people = london.splits(shared)
    medians = checks.on_photographs(shared, people.index[people == "test"])
    assert abs(medians["front"]["pose_Ry"]) < 5
    assert 25 < medians["left"]["pose_Ry"] < 55
    assert -55 < medians["right"]["pose_Ry"] < -25
    assert medians["left"]["gaze_angle_x"] < -20 < 20 < medians["right"]["gaze_angle_x"]


@pytest.mark.slow
def test_the_errors_on_the_rig(shared, tmp_path):
    people = london.splits(shared)
    scores = checks.on_rig(shared, people.index[people == "test"], tmp_path)
    assert max(scores[name]["error"] for name in pose.ANGLES) < 3
    for name in pose.GAZE:
        assert scores[name]["error"] < min(8, scores[name]["error of the head's direction"])
