"""Every real face is found, nothing else is, and each person has an id of their own."""

import functools
import threading
from pathlib import Path

import cv2
import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import affectjax
from affectjax.vision import Footage, Tracker, track
from affectjax.vision.detector import Detector
from affectjax.vision.footage import Frame
from affectjax.vision.images import read_image

WORDS = ["Lesson 8", "Trial 08", "Block B", "Look here", "Good job", "Subject 06", "808", "Q&A"]


@functools.cache
def ids_in(path):
    return [[face.id for face in one.faces] for one in track(Footage.at(path).frames())]


def ids_of(pictures):
    tracker = Tracker()
    return [[face.id for face in tracker(picture)] for picture in pictures]


def photographs(shared, pattern):
    return [read_image(path) for path in sorted((shared / "london").glob(f"*/{pattern}.jpg"))]


def title_card(rng):
    """Soft, skin-coloured lettering, which is the kind that the face models fall for."""
    fonts = sorted(Path(matplotlib.get_data_path(), "fonts/ttf").glob("[DS][eT]*[Sl]*[fdl].ttf"))
    card, size = Image.new("RGB", (640, 360), (rng.integers(70),) * 3), rng.integers(40, 170)
    colour = tuple((np.array([232, 196, 168]) * rng.uniform(0.6, 1.08)).astype(int))
    font = ImageFont.truetype(rng.choice(fonts), size)
    stroke = int(size * rng.uniform(0, 0.06))
    ImageDraw.Draw(card).text(
        (320, 180), rng.choice(WORDS), colour, font, "mm", stroke_width=stroke
    )
    return cv2.GaussianBlur(np.array(card), (0, 0), rng.uniform(0.3, 7))


def head(picture, size):
    """The head alone, with its face ``size`` pixels across or down, whichever is more."""
    (face,) = Tracker()(picture)
    scale = size / np.ptp(face.landmarks, axis=0).max()
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.getRectSubPix(small, (2 * size,) * 2, (scale * face.landmarks.mean(axis=0)).tolist())


def pasted(canvas, patch, x, y):
    canvas = canvas.copy()
    canvas[y : y + len(patch), x : x + len(patch)] = patch
    return canvas


