import functools
import subprocess

import cv2
import numpy as np
import pandas as pd
import pytest

from affectjax import InputError
from affectjax.vision import assets, footage
from affectjax.vision.align import aligned_square
from affectjax.vision.geometry import Square
from affectjax.vision.tracker import Tracker, track

AWKWARD = {
    **dict.fromkeys(["plain.mp4", "portrait_rotate90.mp4", "greyscale.mp4"], (75, 1)),
    **dict.fromkeys(["two_people.mp4", "two_people_cross.mp4"], (75, 2)),
    "small_face_1080p.mp4": (75, 1),
    "variable_rate.mp4": (49, 1),
    "truncated_with_index.mp4": (33, 1),
    "numbered_frames": (12, 1),
}
LIKE_PLAIN = {
    **dict.fromkeys(["rotate180.mp4", "hevc_10bit.mov", "vp9.webm", "av1.mp4"], ("plain.mp4", 1)),
    **dict.fromkeys(["odd_size_359x287.mp4", "anamorphic.mp4"], ("plain.mp4", 1)),
    **dict.fromkeys(["exif_orientation6.jpg", "rgba.png"], ("plain.png", 1)),
    "entrevista niño Müller 面接 01.mp4": ("plain.mp4", 0),
    "16bit.png": ("plain.png", 0),
}


@functools.cache
def faces_in(path):
    return [tracked.faces for tracked in track(footage.Footage.at(path).frames())]


def centres(path):
    return np.array([[face.landmarks.mean(axis=0) for face in faces] for faces in faces_in(path)])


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


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_footage_has_steady_ids_in_every_frame(shared, name):
    frames, people = AWKWARD[name]
    ids = [[face.id for face in faces] for faces in faces_in(shared / "awkward" / name)]
    assert ids == [list(range(people))] * frames


@pytest.mark.parametrize("name", LIKE_PLAIN)
def test_awkward_encodings_measure_as_the_plain_one(shared, name):
    plain, pixels = LIKE_PLAIN[name]
    found, expected = (centres(shared / "awkward" / one) for one in (name, plain))
    assert found.shape == expected.shape
    assert np.abs(found - expected).mean() <= pixels


def test_awkward_geometry(shared):
    folder = shared / "awkward"
    assert next(footage.Footage.at(folder / "portrait_rotate90.mp4").frames()).picture.shape == (
        480,
        360,
        3,
    )
    np.testing.assert_allclose(
        centres(folder / "small_face_1080p.mp4")[:, 0] - (1410, 425), 0, atol=25
    )
    np.testing.assert_allclose(np.diff(centres(folder / "numbered_frames")[:, 0, 0]), 10, atol=3)
    crossing = centres(folder / "two_people_cross.mp4")
    assert (crossing[:, 0, 1] < crossing[:, 1, 1]).all()


def test_timestamps_are_the_containers(shared):
    expected = pd.read_csv(shared / "awkward/variable_rate_timestamps.csv").iloc[:, -1]
    frames = footage.Footage.at(shared / "awkward/variable_rate.mp4").frames()
    np.testing.assert_allclose([frame.timestamp for frame in frames], expected, atol=1e-6)


def test_a_face_that_leaves_is_gone_and_returns_with_its_id(shared):
    ids = [[face.id for face in faces] for faces in faces_in(shared / "awkward/face_leaves.mp4")]
    assert ids == [[0]] * 25 + [[]] * 20 + [[0]] * 30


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


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("truncated_no_index.mp4", "incomplete or damaged"),
        ("audio_only.mp4", "no video"),
        ("empty.mp4", "empty"),
    ],
)
def test_broken_footage_is_named_with_its_cause(shared, name, cause):
    with pytest.raises(InputError, match=f"{name} .*{cause}"):
        faces_in(shared / "awkward" / name)


def test_a_video_that_ends_early_is_reported(shared, caplog):
    list(footage.Footage.at(shared / "awkward/truncated_with_index.mp4").frames())
    assert "ends after 33 frames, before the 75" in caplog.text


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
