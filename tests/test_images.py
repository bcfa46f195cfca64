"""Images, their pages, and numbered series of them."""

import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import affectjax
from affectjax import InputError
from affectjax.records import decode_crop
from affectjax.vision import Footage
from affectjax.vision.images import read_image

SHADES = [40, 120, 200]


def read(path, fps=None):
    frames = Footage.at(path, fps).frames()
    return [(number, timestamp, int(picture.max())) for number, timestamp, picture in frames]


def write_pages(path, **options):
    first, *rest = (Image.new("RGB", (16, 16), (shade,) * 3) for shade in SHADES)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


def test_pictures_are_rgb(tmp_path):
    cv2.imwrite(str(tmp_path / "red.png"), np.full((2, 2, 3), (0, 0, 255), np.uint8))
    assert read_image(tmp_path / "red.png")[0, 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_deep_grey_is_scaled_not_clipped(tmp_path, suffix):
    cv2.imwrite(str(path := tmp_path / f"deep.{suffix}"), np.full((2, 2), 100 * 257, np.uint16))
    assert read_image(path)[0, 0].tolist() == [100] * 3


def test_numbered_images_count_from_one_and_keep_their_gaps(tmp_path):
    for shade in (7, 9, 10):
        cv2.imwrite(str(tmp_path / f"img{shade}.png"), np.full((4, 4, 3), shade, np.uint8))
    assert read(tmp_path, fps=10) == [(1, 0.0, 7), (3, 0.2, 9), (4, 0.3, 10)]


def test_each_row_names_its_file_and_each_photograph_its_person(shared, au_model, tmp_path):
    people = sorted((shared / "london").glob("*/neutral.jpg"))
    for name, photograph in zip(["P03", "P07", "P21"], people, strict=False):
        shutil.copy(photograph, tmp_path / f"{name}.jpg")
    affectjax.predict(tmp_path, au_model, out=tmp_path.with_name("out"), report=True, overlay=True)
    table = pd.read_csv(tmp_path.with_name("out") / f"{tmp_path.name}.csv")
    expected = [[1, 0, "P03.jpg"], [5, 1, "P07.jpg"], [19, 2, "P21.jpg"]]
    assert table[["frame", "face_id", "file"]].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("suffix", "options"), [("png", {}), ("webp", {"lossless": True}), ("gif", {}), ("avif", {})]
)
def test_an_animation_has_every_page_at_its_time(tmp_path, suffix, options):
    found = read(write_pages(tmp_path / f"a.{suffix}", duration=[100, 300, 100], **options))
    np.testing.assert_allclose(np.array(found)[:, :2], [[1, 0], [2, 0.1], [3, 0.4]])
    np.testing.assert_allclose(np.array(found)[:, 2], SHADES, atol=2)


def test_a_stack_has_every_page_and_a_phones_jpeg_only_its_first(shared, tmp_path):
    stack = write_pages(tmp_path / "trial1.tif")
    assert read(stack, fps=10) == [(1, 0.0, 40), (2, 0.1, 120), (3, 0.2, 200)]
    assert len(read(write_pages(tmp_path / "phone.jpg", format="MPO"))) == 1
    assert affectjax.predict(shared / "faults/stack.tif")["success"].tolist() == [1] * 5


def test_numbered_stacks_are_separate_inputs(au_model, tmp_path):
    for name in ("trial1.tif", "trial2.tif"):
        write_pages(tmp_path / name)
    table = affectjax.predict(tmp_path, au_model)
    assert table["video"].tolist() == ["trial1"] * 3 + ["trial2"] * 3


@pytest.fixture
def prepare_gapped(tmp_path, portrait):
    """Images 1 to 3 and 7 to 9, of which 7 is the bright one."""
    (tmp_path / "clip").mkdir()
    for number in (1, 2, 3, 7, 8, 9):
        picture = portrait.picture // (1 if number == 7 else 2)
        Image.fromarray(picture).save(tmp_path / f"clip/img{number}.png")

    def prepare(columns, **options):
        table = pd.DataFrame({"video": "clip", "subject": "s", **columns})
        table.to_csv(tmp_path / "labels.csv", index=False)
        out = tmp_path / "data"
        return affectjax.prepare("au", tmp_path / "labels.csv", out=out, fps=10, **options)

    return prepare


@pytest.mark.parametrize(
    "columns",
    [
        {"frame": [1, 7], "AU12": [0, 4]},
        {"time": [0, 0.65], "AU12": [0, 4]},
        {"frame": [1, 4, 7], "AU12": [0, "x", 4]},
        {"au": [12], "onset": 2, "apex": 7, "offset": 8, "intensity": 4},
    ],
)
def test_a_label_past_a_gap_lands_on_the_image_of_its_number(prepare_gapped, columns):
    data = prepare_gapped(columns, fully_coded=True)
    (peak,) = data.labels.query("value == 4")["record"]
    assert peak == np.argmax([decode_crop(record["crop"]).mean() for record in data])
    assert (data[peak]["frame"], data[peak]["timestamp"]) == (7, 0.6)


@pytest.mark.parametrize("moment", [{"frame": [1, 5]}, {"time": [0, 0.45]}])
def test_a_label_in_a_gap_is_refused(prepare_gapped, moment):
    with pytest.raises(InputError, match=r"row 3: .* has no image in clip"):
        prepare_gapped({"AU12": [0, 4], **moment})
