"""Small replicas of each layout, with its traps. A flash marks the frame that has the top label."""

import re
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import TINY_AU, command, settings

import affectjax
from affectjax import InputError
from affectjax.records import decode_crop
from affectjax.vision.encoding import write_video
from data_prep.synthetic.filming import film


@pytest.fixture
def flashing(portrait):
    rng = np.random.default_rng(0)

    def flashing(numbers, flash):
        face = portrait.variation(rng).picture
        return list(film((face if n == flash else face // 2 for n in numbers), rng, 25, flicker=0))

    return flashing


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8-sig", newline="\r\n")


def write_images(folder, names, pictures):
    folder.mkdir(parents=True)
    for name, picture in zip(names, pictures, strict=True):
        cv2.imwrite(str(folder / name), picture[..., ::-1])


def write_sheet(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def flash_lags(data, output):
    """For each subject, how many frames the flash comes after the top label."""
    lags = set()
    for subject, labels in data.labels.query(f"output == '{output}'").groupby("subject"):
        own = np.flatnonzero(data.records["subject"] == subject)
        flash = own[np.argmax([decode_crop(record["crop"]).mean() for record in data.read(own)])]
        lags.add(flash - labels["record"][labels["value"].idxmax()])
    return lags


@pytest.fixture
def disfa(tmp_path, flashing):
    videos = {
        "SN001": ("Videos_LeftCamera/LeftVideoSN001_comp.avi", 12),
        "SN006": ("Videos_LeftCamera/LeftVideoSN006_Comp.avi", 11),
        "SN003": ("Video_RightCamera/RightVideoSN003_Comp.avi", 13),
    }
    for name, frames in videos.values():
        write_video(tmp_path / "DISFA" / name, flashing(range(1, frames + 1), flash=7), 20)
    for subject in [*videos, "SN002"]:
        for au in (1, 12):
            lines = (
                f"{n},{max(0, 5 - 2 * abs(n - 7)) if au == 12 else n // 6}\n" for n in range(1, 13)
            )
            write_text(
                tmp_path / f"DISFA/ActionUnit_Labels/{subject}/{subject}_au{au}.txt", "".join(lines)
            )
    return tmp_path / "DISFA"


@pytest.mark.slow
def test_disfa_goes_from_its_folder_to_its_protocol_in_two_commands(disfa, tmp_path):
    summary = command(
        "prepare", "au", disfa, "--dataset", "disfa", "--out", tmp_path / "data"
    ).stdout
    assert "3 subjects (expected 27)" in summary
    assert "no video (1): SN002" in summary
    assert "cut off at the end of their video: 2" in summary
    data = affectjax.records.Dataset(tmp_path / "data")
    assert data.outputs == ("AU01", "AU12")
    assert flash_lags(data, "AU12") == {0}
    scores = affectjax.crossval("au", data, out=tmp_path / "folds", overrides=TINY_AU)
    assert scores["folds"] == [["SN001"], ["SN006"], ["SN003"]]
    assert (scores["frames_scored"], set(scores["mean"])) == (35, {"icc", "mae"})


@pytest.mark.slow
def test_the_manuals_ablation_table_runs_on_the_disfa_replica(disfa, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    affectjax.prepare("au", disfa, dataset="disfa", out="data/disfa")
    page = (Path(__file__).parents[1] / "docs" / "datasets.md").read_text()
    (line,) = re.findall(r"affectjax (compare .*)", page.replace("\\\n", ""))
    result = command(*line.split(), *settings({"steps": 2, "batch": 2, "model.width": 2}))
    assert result.exit_code == 0, result.stderr
    table = pd.read_csv("runs/ablations/comparison.csv")
    assert len(table) == table["mae"].nunique() == 6
    assert len(list(Path("runs/ablations/runs").iterdir())) == 18


@pytest.mark.parametrize(
    ("frames", "message"), [(10, "labels end at frame 10"), (14, "past the end")]
)
def test_disfa_labels_two_frames_off_are_refused(disfa, tmp_path, frames, message):
    lines = "".join(f"{n},0\n" for n in range(1, frames + 1))
    write_text(disfa / "ActionUnit_Labels/SN001/SN001_au1.txt", lines)
    with pytest.raises(InputError, match=f"SN001_au1.txt: .*{message}"):
        affectjax.prepare("au", disfa, dataset="disfa", out=tmp_path / "data")


@pytest.mark.parametrize("offset", [None, -1])
def test_bp4d_matches_images_by_name_and_masks_its_missing_code(tmp_path, flashing, offset):
    root = tmp_path / "BP4D"
    for subject, padding, first in (("F001", 4, 0), ("M002", 1, 3)):
        numbers = range(first, 13)
        names = [f"{n:0{padding}d}.jpg" for n in numbers]
        write_images(root / f"BP4D-training/{subject}/T1", names, flashing(numbers, flash=9))
        write_text(root / f"AUCoding/{subject}_T1.csv", "0,1,2\n5,1,0\n")
        for au, codes in (("06", "009001000"), ("12", "001242100")):
            lines = "".join(f"{n}, {code}\n" for n, code in enumerate(codes, start=5))
            write_text(root / f"AU Intensity Codes3.0/AU{au}/{subject}_T1_AU{au}.csv", lines)
    data = affectjax.prepare("au", root, dataset="bp4d", frame_offset=offset, out=tmp_path / "data")
    assert flash_lags(data, "AU12") == {-(offset or 0)}
    assert (data.subjects("train"), data.subjects("test")) == (["F001"], ["M002"])
    assert data.labels[data.labels["value"].isna()]["output"].tolist() == ["AU06"] * 2
    assert ("F001_T1 frame 13" in data.summary) == (offset is None)


def test_recolas_raters_are_averaged(tmp_path, flashing):
    root = tmp_path / "RECOLA"
    write_video(root / "RECOLA-Video-recordings/P16.mp4", flashing(range(1, 11), flash=4), 25)
    rows = "".join(f"{n * 0.04:.2f};{0.9 * (n == 4)};0.3;0;0;0;0\n" for n in range(11))
    for dimension in ("valence", "arousal"):
        path = root / f"RECOLA-Annotation/emotional_behaviour/{dimension}/P16.csv"
        write_text(path, "time;FM1 ;FM2 ;FM3 ;FF1 ;FF2 ;FF3\n" + rows)
    data = affectjax.prepare("valence", root, dataset="recola", out=tmp_path / "data")
    assert flash_lags(data, "valence") == {0}
    assert sorted(set(data.labels["value"].round(6))) == [0.05, 0.2]
    assert (data.outputs, data.coding["delay"]) == (("arousal", "valence"), 2)


@pytest.mark.slow
def test_recolas_gold_standard_trains_and_is_scored_on_dev(tmp_path, flashing):
    root = tmp_path / "AVEC"
    head = (
        "@relation GOLDSTANDARD\n\n@attribute Instance_name string\n@attribute frameTime numeric\n"
    )
    for name in ("train_1", "dev_1", "test_1"):
        write_video(root / f"recordings_video/{name}.mp4", flashing(range(1, 61), flash=55), 25)
    for name in ("train_1", "dev_1"):
        rows = "".join(f"{name},{n * 0.04:g},{-abs(n - 55) / 100}\n" for n in range(62))
        text = f"{head}@attribute GoldStandard numeric\n\n@data\n\n{rows}"
        write_text(root / f"ratings_gold_standard/valence/{name}.arff", text)
    data = affectjax.prepare("valence", root, dataset="recola", out=tmp_path / "data")
    assert flash_lags(data, "valence") == {0}
    run = affectjax.train("valence", data, out=tmp_path / "run", overrides={"steps": 2, "batch": 4})
    scores = affectjax.evaluate(run, data)
    assert (scores["subjects"], scores["frames_scored"]) == (["dev_1"], 60)
    assert run.description.statistics["delay"] == 2


def prepare_micro(root, name, classes):
    options = {"dataset": name, "classes": classes, "overrides": {"alphas": [4]}}
    return affectjax.prepare("micro", root, out=root.parent / f"data{classes}", **options)


def assert_flash_is_in_the_middle(data):
    for record in data.stream(np.arange(len(data))):
        brightness = [tile.mean() for tile in np.hsplit(decode_crop(record["preview"]), 5)]
        assert (record["last_frame"], np.argmax(brightness)) == (5, 2)


@pytest.mark.slow
def test_casme2(tmp_path, flashing):
    clips = [
        ("01", "EP02_01f", 10, 12, "happiness"),
        ("01", "EP01_2", 10, 12, "others"),
        ("04", "EP12_01f", "/", 12, "disgust"),
        (16, "EP02_01f", 10, 40, "repression"),
        (16, "EP09f", 10, 12, "surprise"),
        (16, "EP03", 10, 12, "fear"),
    ]
    root = tmp_path / "CASME2"
    rows = [
        [
            "Subject",
            "Filename",
            None,
            "OnsetFrame",
            "ApexFrame",
            "OffsetFrame",
            None,
            "Action Units",
            "Estimated Emotion",
        ]
    ]
    for subject, clip, apex, offset, emotion in clips:
        numbers = range(6, 13 if offset == 40 else 15)
        folder = root / f"CASME2-RAW/CASME2-RAW/sub{int(subject):02d}/{clip}"
        write_images(folder, [f"img{n}.jpg" for n in numbers], flashing(numbers, flash=10))
        rows.append([subject, clip, None, 8, apex, offset, None, "4+L10", emotion])
    (root / "ACropped/sub01/EP02_01f").mkdir(parents=True)
    write_sheet(root / "CASME2-coding-20140508.xlsx", rows)

    five = prepare_micro(root, "casme2", None)
    assert five.outputs == ("disgust", "happiness", "other", "repression", "surprise")
    assert "5 videos (expected 246)" in five.summary
    assert "cut to the images that are there (1): sub16/EP02_01f" in five.summary
    assert_flash_is_in_the_middle(five)
    three = prepare_micro(root, "casme2", 3)
    assert sorted(three.labels["output"]) == ["negative", "positive", "surprise"]
    assert (
        affectjax.crossval("micro", five, out=tmp_path / "folds", overrides={"steps": 2})[
            "frames_scored"
        ]
        == 5
    )


def test_samm(tmp_path, flashing):
    root = tmp_path / "SAMM"
    header = ["Subject", "Filename", "Inducement Code", "Onset Frame", "Apex Frame", "Offset Frame"]
    rows = [["A note"]] * 13 + [[*header, "Duration", "Micro", "Action Units", "Estimated Emotion"]]
    for clip, padding, emotion in (
        ("006_1_2", 5, "Anger"),
        ("006_3_1", 4, "Other"),
        ("011_2_1", 4, "Fear"),
    ):
        numbers, subject = range(9998, 10003), clip[:3]
        names = [f"{subject}_{n:0{padding}d}.jpg" for n in numbers]
        greys = [
            cv2.cvtColor(x, cv2.COLOR_RGB2GRAY)[..., None] for x in flashing(numbers, flash=10000)
        ]
        write_images(root / f"SAMM/{subject}/{clip}", names, greys)
        rows.append(
            [subject, clip, 1, 9998, 5739, 10002, 5, "Micro - 1/2", "(R10 or R12)+4", emotion]
        )
    write_sheet(root / "SAMM_Micro_FACS_Codes_v2.xlsx", rows)
    five, three = (prepare_micro(root, "samm", classes) for classes in (5, 3))
    assert (five.outputs, five.subjects()) == (("anger", "other"), ["006"])
    assert (three.outputs, three.subjects()) == (("negative",), ["006", "011"])
    assert_flash_is_in_the_middle(five)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["au", "--dataset", "disfaa"], "did you mean 'disfa'"),
        (["valence", "--dataset", "disfa"], "for au, not valence"),
        (["au", "--dataset", "disfa", "--classes", "3"], "--classes does not apply to disfa"),
        (["au", "--dataset", "bp4d"], "holds no file such as F001_T1_AU06.csv"),
    ],
)
def test_mistakes(tmp_path, arguments, message):
    result = command("prepare", arguments[0], tmp_path, *arguments[1:], "--out", tmp_path / "data")
    assert (result.exit_code, message in result.stderr) == (1, True)
