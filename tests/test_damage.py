"""Damage clips whose pictures show their own number, and see where labels land."""

import collections
import contextlib
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import pytest

import affectjax
from affectjax import InputError
from affectjax.labels.moments import find_frames
from affectjax.labels.table import Labels
from affectjax.vision import Footage
from affectjax.vision.timeline import Timeline

COUNT, BITS, CELL = 120, 8, 16
H264 = "libx264", {"g": "24", "bf": "2", "threads": "1"}
CODECS = {
    "mp4": H264,
    "mkv": H264,
    "ts": H264,
    "webm": ("libvpx", {"g": "24", "b": "150k", "threads": "1"}),
    "avi": ("mpeg4", {"g": "24", "b": "150k", "threads": "1"}),
    "mpg": ("mpeg2video", {"g": "12", "bf": "2", "b": "150k", "threads": "1"}),
}


def write_numbered(path, numbers=range(1, COUNT + 1), codec=None, **options):
    """Picture n is due at (n - 1) / 25 s, and has n in bits along its top."""
    scene = cv2.resize(
        np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype="u1"), (128, 96)
    )
    name, settings = codec or CODECS[path.suffix[1:]]
    with av.open(path, "w") as file:
        stream = file.add_stream(name, 25, settings | options, width=128, height=96)
        stream.codec_context.pix_fmt = "yuvj420p" if name == "mjpeg" else "yuv420p"
        for number in numbers:
            picture = np.roll(scene, number, axis=1)
            picture[:CELL] = np.repeat(255 * (number >> np.arange(BITS) & 1), CELL)[:, None]
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = number - 1
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path


