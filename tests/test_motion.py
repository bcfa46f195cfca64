import cv2
import numpy as np
import pytest
from scipy import ndimage

from affectjax import vision
from affectjax.models.graphs import FACE_EDGES
from data_prep.synthetic.filming import film

BAND = (0.5, 12.0)


@pytest.fixture(scope="module")
def face(portrait):
    square = vision.aligned_square(portrait.landmarks)
    grey = cv2.cvtColor(square.cut(portrait.picture, 256), cv2.COLOR_RGB2GRAY).astype(np.float32)
    return grey, 256 * square.from_picture(portrait.landmarks)


def shifted(picture, x):
    return ndimage.shift(picture, (0, x), order=5, mode="nearest")


def shift_between(first, second):
    """By least squares on the brightness-constancy equation: independent of our optical flow."""
    first, second = (ndimage.gaussian_filter(one, 1.5) for one in (first, second))
    slope = np.gradient((first + second) / 2, axis=1)[40:-40, 40:-40]
    return np.sum(slope * (first - second)[40:-40, 40:-40]) / np.sum(slope * slope)


@pytest.mark.parametrize(
    ("fps", "hertz", "alpha", "gain"),
    [(30, 3, 4, 5), (100, 5, 1, 2), (200, 10, 5, 6), (200, 25, 4, 1), (3, 0.3, 4, 1)],
)
def test_only_in_band_movement_of_a_fifth_of_a_pixel_is_magnified(face, fps, hertz, alpha, gain):
    period = round(fps / hertz)
    cycle = [shifted(face[0], 0.1 - 0.1 * np.cos(2 * np.pi * n / period)) for n in range(period)]
    clip = vision.magnify(np.stack(cycle * 8), fps, alpha, BAND)
    trough, crest = clip[4 * period], clip[4 * period + period // 2]
    assert shift_between(trough, crest) == pytest.approx(0.2 * gain, rel=0.15)


def test_flow_patches_hold_a_sub_pixel_shift_with_its_sign(face):
    grey, landmarks = face
    patches = vision.flow_patches(vision.optical_flow(grey, shifted(grey, -0.3)), landmarks[17:])
    assert patches.shape == (51, 10, 10, 2)
    np.testing.assert_allclose(np.median(patches, axis=(0, 1, 2)), (-0.3, 0), atol=0.04)


def test_a_patch_is_cut_at_its_node():
    flow = np.stack(np.meshgrid(np.arange(40.0), np.arange(40.0)), axis=-1) + 0.5
    patches = vision.flow_patches(flow, np.array([[10.0, 30.0], [0.0, 0.0]]))
    assert patches[0].mean(axis=(0, 1)).tolist() == [10, 30]
    assert patches[1].max() == 4.5


def test_stabilising_removes_head_motion_and_keeps_the_expression(face):
    grey, landmarks = face
    moved = grey.copy()
    moved[150:190, 90:170] = shifted(grey, 1.0)[150:190, 90:170]
    pictures = [np.dstack([one] * 3).astype(np.uint8) for one in [grey] * 7 + [moved]]
    shaken = np.stack(list(film(pictures, np.random.default_rng(1), fps=30)))[..., 0]

    def movement(clip):
        flow = vision.optical_flow(clip[0], clip[-1])
        return [
            np.median(vision.flow_patches(flow, landmarks[part]), axis=(0, 1, 2))
            for part in (slice(17, 48), [51, 57, 62])
        ]

    assert np.linalg.norm(movement(shaken)[0]) > 1
    upper_face, lips = movement(vision.stabilise(shaken, landmarks))
    np.testing.assert_allclose(upper_face, 0, atol=0.05)
    np.testing.assert_allclose(lips, (1, 0), atol=0.15)


def test_14_of_the_51_nodes_are_fixed_and_edges_join_neighbours(face):
    nodes = vision.graph_nodes(np.stack([face[1], face[1] + 2]))
    np.testing.assert_allclose((nodes[1] - nodes[0])[:, 0], [2] * 37 + [0] * 14)
    assert nodes[0, 37:47, 1].max() < nodes[0, :10, 1].mean(), "the forehead is above the brows"
    lengths = np.linalg.norm(np.diff(nodes[0][FACE_EDGES], axis=1), axis=-1)
    assert lengths.max() < 0.6 * np.linalg.norm(face[1][45] - face[1][36])
