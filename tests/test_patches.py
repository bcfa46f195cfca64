import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from affectjax.models import PATCH_NAMES, Augmentation, cut_patches, mirror_patches, pixels
from affectjax.models.patches import patch_squares
from affectjax.vision.align import aligned_square

pytestmark = pytest.mark.usefixtures("strict_broadcasting")

# dlib's numbers for the landmark on the other side of the face.
TWINS = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1,
    64:59:-1, 67:64:-1,
]  # fmt: skip


@pytest.fixture(scope="module")
def face(portrait):
    square = aligned_square(portrait.landmarks)
    landmarks = square.from_picture(portrait.landmarks).astype(np.float32)
    return jnp.asarray(square.cut(portrait.picture, 128)), jnp.asarray(landmarks)


def seen_through(face, limits):
    cameras = pixels.Camera.draw(jax.random.key(3), limits, frames=2)
    return jax.vmap(cut_patches, in_axes=(None, None, 0))(*face, cameras)


def test_a_view_on_whole_pixels_is_a_slice(face):
    crop, _ = face
    view = pixels.cut_views(crop, jnp.array([[0.25, 0.5]]), jnp.array([0.25]), 32, grey=False)
    np.testing.assert_allclose(view[0], crop[48:80, 16:48] / 255, atol=1e-5)


def test_shrinking_does_not_alias():
    stripes = jnp.asarray(np.tile(np.uint8([0, 255])[None, :, None], (128, 64, 3)))
    view = pixels.cut_views(stripes, jnp.array([[0.504, 0.5]]), jnp.array([0.75]), 24, grey=True)
    np.testing.assert_allclose(view, 0.5, atol=0.01)


def test_the_patches_cover_every_component(face):
    centres, sides = map(np.asarray, patch_squares(face[1]))
    inner_face_and_chin = np.asarray(face[1])[np.r_[7:10, 17:68]]
    inside = np.abs(inner_face_and_chin[:, None] - centres[1:]).max(axis=-1) <= sides[1:] / 2
    assert inside.any(axis=1).all()
    assert len(centres) == len(PATCH_NAMES) == 9


def test_mirroring_patches_is_cutting_them_from_the_mirrored_face(face):
    crop, landmarks = face
    mirrored = cut_patches(crop[:, ::-1], landmarks[TWINS].at[:, 0].mul(-1).at[:, 0].add(1))
    np.testing.assert_allclose(mirror_patches(cut_patches(*face)), mirrored, atol=1e-3)


def test_no_augmentation_gives_what_predict_sees(face):
    np.testing.assert_allclose(seen_through(face, Augmentation())[0], cut_patches(*face), atol=1e-4)


@pytest.mark.parametrize("name", ["light", "blur", "scale", "shift", "jitter", "noise"])
def test_each_augmentation_acts_and_only_jitter_and_noise_vary_within_a_segment(face, name):
    first, second = seen_through(face, dataclasses.replace(Augmentation(), **{name: 0.3}))
    assert np.abs(first - cut_patches(*face)).max() > 0.01
    assert np.array_equal(first, second) == (name not in ("jitter", "noise"))


@pytest.mark.parametrize("seed", range(4))
def test_a_flat_crop_stays_flat_in_views_of_any_size_even_over_its_edge(seed):
    rng = np.random.default_rng(seed)
    centres = jnp.asarray(rng.integers(-2, 11, (16, 2)) / 8, jnp.float32)
    sides = jnp.asarray([0.25, 0.5, 1, 20, *rng.uniform(0.01, 3, 12)], jnp.float32)
    views = pixels.cut_views(jnp.full((16, 16, 3), 51, jnp.uint8), centres, sides, 4, grey=False)
    np.testing.assert_allclose(views, 0.2, rtol=1e-5)