def number_on(picture):
    return int((picture[CELL // 2, CELL // 2 :: CELL, 1] > 127) @ (1 << np.arange(BITS)))


def ffmpeg_complains(path):
    """By a plain pass of its own."""
    av.logging.set_level(av.logging.ERROR)
    with av.logging.Capture() as logged:
        try:
            with av.open(path) as file:
                file.streams.video[0].codec_context.thread_count = 1
                for packet in file.demux(video=0):
                    if any(one.is_corrupt for one in (packet, *packet.decode())):
                        return True
        except av.FFmpegError:
            return True
    return bool(logged)


def land(path):
    """Label every picture by frame, and by time. Returns the right and wrong ones accepted."""
    timeline, footage = Timeline(), Footage.at(path)
    frames = footage.frames(warn=lambda _: None, timeline=timeline)
    shown = pd.DataFrame([(n, time, number_on(p)) for n, time, p in frames]).set_index(0)
    meant = np.arange(1, COUNT + 1)
    rows = pd.concat(
        [pd.DataFrame({"frame": meant * 1.0}), pd.DataFrame({"time": (meant - 0.5) / 25})],
        ignore_index=True,
    )
    rows = rows.assign(row=rows.index, name="v", value=np.tile(meant, 2))
    found = find_frames(rows, shown[1], timeline, Labels(path, {"v": footage}, rows), lambda *_: 0)
    right = found["frame"].map(shown[2]) == found["value"]
    return found[right], found[~right]


def damaged_copies(folder, suffix, count):
    """A block of zeros, a block of noise, or a block gone; never in the headers at the start."""
    whole = write_numbered(folder / f"whole.{suffix}").read_bytes()
    for seed in range(count):
        rng = np.random.default_rng(seed)
        start, size = int(rng.uniform(0.15, 0.85) * len(whole)), int(rng.choice([188, 1024, 4096]))
        block = [bytes(size), rng.bytes(size), b""][seed % 3]
        (path := folder / f"{seed}.{suffix}").write_bytes(
            whole[:start] + block + whole[start + size :]
        )
        yield path


def tally(folder, suffix, count):
    counts = collections.Counter()
    for path in damaged_copies(folder, suffix, count):
        with contextlib.suppress(InputError):  # A file that cannot be opened misplaces nothing.
            right, wrong = land(path)
            assert wrong.empty or not ffmpeg_complains(path), f"{path.name}\n{wrong}"
            counts.update(opened=1, unreported=len(wrong) > 0, kept=len(right))
    return counts


@pytest.mark.parametrize("suffix", CODECS)
def test_no_label_lands_on_a_wrong_picture_where_ffmpeg_reports_anything(tmp_path, suffix):
    right, wrong = land(write_numbered(tmp_path / f"sound.{suffix}"))
    assert (len(right), len(wrong)) == (2 * COUNT, 0)
    counts = tally(tmp_path, suffix, 18)
    assert counts["kept"] > 0.25 * 2 * COUNT * counts["opened"] > 0, "the sound labels must stay"


@pytest.mark.slow
def test_the_share_that_ffmpeg_does_not_report(tmp_path):
    counts = pd.DataFrame({suffix: tally(tmp_path, suffix, 300) for suffix in CODECS})
    print(counts.assign(all=counts.sum(axis=1)))
    assert counts.loc["unreported"].sum() < 0.05 * counts.loc["opened"].sum()


def warnings_of(path):
    said = []
    return [frame.timestamp for frame in Footage.at(path).frames(warn=said.append)], said


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "webm", "avi"])
def test_dropped_frames_are_named_and_are_no_damage(tmp_path, suffix):
    numbers = [*range(1, 26), *range(51, 76)]
    path = write_numbered(tmp_path / f"v.{suffix}", numbers)
    times, (warning,) = warnings_of(path)
    np.testing.assert_allclose(times, (np.array(numbers) - 1) / 25)
    assert "no frames between 0.96 s and 2.00 s (after frame 25)" in warning
    assert set(land(path)[0].query("row >= @COUNT")["value"]) == set(numbers)


@pytest.mark.parametrize(
    ("suffix", "packet", "options"),
    [("ts", 188, {}), ("ts", 188, {"x264-params": "open-gop=1"}), ("mpg", 2048, {})],
)
def test_a_stream_cut_from_a_longer_one_is_not_damaged(tmp_path, suffix, packet, options):
    content = (path := write_numbered(tmp_path / f"v.{suffix}", **options)).read_bytes()
    for share in np.linspace(0.1, 0.6, 12):
        path.write_bytes(content[int(share * len(content)) // packet * packet :])
        times, said = warnings_of(path)
        assert 0 < len(times) < COUNT
        assert not said


def test_an_avi_keeps_true_times_past_lost_chunks_that_no_decoder_misses(tmp_path):
    content = bytearray(
        write_numbered(path := tmp_path / "v.avi", codec=("mjpeg", {})).read_bytes()
    )
    with av.open(path) as file:
        first, last = (file.streams.video[0].index_entries[n].pos for n in (40, 50))
    content[first:last] = bytes(last - first)
    path.write_bytes(content)
    said = []
    frames = list(Footage.at(path).frames(warn=said.append))
    assert [round(25 * one.timestamp) + 1 for one in frames] == [
        number_on(one.picture) for one in frames
    ]
    assert len(frames) == COUNT - 10
    assert "damaged after frame 38, from 1.52 s" in said[0]


def test_the_same_error_is_seen_in_each_file(tmp_path):
    content = bytearray(write_numbered(path := tmp_path / "v.webm").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    path.write_bytes(content)
    assert warnings_of(path)[1] == warnings_of(path)[1] != []


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("damaged_ts.csv", r"row 3: frame 200 could land .* damaged after frame 46, from 1\.84 s"),
        ("damaged_avi.csv", r"row 3: time 7\.96 s could land .* after frame 74, from 2\.96 s"),
    ],
)
def test_prepare_refuses_and_says_where(shared, tmp_path, table, message):
    for _ in range(2):  # The second time, from what the first one stored.
        with pytest.raises(InputError, match=message):
            affectjax.prepare("au", shared / "faults" / table, out=tmp_path)


def test_predict_keeps_true_times_and_records_the_damage(shared, au_model, tmp_path):
    affectjax.predict(video := shared / "faults/damaged.avi", au_model, out=tmp_path)
    assert "damaged after frame 74" in pd.read_csv(tmp_path / "summary.csv")["warning"][0]
    *_, last = Footage.at(video).frames()
    drawn = (last.picture[16, 16:288:32, 1] > 127) @ (1 << np.arange(9))
    table = pd.read_csv(tmp_path / "damaged.csv")
    assert (len(table), table["timestamp"].iloc[-1]) == (286, (drawn - 1) / 25)


def test_suggest_offers_no_frame_that_prepare_would_refuse(shared, tmp_path):
    options = {"random": True, "budget": 3000, "out": Path(tmp_path, "code.csv")}
    assert affectjax.suggest(shared / "faults/damaged.ts", **options)["frame"].max() == 46
