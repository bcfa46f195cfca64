"""The coding page, in a real browser, against the real command."""

import base64
import re
from fractions import Fraction

import av
import cv2
import numpy as np
import pandas as pd
import pytest
from browsing import answer, press, serving, tab, wait_for_frame, wait_for_text

import affectjax
from affectjax.records import decode_crop
from affectjax.vision.encoding import write_video

MARKUP = "a&amp;b '><img src=x onerror=document.title=7*191>"
FRAMES = 16


def film(path, picture, turned):
    """Each frame has a tint of its own, and lasts its own time. Some are stored out of order."""
    rng = np.random.default_rng(turned)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 25, {"g": "6", "crf": "12"}, width=192, height=192)
        stream.codec_context.time_base = Fraction(1, 1000)
        if turned:
            stream.set_display_rotation(90)
        for number, milliseconds in enumerate(np.cumsum(rng.choice([20, 40, 170], FRAMES))):
            tint = 1 - 0.08 * np.array([number % 4, 0, number // 4])
            stored = np.rot90(np.uint8(picture * tint), -turned)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(stored), "rgb24")
            frame.pts = int(milliseconds)
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path


def face_on_screen(page):
    address = page.locator("#face").evaluate("canvas => canvas.toDataURL()")
    picture = decode_crop(base64.b64decode(address.partition(",")[2]))
    return cv2.resize(picture, (128, 128), interpolation=cv2.INTER_AREA)


def difference(one, other):
    """Blurred, since the screen's copy has been resampled twice more."""
    return cv2.absdiff(*(cv2.GaussianBlur(x, (0, 0), 4) for x in (one, other))).mean()


def test_a_coder_codes_by_keyboard_and_prepare_stores_those_pictures(browser, portrait, tmp_path):
    videos = [
        film(tmp_path / f"{MARKUP}.mp4", portrait.picture, turned=0),
        film(tmp_path / "turned.mp4", portrait.picture, turned=1),
    ]
    labels, seen = tmp_path / "labels.csv", {}
    arguments = *videos, "--out", labels, "--au=12", "--au=AU04"
    with serving(*arguments) as (server, address), tab(browser, address) as page:
        assert page.request.get(address.rsplit("/", 2)[0] + "/overview").status == 403
        for subject in (MARKUP, "bo"):
            wait_for_frame(page, 1)
            wait_for_text(page, "#subject", "not yet named")
            press(page, "0")
            answer(page, subject)
            # Back across a keyframe of the codec; and each code comes hard on its step.
            for keys, frame in [("Shift+ArrowRight c", 11), ("End 1", 16), (", , ArrowRight 5", 2)]:
                press(page, keys)
                wait_for_text(page, "#status", f"in frame {frame}.")
                seen[subject, frame] = face_on_screen(page)
            press(page, "ArrowDown x ArrowRight 2 z ArrowUp")
            wait_for_text(page, "#status", "AU12 cleared in frame 3")
            assert "guess:" not in page.inner_text("#look-for")
            assert page.locator("img").count() == 0
            if subject == MARKUP:
                assert MARKUP in page.inner_text("#subject")
                assert MARKUP in page.inner_text("#videos")
                press(page, "]")
        press(page, "ArrowLeft")
        wait_for_frame(page, 2)
        page.reload()
        wait_for_frame(page, 2)
        assert page.locator("#aus .code").all_inner_texts() == ["5", "x"]

        server.kill()
        press(page, "4")
        wait_for_text(page, "#alert", "Not saved: AU04 = 4 in frame 2")
        assert page.locator("#aus .code").all_inner_texts() == ["5", "x"]

    table = pd.read_csv(labels, dtype=str, keep_default_na=False)
    rows = [["1", "0", ""], ["11", "3", ""], ["16", "1", ""], ["2", "5", "x"]]
    assert table[["frame", "AU04", "AU12"]].to_numpy().tolist() == 2 * rows
    data = affectjax.prepare("au", labels, out=tmp_path / "data")
    for (subject, frame), shown in seen.items():
        stored = data.stream(data.records_of([subject]))
        errors = {x["frame"]: difference(decode_crop(x["crop"]), shown) for x in stored}
        assert [number for number, error in errors.items() if error < 2.5] == [frame]


@pytest.mark.slow
def test_suggestions_two_faces_two_tabs_and_a_spreadsheet(browser, portrait, tmp_path):
    other = portrait.picture[:, ::-1]
    write_video(tmp_path / "two.avi", [np.hstack([portrait.picture, other])] * 12, 25)
    (asked := tmp_path / "asked.csv").write_text(
        "video,subject,face_id,frame,AU12,Note\ntwo.avi,?,0,3,?,dim\ntwo.avi,?,0,9,?,\n"
    )
    labels = tmp_path / "out" / "labels.csv"
    with serving(asked, "--out", labels) as (_, address), tab(browser, address) as page:
        wait_for_frame(page, 3)
        older = labels.read_text()
        press(page, "b")
        answer(page, "anna")
        press(page, "n 4 n")
        wait_for_text(page, "#status", "No suggested frame is left")
        with tab(browser, address) as second:
            wait_for_frame(second, 1)
            second.click("#boxes button[value='1']")
            wait_for_text(second, "#subject", "Face 1")
            press(second, "1")
            answer(second, "bo")
            wait_for_text(second, "#status", "Saved")
        labels.write_text(older.replace("dim", "bright"))
        wait_for_text(page, "#lost", "without 3 of the codes")
        page.click("#restore")
        page.wait_for_selector("#lost", state="hidden")

        press(page, "m")
        wait_for_text(page, "#look-for", re.compile(r"guess: \d"))
        press(page, "Shift+R Home r 5")
        wait_for_text(page, "#alert", "This is the resting face")
        wait_for_frame(page, 9)
        press(page, "r . ArrowRight l")
        for frame in (5, 9, 3):
            wait_for_frame(page, frame)
        assert "Not saved: AU12 = 5 in frame 1" in page.inner_text("#alert")
    assert labels.read_text().splitlines() == [
        "video,subject,face_id,frame,AU12,Note",
        "../two.avi,anna,0,3,2,bright",
        "../two.avi,anna,0,9,4,",
        "../two.avi,bo,1,1,1,",
    ]


@pytest.mark.slow
def test_codes_typed_ahead_of_the_reading_wait_for_their_frames(browser, portrait, tmp_path):
    write_video(tmp_path / "a.avi", [portrait.picture] * 70, 25)
    (labels := tmp_path / "labels.csv").write_text(
        "video,subject,frame,AU12\n" + "".join(f"a.avi,anna,{n},?\n" for n in (1, 40, 70))
    )
    with serving(labels, "--out", labels) as (_, address), tab(browser, address) as page:
        wait_for_frame(page, 1)
        press(page, "1 n 2 n 3")
        wait_for_text(page, "#status", "in frame 70.")
    assert pd.read_csv(labels)["AU12"].tolist() == [1, 2, 3]
