import functools
import subprocess

import cv2
import numpy as np
import pandas as pd
import pytest

from affectjax import InputError
from affectjax.vision import assets, footage
from affectjax.vision.align import aligned_square
from affectjax.vision.footage import Footage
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


def test_cuts_between_speakers_in_one_place_change_the_id(shared):
    videos = [path for path in sorted((shared / "video/grid").iterdir()) if "id2" not in path.name]
    shots = [[frame.picture for frame in footage.Footage.at(path).frames()] for path in videos]
    tracker = Tracker()
    ids = [
        tracker(shot[n])[0].id for start in (0, 40) for shot in shots for n in (start, start + 1)
    ]
    assert ids == 2 * [number for number in range(len(shots)) for _ in range(2)]


def test_a_skull_on_a_sweatshirt_and_bottles_are_no_faces(shared):
    assert {len(faces) for faces in faces_in(shared / "video/intel/again.mkv")} == {1}
    assert not any(faces_in(shared / "video/intel/bottle-detection.mp4"))


def test_pictures_are_rgb(tmp_path):
    cv2.imwrite(str(tmp_path / "red.png"), np.full((2, 2, 3), (0, 0, 255), np.uint8))
    assert footage.read_image(tmp_path / "red.png")[0, 0].tolist() == [255, 0, 0]


def test_a_damaged_model_never_runs(tmp_path, monkeypatch):
    content = assets.load(assets.MESH)
    monkeypatch.setenv(assets.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(InputError, match="affectjax fetch"):
        assets.load.__wrapped__(assets.MESH)
    (tmp_path / assets.MESH.name).write_bytes(content[:-1])
    with pytest.raises(InputError, match="damaged"):
        assets.load.__wrapped__(assets.MESH)


def test_a_failed_download_says_what_to_do(tmp_path, monkeypatch):
    failure = subprocess.CompletedProcess([], 1, "", "ERROR: no network")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failure)
    with pytest.raises(InputError, match=r"no network.*affectjax fetch"):
        assets.download_face_models(tmp_path)
    assert not list(tmp_path.iterdir())


def test_numbered_images_count_from_one_whatever_their_names(tmp_path):
    for shade in (7, 9, 10):
        cv2.imwrite(str(tmp_path / f"img{shade}.png"), np.full((4, 4, 3), shade, np.uint8))
    frames = Footage.at(tmp_path, fps=10).frames()
    found = [(number, timestamp, picture.max()) for number, timestamp, picture in frames]
    assert found == [(1, 0.0, 7), (2, 0.1, 9), (3, 0.2, 10)]
