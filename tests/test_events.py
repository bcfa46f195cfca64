import shutil

import cv2
import pandas as pd
import pympi
import pytest
from helpers import FRAMES

import affectjax
from affectjax import InputError

HEADER = "video,subject,au,onset,apex,offset,intensity\n"
KEYFRAMES = [("AU12", 4, 0), ("AU12", 9, 3), ("AU12", 15, 0), ("AU12", 29, 0), ("AU12", 33, 5)]


@pytest.fixture
def folder(tmp_path, clips):
    shutil.copy(clips / "s0.mp4", tmp_path / "my clip.mp4")
    return tmp_path


def prepare(folder, text=None, **options):
    if text:
        (folder / "events.csv").write_text(text.replace("V,", "my clip.mp4,s,"))
    labels = folder / "events.csv" if text else folder
    return affectjax.prepare("au", labels, out=folder / "data", **options)


def keyframes(data):
    return sorted(data.labels[["output", "frame", "value"]].itertuples(index=False))


def segments(data, au="AU12"):
    ends = data.table("segments").query(f"output == '{au}'")[["valley", "peak"]] + 1
    return sorted(ends.itertuples(index=False))


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}V,12,5,9,14,C\nV,AU12,30,33,{FRAMES},5",
        "video,subject,AU,Onset (s),Apex (s),offset_time,Intensity\n"
        "V,12,0.16,0.32,0.52,3\nV,12,1.16,1.28,00:00:01.56,E",
    ],
    ids=["frames", "seconds"],
)
def test_an_event_is_zero_just_outside_and_nothing_is_assumed_between_two(folder, text):
    data = prepare(folder, text)
    assert keyframes(data) == KEYFRAMES
    assert segments(data) == [(4, 9), (15, 9), (29, 33)]
    assert cv2.imread(str(data.folder / "contact-sheet.jpg")).std() > 20


def test_fully_coded_makes_all_other_time_zero_but_not_the_score_dense(folder, clips):
    other = f"{clips / 's1.mp4'},t,4,1,1,6,A"
    data = prepare(folder, f"{HEADER}V,12,5,9,14,C\n{other}", fully_coded=True)
    own = data.labels_of(["s"]).groupby("output")
    assert own.size().to_dict() == {"AU04": FRAMES, "AU12": FRAMES - 10 + 1}
    assert own["value"].sum().to_dict() == {"AU04": 0, "AU12": 3}
    assert not data.labels["dense"].any()
    assert len(segments(data)) == 4 + 1


def test_a_held_apex_is_a_level_segment(folder):
    text = HEADER.replace("apex,", "apex,apex_end,") + "V,12,5,8,11,14,2\nV,12,16,18,,20,1"
    assert segments(prepare(folder, text)) == [(4, 8), (8, 11), (15, 11), (15, 18), (21, 18)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("V,12,20,19,25,C", "row 3: apex is before onset"),
        ("V,12,10,20,25,C", "row 3: this event overlaps"),
        ("V,12,20,22,99,C", "row 3: frame 99 is past the end"),
        ("V,6+12,20,22,25,C", "row 3: au: '6.12' is not one action unit"),
        ("V,12,20,22,25,", "row 3: intensity"),
    ],
)
def test_a_bad_event_is_named(folder, row, message):
    with pytest.raises(InputError, match=message):
        prepare(folder, f"{HEADER}V,12,5,9,14,C\n{row}")


def write_elan(folder, participant="s", apexes=((120, 160, ""), (1080, 1120, "5"))):
    """The video was elsewhere, on Windows, and the annotations start 200 ms into it."""
    document = pympi.Eaf()
    url = "file:///C:/Users/coder/my%20clip.mp4"
    document.add_linked_file("file:///sound.wav", mimetype="audio/x-wav")
    document.add_linked_file(url, "../old/my clip.mp4", "video/mp4", time_origin="200")
    tiers = {
        "AU12@s": [(0, 360, "C"), (960, 1400, "")],
        "au12 Apex@s": apexes,
        "speech": [(0, 9, "hi")],
    }
    for tier, annotations in tiers.items():
        document.add_tier(tier, part=participant)
        for annotation in annotations:
            document.add_annotation(tier, *annotation)
    document.to_file(folder / "coding.eaf")


def test_elan_tiers_give_the_keyframes_of_the_table(folder):
    write_elan(folder)
    assert keyframes(prepare(folder)) == [("AU12", 5, 0), *KEYFRAMES[1:]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"participant": None}, "tier AU12@s has no participant"),
        ({"apexes": [(120, 160, "")]}, "tier AU12@s at 0.96 s: it needs one annotation"),
        ({"apexes": [(120, 160, "A"), (1080, 1120, "5")]}, "at 0 s: it needs one intensity"),
    ],
)
def test_a_bad_elan_file_is_named(folder, change, message):
    write_elan(folder, **change)
    with pytest.raises(InputError, match=f"coding.eaf.*{message}"):
        prepare(folder)


def test_a_damaged_elan_file(folder):
    pd.DataFrame({"a": [1]}).to_csv(folder / "coding.eaf")
    with pytest.raises(InputError, match=r"coding\.eaf: it is not a readable ELAN file"):
        prepare(folder)
