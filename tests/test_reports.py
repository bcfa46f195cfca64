"""A video's report, and a folder's index."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from browsing import tab

import affectjax
from affectjax import InputError
from affectjax.inference import overview
from affectjax.report import batch, curves, stills, video
from affectjax.vision import Footage

MARKUP = "a&amp;b '><img src=x onerror=document.title=7*191> #1"


def test_the_pointer_shows_its_frames_face_and_values(browser, au_model, clips, tmp_path):
    videos = [shutil.copy(clips / "s0.mp4", tmp_path / f"{MARKUP}.mp4"), tmp_path / "z.mp4"]
    videos[1].write_text("no video")
    with pytest.raises(InputError, match=r"z\.mp4"):
        affectjax.predict(videos, au_model, out=tmp_path, report=True)
    table = pd.read_csv(tmp_path / f"{MARKUP}.csv").set_index("frame")
    with tab(browser, (tmp_path / "index.html").as_uri()) as page:
        assert page.locator("td:first-child").all_inner_texts() == ["z", MARKUP]
        page.click("a")
        assert page.inner_text("h1") == f"{MARKUP}.mp4"
        assert "Lip corner puller" in page.inner_text(".face")
        assert not page.get_by_alt_text("Patch attention").is_visible()
        plot, pictures = page.locator(".plot").nth(1), set()
        for frame in (2, 14, 39):
            plot.hover(position={"x": plot.bounding_box()["width"] * (frame - 1) / 39, "y": 9})
            assert page.inner_text("figcaption").startswith(f"Frame {frame},")
            shown = [float(text) for text in page.locator("output").all_inner_texts()]
            expected = table.loc[frame, ["AU02_r", "AU12_r", "pose_Rx"]] * [1, 1, 180 / np.pi]
            assert shown[:3] == pytest.approx(expected.tolist(), abs=0.006)
            pictures.add(page.get_attribute("figure img", "src"))
        assert len(pictures) == 3


def test_the_index_yields_its_name(au_model, clips, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    affectjax.predict([clips / "s0.mp4", clips / "s1.mp4"], au_model, out=tmp_path, report=True)
    assert (tmp_path / "index.html").read_text() == "mine"
    assert 'href="./s1.html"' in (tmp_path / "summary.html").read_text()


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([{"face_id": 0, "share_tracked": 1, "share_measured": 0.9}], []),
        ([{"share_tracked": 0}], ["No face was found"]),
        ([{"face_id": 0, "share_tracked": 0.5, "share_measured": 0.2}], ["50%", "covered for 60%"]),
        (
            [{"face_id": n, "share_tracked": 1, "warning": "torn"} for n in (0, 1)],
            ["torn", "2 face"],
        ),
    ],
)
def test_what_needs_a_look(rows, words):
    found = batch.concerns(overview.as_table(rows))
    assert all(word in concern for word, concern in zip(words, found, strict=True))


def test_one_frames_peak_or_cover_shows_in_an_hour():
    places, values = curves.places_of(np.arange(108_000) / 30), np.zeros(108_000)
    values[54_010] = 5
    assert re.findall(r"L(\d+) 100V0", curves.line(places, values, 0, 5)) == ["450"]
    assert curves.bands(places, values > 0) == "M450 0H451V100H450z"


@pytest.mark.slow
def test_an_hour_of_noise_stays_under_20_mb(monkeypatch, tmp_path):
    """Neither the curves nor the pictures can be compressed, and twenty faces share the hour."""
    rng, frames, aus = np.random.default_rng(0), 108_000, [f"AU{n:02}" for n in range(1, 14)]
    table = pd.DataFrame({"frame": np.arange(frames) + 1, "face_id": rng.integers(20, size=frames)})
    table = table.assign(timestamp=table.index / 30, confidence=1.0)
    for name in ("pose_Rx", "pose_Ry", "pose_Rz", *(f"{au}_r" for au in aus)):
        table[name] = np.where(rng.random(frames) < 0.1, np.nan, rng.uniform(0, 5, frames))
    table = table.assign(**{f"{au}_c": 1.0 * (table[f"{au}_r"] > 4) for au in aus})

    def noise(_, rows, size):
        return {row: rng.integers(256, size=(size, size, 3), dtype=np.uint8) for row in rows.index}

    monkeypatch.setattr(stills, "faces_in", noise)
    scales, episodes = {f"{au}_r": (0, 5) for au in aus}, affectjax.episodes(table)
    page = video.report(Footage(tmp_path), table, overview.as_table([]), episodes, scales, [], [])
    assert 10e6 < len(page) < 20e6
