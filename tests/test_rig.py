"""The 3D rig: what it draws is what its labels say, as the tracker's own landmarks see it."""

import itertools

import numpy as np
import pytest

from affectjax.vision.tracker import Tracker
from data_prep.rig import acting, actions
from data_prep.rig.actions import Moment
from data_prep.rig.fitting import fit
from data_prep.rig.looks import Look
from data_prep.rig.model import Rig, rotation
from data_prep.rig.raster import rasterise
from data_prep.rig.rendering import Scene
from data_prep.synthetic.portrait import Portrait


@pytest.mark.parametrize("seed", range(4))
def test_the_rasteriser_agrees_with_a_loop_over_pixels(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-3, 15, (20, 3)).astype(np.float32)
    triangles = np.stack([rng.choice(20, 3, replace=False) for _ in range(12)])
    expected = {}
    for (y, x), (number, corners) in itertools.product(np.ndindex(12, 12), enumerate(triangles)):
        matrix = np.vstack([points[corners, :2].T, np.ones(3)])
        weights = np.linalg.solve(matrix, [x + 0.5, y + 0.5, 1])
        if np.linalg.det(matrix) < 0 and weights.min() >= 0:
            found = weights @ points[corners, 2], number
            expected[12 * y + x] = min(expected.get(12 * y + x, found), found)
    fragments = rasterise(points, triangles, 12)
    assert fragments.pixels.tolist() == sorted(expected) != []
    depths, numbers = zip(*(expected[pixel] for pixel in sorted(expected)), strict=True)
    assert fragments.triangles.tolist() == list(numbers)
    np.testing.assert_allclose(fragments.interpolate(points)[:, 2], depths, atol=1e-3)


def test_angles_have_openfaces_signs():
    nose, crown = np.array([0, 0, -1]), np.array([0, -1, 0])
    pitch, yaw, roll = map(rotation, 0.3 * np.eye(3))
    assert (pitch @ nose)[1] > 0 > (yaw @ nose)[0]
    assert (roll @ crown)[0] > 0
    np.testing.assert_allclose(rotation(np.full(3, 0.3)), pitch @ yaw @ roll, atol=1e-6)


def test_a_performance_has_every_action_alone_together_and_on_one_side():
    moments = acting.perform(np.random.default_rng(0), 1500, np.zeros(3), pace=1)
    assert {au for one in moments for au in one.levels} == set(actions.ACTIONS) - {"AU22"}
    assert {0, 1, 4} <= {len(one.levels) for one in moments}
    smiles = np.stack([one.levels["AU12"] for one in moments if "AU12" in one.levels])
    assert 0 <= smiles.min() < smiles.max() <= 1
    assert 0 < np.mean(smiles.min(axis=1) < smiles.max(axis=1) / 2) < 0.3


@pytest.fixture(scope="module")
def rig(shared):
    return Rig.read(shared / "rig/ict_facekit.npz")


@pytest.fixture(scope="module")
def head(rig, shared):
    return fit(rig, Portrait.read(shared / "london/002/neutral.jpg", 256))


@pytest.mark.parametrize("degrees", [(0, 0, 0), (10, -35, 5), (-12, 40, -8)])
def test_a_fit_finds_a_known_pose(rig, degrees):
    landmarks = 8 * rig.vertices[rig.landmarks] @ rotation(np.radians(degrees))[:2].T + (130, 120)
    head = fit(rig, Portrait(np.zeros((256, 256, 3), np.uint8), landmarks))
    np.testing.assert_allclose(np.degrees(head.angles), degrees, atol=1)
    np.testing.assert_allclose(head.in_portrait[rig.landmarks], landmarks, atol=0.5)


def seen(rig, head, gaze=(0, 0), **levels):
    """The tracker's landmarks, in eye spans."""
    look = Look.draw(np.random.default_rng(1), rig, head, own_eyes=False)
    levels = {au: np.broadcast_to(level, 2) for au, level in levels.items()}
    (face,) = Tracker()(Scene(rig, head, look)(Moment(levels, head.angles, np.array(gaze))))
    return face.landmarks / head.portrait.eye_span


@pytest.mark.parametrize(
    ("au", "upper", "lower", "change"),
    [
        ("AU01", 21, 39, 0.02),
        ("AU02", 18, 36, 0.02),
        ("AU04", 21, 39, -0.02),
        ("AU12", 54, 8, 0.04),
        ("AU26", 62, 66, 0.08),
        ("AU45", 37, 41, -0.04),
    ],
)
def test_an_action_moves_the_face_as_its_name_says(rig, head, au, upper, lower, change):
    moved = seen(rig, head, **{au: 1.0}) - seen(rig, head)
    assert (moved[lower, 1] - moved[upper, 1]) / change > 1


def test_a_one_sided_action_is_on_the_side_asked_for(rig, head):
    moved = seen(rig, head, AU12=(1.0, 0.0)) - seen(rig, head)
    assert moved[48, 1] < moved[54, 1] - 0.02


def test_the_lips_part_only_when_an_action_parts_them(rig):
    def gap(au):
        return actions.lips_apart(rig, Moment({au: np.ones(2)}, np.zeros(3), np.zeros(2)))

    assert gap("AU26") > gap("AU10") > 0.03 > 0.005 > abs(gap("AU02"))
