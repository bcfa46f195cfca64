import functools

import numpy as np
import pandas as pd
import pytest

from affectjax.vision import footage
from affectjax.vision.align import aligned_square
from affectjax.vision.geometry import Square
from affectjax.vision.tracker import Tracker, track


@functools.cache
def faces_in(path):
    return [tracked.faces for tracked in track(footage.Footage.at(path).frames())]


def test_a_square_maps_points_and_pixels_alike():
    picture = np.zeros((100, 100), np.float32)
    picture[40:44, 60:64] = 1
    square = Square(55 + 45j, 50 * np.exp(0.4j))
    cut = square.cut(picture, 25)
    found = [np.average(axis + 0.5, weights=cut) for axis in np.indices(cut.shape)[::-1]]
    np.testing.assert_allclose(
        found, 25 * square.from_picture(np.array([[62.0, 42.0]]))[0], atol=0.05
    )


@pytest.mark.parametrize(("side", "degrees"), [(700, 0), (250, 25), (1200, -20)])
def test_alignment_undoes_turning_and_scaling(portrait, side, degrees):
    def crop(picture):
        (face,) = Tracker()(picture)
        return aligned_square(face.landmarks).cut(picture, 32).astype(float)

    turned = Square(96 + 96j, 192 * np.exp(1j * np.radians(degrees))).sample(portrait.picture, side)
    assert np.corrcoef(crop(turned).ravel(), crop(portrait.picture).ravel())[0, 1] > 0.95


def test_a_face_that_fills_the_picture_is_found(portrait):
    assert (
        len(Tracker()(Square.around(portrait.landmarks, 36, 45, 1.0).cut(portrait.picture, 256)))
        == 1
    )


@pytest.mark.slow
def test_corners_agree_with_the_london_points(shared):
    points = pd.read_csv(shared / "london/neutral_points.csv", dtype={"person": str})
    errors = []
    for person, rows in points.groupby("person"):
        true = rows.set_index("point").loc[[18, 22, 23, 27, 87, 93], ["x", "y"]].to_numpy()
        ((face,),) = faces_in(shared / "london" / person / "neutral.jpg")
        distances = np.linalg.norm(face.landmarks[[36, 39, 42, 45, 48, 54]] - true, axis=1)
        errors.append(distances.mean() / np.linalg.norm(true[0] - true[3]))
    print(
        f"Mean corner error: {np.mean(errors):.2%} of the outer eye span, on {len(errors)} people"
    )
    assert np.mean(errors) < 0.015