def test_lettering_is_no_face_and_takes_no_id(portrait):
    rng = np.random.default_rng(0)
    cards = [title_card(rng) for _ in range(30)]
    person = pasted(cards[0] // 4, portrait.picture, 200, 80)
    assert ids_of([*cards, person]) == [[]] * 30 + [[0]]


def test_a_face_that_dissolves_into_lettering_is_let_go(portrait):
    card = title_card(np.random.default_rng(1))
    person = pasted(card // 4, portrait.picture, 224, 84)
    found = ids_of(cv2.addWeighted(card, t, person, 1 - t, 0) for t in np.linspace(0, 1, 25))
    assert (found[0], found[-1]) == ([0], [])


@pytest.mark.slow
def test_a_title_card_a_skull_on_a_sweatshirt_and_bottles_are_no_faces(shared):
    assert not any(ids_in(shared / "faults/title_card.mp4"))
    assert ids_in(shared / "video/intel/again.mkv") == [[0]] * 77
    assert not any(ids_in(shared / "video/intel/bottle-detection.mp4"))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_face_gets_the_upright_values(portrait, turns):
    upright, turned = (
        affectjax.stream().push(rgb=np.rot90(portrait.picture, k)).filter(like="AU")
        for k in (0, turns)
    )
    np.testing.assert_allclose(turned, upright, atol=0.3)


@pytest.mark.slow
def test_an_inverted_video_measures_as_the_upright_one(shared):
    upright, inverted, mirrored = (
        affectjax.predict(shared / "faults" / name)
        for name in ("ref.mp4", "upside.mp4", "mirror_flag.mp4")
    )
    for table in (inverted, mirrored):
        assert table["face_id"].tolist() == [0] * 75
        assert (table - upright).filter(like="AU").abs().mean().max() < 0.3
    still = affectjax.predict(shared / "faults/upside_down_006.jpg")
    assert (still[["AU12_r", "AU25_r"]] < 1).all(axis=None)


@pytest.mark.parametrize("name", ["gallery25_960.mp4", "talk25_1280.mp4"])
@pytest.mark.slow
def test_a_video_call_has_everyone_in_every_frame(shared, name):
    assert ids_in(shared / "faults" / name) == [list(range(25))] * 25


@pytest.mark.parametrize(("width", "height"), [(320, 240), (1280, 720), (1080, 1920), (3840, 2160)])
def test_a_face_of_40_px_is_found_at_once(portrait, width, height):
    rng, face = np.random.default_rng(width), head(portrait.picture, 40)
    for x, y in rng.integers([width - 80, height - 80], size=(2, 2)):
        picture = pasted(np.full((height, width, 3), 110, np.uint8), face, x, y)
        assert ids_of([picture]) == [[0]]


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_a_newcomer_is_found_within_half_a_second_and_at_once_after_a_cut(portrait, fps):
    room = pasted(np.full((720, 1280, 3), 110, np.uint8), portrait.picture, 20, 20)
    entered = pasted(room, head(portrait.picture, 40), 1150, 600)
    for waited in (1, 4):
        tracker, pictures = Tracker(), [room] * waited + [entered] * (fps // 2 + 1)
        counts = [len(tracker(picture, n / fps)) for n, picture in enumerate(pictures)]
        assert (counts[0], counts[-1]) == (1, 2)
    elsewhere = pasted(np.full_like(room, 180), head(portrait.picture, 40), 600, 300)
    assert len(tracker(elsewhere, len(pictures) / fps)) == 1


def test_working_ahead_changes_no_result_and_spares_the_tracker_the_detector(portrait, monkeypatch):
    rooms = [np.full((360, 640, 3), grey, np.uint8) for grey in (110, 110, 30)]
    pictures = [pasted(rooms[0], portrait.picture, 20 + 3 * n, 20) for n in range(12)]
    pictures += [rooms[1]] * 3  # Only the tracker, which loses the face, takes this for a cut.
    pictures += [pasted(rooms[2], portrait.picture, 300 - 3 * n, 90) for n in range(25)]
    frames = [Frame(n + 1, n / 25, picture) for n, picture in enumerate(pictures)]
    threads, detect = [], Detector.__call__
    monkeypatch.setattr(
        Detector, "__call__", lambda *xs: threads.append(threading.get_ident()) or detect(*xs)
    )
    found, here = [one.faces for one in track(frames)], threads.count(threading.get_ident())
    tracker, _ = Tracker(), threads.clear()
    np.testing.assert_equal(found, [tracker(one.picture, one.timestamp) for one in frames])
    assert [len(faces) for faces in found] == [1] * 12 + [0] * 3 + [1] * 25
    assert here < 0.7 * len(threads)


def test_a_camera_whose_clock_stands_still_is_searched_all_the_same(portrait):
    room = pasted(np.full((360, 640, 3), 110, np.uint8), portrait.picture, 20, 20)
    tracker, pictures = (
        Tracker(),
        [room] + [pasted(room, head(portrait.picture, 40), 500, 200)] * 13,
    )
    assert [len(tracker(picture, 0.0)) for picture in pictures][-1] == 2


def test_five_people_in_one_seat_have_five_ids(shared):
    assert ids_in(shared / "faults/five_people.mp4") == [[n // 5] for n in range(25)]


@pytest.mark.slow
def test_a_slide_show_of_82_people_merges_at_most_two(shared):
    ids = [id_ for (id_,) in ids_of(photographs(shared, "neutral"))]
    assert sum(ids.count(id_) > 1 for id_ in ids) <= 2
    assert len(ids) == 82


def test_cuts_between_speakers_in_one_place_change_the_id(shared):
    videos = [path for path in sorted((shared / "video/grid").iterdir()) if "id2" not in path.name]
    shots = [[frame.picture for frame in Footage.at(path).frames()] for path in videos]
    ids = ids_of(shot[n] for start in (0, 40) for shot in shots for n in (start, start + 1))
    assert ids == 2 * [[number] for number in range(len(shots)) for _ in range(2)]


def test_a_change_of_shape_keeps_the_id_and_the_blinks(shared):
    table = affectjax.predict(shared / "faults/aspectchange.webm")
    assert table["face_id"].tolist() == [0] * 75
    steady = affectjax.predict(shared / "faults/ref.mp4")
    np.testing.assert_allclose(table["AU45_r"], steady["AU45_r"], atol=0.6)


def test_an_id_comes_back_after_a_hand_has_passed(portrait):
    hidden = cv2.rectangle(portrait.picture.copy(), (40, 10), (150, 55), (200, 150, 120), -1)
    found = ids_of([portrait.picture] * 2 + [hidden] * 2 + [portrait.picture])
    assert found[0] == found[-1] == [0]


@pytest.mark.slow
def test_no_real_face_is_lost(shared):
    assert [len(Tracker()(picture)) for picture in photographs(shared, "*")] == [1] * 492
    videos = [path for path in (shared / "video").glob("*/*") if "bottle" not in path.name]
    assert len(videos) == 20
    for path in videos:
        assert ids_in(path) == [[0]] * len(ids_in(path)), path


@pytest.mark.slow
def test_the_shares_of_errors(shared):
    rng = np.random.default_rng(2027)
    false = sum(len(Tracker()(title_card(rng))) > 0 for _ in range(1000))
    scene = next(Footage.at(shared / "video/intel/bottle-detection.mp4").frames()).picture
    scene, missed = cv2.resize(scene, (1280, 720)), 0
    for picture in photographs(shared, "*"):
        small = pasted(scene, head(picture, 40), *rng.integers([1200, 640]))
        missed += len(Tracker()(small)) != 1
    print(f"A face in {false} of 1,000 title cards; {missed} of 492 faces of 40 px missed")
    assert false <= 5
    assert missed <= 5
