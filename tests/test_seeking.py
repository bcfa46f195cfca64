"""A frame that is sought must be, pixel for pixel, the one that plain decoding numbers so."""

import contextlib
import json
import time

import av
import numpy as np
import pytest

import affectjax
from affectjax import InputError
from affectjax.coding.clip import Clip
from affectjax.vision import Footage, seeking


def film(path, codec, options=None, skip=0):
    rng = np.random.default_rng(0)
    scene = rng.integers(256, size=(16, 60, 3), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, 25, {"g": "12", **(options or {})}, width=64, height=64)
        packets = []
        for number in range(70):
            picture = np.ascontiguousarray(scene[:, 2 * number : 2 * number + 64])
            packets += stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24"))
        file.mux([*packets, *stream.encode(None)][skip:])
    return path


def assert_seeks_truly(path, monkeypatch):
    monkeypatch.setattr(seeking, "_KEPT_PIXELS", 1)  # Or all would come from memory.
    frames, index = list(Footage.at(path).frames()), seeking.read_index(path)
    np.testing.assert_allclose(index.timestamps, [one.timestamp for one in frames], atol=1e-5)
    shuffled = np.random.default_rng(1).permutation(len(frames))
    with contextlib.closing(seeking.Seeker(path, index)) as seek:
        for place in [*shuffled, *range(len(frames)), *range(len(frames))[::-5]]:
            np.testing.assert_array_equal(seek(place + 1), frames[place].picture)


@pytest.mark.parametrize(
    ("name", "codec", "options", "skip"),
    [
        ("plain.mp4", "libx264", {}, 0),
        ("plain.flv", "libx264", {}, 0),
        ("open.mkv", "libx264", {"x264-params": "open-gop=1:b-adapt=0"}, 0),
        ("refresh.mp4", "libx264", {"x264-params": "intra-refresh=1"}, 0),
        ("trimmed.ts", "libx264", {"x264-params": "open-gop=1:b-adapt=0"}, 5),
        ("open.mp4", "libx265", {"x265-params": "log-level=none"}, 0),
        ("hidden.webm", "libvpx-vp9", {"auto-alt-ref": "1"}, 0),
    ],
)
def test_any_frame_in_any_order(tmp_path, monkeypatch, name, codec, options, skip):
    assert_seeks_truly(film(tmp_path / name, codec, options, skip), monkeypatch)


@pytest.mark.parametrize(
    "name",
    ["anamorphic.mp4", "av1.mp4", "hevc_10bit.mov", "portrait_rotate90.mp4", "variable_rate.mp4"],
)
def test_real_files(shared, monkeypatch, name):
    assert_seeks_truly(shared / "awkward" / name, monkeypatch)


def test_times_that_are_only_counted_are_not_trusted(tmp_path):
    assert seeking.read_index(film(tmp_path / "a.avi", "mpeg4")) is None


@pytest.mark.slow
def test_a_wrong_index_is_found_out(tmp_path, monkeypatch):
    index = seeking.read_index(path := film(tmp_path / "a.mp4", "libx264"))
    lacking = seeking.Index(
        np.delete(index.ticks, 9), index.keyframes, np.delete(index.timestamps, 9)
    )
    monkeypatch.setattr(seeking, "read_index", lambda _: lacking)
    with contextlib.closing(Clip(Footage.at(path), affectjax.load())) as clip:
        while not (clip.survey.done or clip.problem):
            time.sleep(0.05)
        assert clip.frames == 70
        assert json.loads(clip.view(20))["time"] == 19 / 25
        with pytest.raises(InputError, match="has no frame 71"):
            clip.view(71)
