"""A video as a player has it: its clock, its orientation and its sound."""

import itertools
import shutil
import subprocess
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pympi
import pytest

import affectjax
from affectjax import InputError
from affectjax.report import stills
from affectjax.vision import Footage
from affectjax.vision.encoding import write_timed
from affectjax.vision.timeline import Timeline

RATE = 22_050
TIMES = [1.0, 1.04, 1.08, 1.3, 1.34, 1.9]


def write_late(path, picture, origin=0):
    """Two seconds of sound with a beep at 1.5 s, and pictures at ``TIMES``."""
    with av.open(path, "w") as file:
        video = file.add_stream("libx264", 25, width=192, height=192)
        video.codec_context.time_base = Fraction(1, 1000)
        audio = file.add_stream("aac", RATE, layout="mono")
        clock = np.arange(2 * RATE) / RATE
        wave = np.sin(2 * np.pi * 880 * clock) * (np.abs(clock - 1.55) < 0.05) / 2
        sound = av.AudioFrame.from_ndarray(np.float32([wave]), "fltp", "mono")
        sound.rate, sound.pts, sound.time_base = RATE, origin * RATE, Fraction(1, RATE)
        packets = [*audio.encode(sound), *audio.encode(None)]
        for seconds in TIMES:
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = round(1000 * (origin + seconds))
            packets += video.encode(frame)
        file.mux([*packets, *video.encode(None)])
    return path


def beep_in(path):
    """When it begins, on a player's clock."""
    with av.open(path) as file:
        loud = (one for one in file.decode(audio=0) if np.abs(one.to_ndarray()).max() > 0.1)
        frame, origin = next(loud), file.start_time / av.time_base
        return frame.time + np.argmax(np.abs(frame.to_ndarray()[0]) > 0.1) / frame.rate - origin


@pytest.fixture
def late(tmp_path, portrait):
    return write_late(tmp_path / "late.mp4", portrait.picture)


def prepare(late, task="au", **columns):
    table = pd.DataFrame({"video": late.name, "subject": "s", **columns})
    table.to_csv(labels := late.with_name("labels.csv"), index=False)
    return affectjax.prepare(task, labels, out=late.with_name("data"), overwrite=True)


def test_a_time_is_the_players_and_a_timestamp_is_the_csvs(late, au_model):
    assert affectjax.predict(late, au_model)["timestamp"].tolist() == [
        0,
        0.04,
        0.08,
        0.3,
        0.34,
        0.9,
    ]
    assert prepare(late, time=[1.0, 1.31], AU12=[0, 4]).labels["frame"].tolist() == [1, 4]
    assert prepare(late, timestamp=[0, 0.3], AU12=[0, 4]).labels["frame"].tolist() == [1, 4]
    trace = prepare(late, "valence", time=[1.0, 1.32], valence=[0, 1]).labels
    np.testing.assert_allclose(trace["time"], [0, 0.32])  # As the records' timestamps.
    with pytest.raises(InputError, match=r"row 2: time 0\.5 s is before .* shows at 1 s"):
        prepare(late, time=[0.5, 1.3], AU12=[0, 4])


def test_elans_time_is_the_players_less_its_origin(late):
    document = pympi.Eaf()
    document.add_linked_file(late.name, mimetype="video/mp4", time_origin="500")
    for tier, start, end in (("AU12", 545, 850), ("AU12 apex", 805, 830)):
        document.add_tier(tier, part="s")
        document.add_annotation(tier, start, end, "C")
    document.to_file(str(late.with_suffix(".eaf")))
    labels = affectjax.prepare("au", late.with_suffix(".eaf"), out=late.with_name("data")).labels
    assert labels[["frame", "value"]].to_numpy().tolist() == [[1, 0], [4, 3], [6, 0]]


def test_the_shared_faults_of_time(shared, tmp_path):
    data = affectjax.prepare("au", shared / "faults/late_video.csv", out=tmp_path / "late")
    assert data.labels["frame"].tolist() == [1, 26]
    data = affectjax.prepare("au", shared / "faults/gaps.csv", out=tmp_path / "gaps", fps=25)
    assert data.labels[["frame", "time", "record"]].to_numpy().tolist() == [[1, 0, 0], [7, 0.24, 3]]
    said = []
    assert len(list(Footage.at(shared / "faults/trim_editlist.mp4").frames(warn=said.append))) == 60
    list(Footage.at(shared / "faults/dropped.avi").frames(warn=said.append))
    assert ["no frames between 0.96 s and 2.00 s" in one for one in said] == [True]


@pytest.mark.parametrize(
    ("degrees", "mirror"), [*itertools.product([0, 90, 180, 270], [False, True])]
)
def test_the_display_matrix_is_applied(tmp_path, degrees, mirror):
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[:16, :16] = 255
    with av.open(tmp_path / "v.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, width=64, height=32)
        stream.set_display_rotation(degrees, hflip=mirror)  # Anticlockwise, and then mirrored.
        file.mux(
            [*stream.encode(av.VideoFrame.from_ndarray(stored, "rgb24")), *stream.encode(None)]
        )
    (frame,) = Footage.at(tmp_path / "v.mp4").frames()
    expected = np.rot90(stored, degrees // 90)[:, :: -1 if mirror else 1]
    np.testing.assert_array_equal(frame.picture > 127, expected > 127)


def test_a_raw_stream_with_no_rate_is_given_none(tmp_path):
    with av.open(path := tmp_path / "v.mjpeg", "w") as file:
        stream = file.add_stream("mjpeg", 30, width=16, height=16, pix_fmt="yuvj420p")
        for _ in range(3):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
    assert np.isnan([frame.timestamp for frame in Footage.at(path).frames()]).all()
    assert [frame.timestamp for frame in Footage.at(path, fps=10).frames()] == [0, 0.1, 0.2]


@pytest.mark.parametrize(("suffix", "origin"), [("mp4", 0), ("ts", 600)])
def test_the_overlay_has_the_sources_times_and_sound(tmp_path, portrait, au_model, suffix, origin):
    source = write_late(tmp_path / f"v.{suffix}", portrait.picture, origin)
    affectjax.predict(source, au_model, out=tmp_path, overlay=True)
    overlay, shown = tmp_path / "v.overlay.mp4", []
    for path in (source, overlay):
        list(Footage.at(path).frames(warn=lambda _: None, timeline=(timeline := Timeline())))
        shown.append([*np.add(timeline.timestamps, timeline.start), beep_in(path)])
    np.testing.assert_allclose(*shown, atol=0.003)
    with av.open(overlay) as file:
        assert [stream.codec_context.name for stream in file.streams] == ["h264", "aac"]
        assert file.streams.video[0].codec_context.pix_fmt == "yuv420p"
    assert (content := overlay.read_bytes()).index(b"moov") < content.index(b"mdat")


def test_a_written_video_keeps_colours_and_shapes(tmp_path):
    wide, tall = (np.full((*size, 3), (200, 60, 30), np.uint8) for size in ((31, 63), (63, 31)))
    write_timed(tmp_path / "v.mp4", [(0, wide), (0.04, tall)], 25)
    first, second = (frame.picture for frame in Footage.at(tmp_path / "v.mp4").frames())
    np.testing.assert_allclose(first[10, 10], (200, 60, 30), atol=4)
    assert (second[16, :, 0] > 100).sum() == 16


@pytest.mark.parametrize(("x", "y"), [(-50, -50), (190, 95), (500, 500)])
def test_a_label_stays_inside_the_picture(x, y):
    inside, moved = np.zeros((2, 100, 200, 3), np.uint8)
    stills.write_on(inside, "face 12", 20, 20)
    stills.write_on(moved, "face 12", x, y)
    assert moved.sum() == inside.sum() > 0


@pytest.mark.slow
def test_the_overlay_plays_in_a_browser(late, au_model, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    assert browser, "this test needs Chromium"
    affectjax.predict(late, au_model, out=tmp_path, overlay=True)
    report = "console.log('PLAYED', this.videoWidth, this.webkitDecodedFrameCount > 0,"
    report += " this.webkitAudioDecodedByteCount > 0); window.close()"
    (page := tmp_path / "page.html").write_text(
        f'<video src="late.overlay.mp4" autoplay muted onended="{report}"></video>'
    )
    options = (
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--enable-logging=stderr",
    )
    line = [browser, *options, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    said = subprocess.run(line, capture_output=True, text=True, timeout=60).stderr
    assert "PLAYED 192 true true" in said
