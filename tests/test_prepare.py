import json
import shutil
import socket
import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import FRAMES

import affectjax
from affectjax import InputError
from affectjax.records import Dataset, decode_crop, framing, writer
from affectjax.vision import footage, tracker
from affectjax.vision.encoding import write_video
from affectjax.vision.footage import Frame
from affectjax.vision.subject import LargestFace
from affectjax.vision.tracker import Face, TrackedFrame


@pytest.fixture
def prepare(tmp_path):
    def prepare(table, **options):
        pd.DataFrame(table).to_csv(tmp_path / "labels.csv", index=False)
        return affectjax.prepare("au", tmp_path / "labels.csv", out=tmp_path / "data", **options)

    return prepare


@pytest.fixture
def no_decoding(monkeypatch):
    return lambda: monkeypatch.setattr(tracker, "track", lambda _: pytest.fail("decoded again"))


def test_each_frame_is_stored_once_for_all_aus(au_data):
    assert len(au_data) == 5 * FRAMES
    assert au_data.outputs == ("AU02", "AU12")
    assert au_data.subjects("test") == ["s4"]
    assert set(au_data.table("segments")["output"]) == {"AU02", "AU12"}
    assert "Subjects: 5" in au_data.summary
    record = au_data[FRAMES + 2]
    assert (record["frame"], record["timestamp"]) == (3, 0.08)
    assert decode_crop(record["crop"]).shape == (128, 128, 3)


def test_the_folder_holds_no_absolute_path(prepare, au_table, clips):
    data = prepare(au_table[au_table["subject"] == "s0"])
    texts = [file.read_text() for file in data.folder.glob("*.json")]
    texts += [data.table(name).to_csv() for name in data.manifest["index"]]
    assert not any(str(clips.parent) in text for text in texts)


def test_predict_makes_the_very_records_that_prepare_stored(au_data, au_model, clips):
    stored = au_data.read(au_data.records_of(["s1"]))
    recorder = au_model.preprocessing.recorder(stored[0]["video"], ())
    tracked = tracker.track(footage.Footage.at(clips / "s1.mp4").frames())
    np.testing.assert_equal([record for one in tracked for record in recorder.push(one)], stored)


@pytest.mark.parametrize(
    "moment", [{"frame": [1, 7]}, {"time": [0, 0.24]}, {"time": [0.039, 0.279]}]
)
def test_a_label_lands_on_the_frame_that_it_names(prepare, tmp_path, portrait, moment):
    dim = portrait.picture // 2
    write_video(tmp_path / "v.mp4", [portrait.picture if n == 7 else dim for n in range(1, 11)], 25)
    data = prepare({"video": "v.mp4", "subject": "s", "AU12": [0, 5], **moment})
    brightness = [decode_crop(record["crop"]).mean() for record in data.stream(np.arange(10))]
    assert data.labels["record"].tolist() == [0, np.argmax(brightness)]


@pytest.mark.parametrize("moment", [{"frame": [1, FRAMES + 1]}, {"time": [0, FRAMES / 25 + 0.01]}])
def test_past_the_end_names_the_row_and_mending_it_decodes_nothing(
    prepare, clips, tmp_path, no_decoding, moment
):
    table = {"video": clips / "s0.mp4", "subject": "s", "AU12": [0, 5]}
    with pytest.raises(
        InputError, match=f"row 3: .* is past the end of .*s0.mp4, which has {FRAMES}"
    ):
        prepare(table | moment)
    with pytest.raises(InputError, match="not finished"):
        Dataset(tmp_path / "data")
    no_decoding()
    assert len(prepare(table | {"frame": [1, FRAMES]})) == FRAMES


def test_a_keyframe_with_no_face_is_dropped_by_row(prepare, tmp_path, portrait):
    face, wall = portrait.picture, np.full_like(portrait.picture, 128)
    write_video(tmp_path / "v.mp4", [face] * 4 + [wall] + [face] * 4, 25)
    data = prepare({"video": "v.mp4", "subject": "s", "frame": [1, 3, 5, 9], "AU12": [0, 1, 5, 0]})
    assert "row 4: frame 5 of v.mp4 is dropped, as it has no face" in data.summary
    assert "Segments: AU12 1" in data.summary
    assert "single frames: 1" in data.summary


def test_two_faces_need_ids_and_get_a_picture(prepare, tmp_path, portrait):
    write_video(tmp_path / "v.mp4", [np.hstack([portrait.picture // 2, portrait.picture])] * 4, 25)
    table = {"video": "v.mp4", "subject": "s", "frame": [1, 4], "AU12": [0, 5]}
    with pytest.raises(InputError, match=r"(?s)row 2: v.mp4 has 2 faces.*who-is-who"):
        prepare(table)
    assert cv2.imread(str(tmp_path / "data/who-is-who/v.mp4.jpg")) is not None
    with pytest.raises(InputError, match="no face_id 2"):
        prepare(table | {"face_id": 2})
    assert len(prepare(table, one_face=True)) == 4
    data = prepare(table | {"face_id": 1}, overwrite=True)
    assert [data[number]["face_id"] for number in data.labels["record"]] == [1, 1]
    assert [record["face_id"] for record in data] == [1] * 4, "the bystander is not kept"
    assert {path.name for path in data.folder.iterdir()}.isdisjoint({"who-is-who", ".unfinished"})
    bright = decode_crop(data[0]["crop"]).mean()
    other = prepare(table | {"face_id": 0}, overwrite=True)
    assert bright > 1.5 * decode_crop(other[0]["crop"]).mean()


def test_one_face_keeps_to_one_of_two_faces_of_nearly_one_size(portrait):
    largest = LargestFace()
    for number, scale in enumerate([0.99, 1.01, 1.02, 0.98], start=1):
        faces = [Face(0, 1.0, portrait.landmarks), Face(1, 0.5, scale * portrait.landmarks)]
        (kept,) = largest(TrackedFrame(Frame(number, 0.0, portrait.picture), faces)).faces
        assert kept.confidence == 1
    assert largest.bystanders_frames() == []


def test_one_face_takes_no_bystander_for_the_subject(prepare, tmp_path, portrait):
    """The subject steps out in frames 5 and 6, and someone nearer passes in frame 9."""

    def seat(picture, side):
        return cv2.copyMakeBorder(
            cv2.resize(picture, (side, side)), 0, 256 - side, 0, 256 - side, 0
        )

    subject, empty = seat(portrait.picture, 192), np.zeros((256, 256, 3), np.uint8)
    far, near = (seat(portrait.picture[:, ::-1, [0, 0, 1]], side) for side in (140, 256))
    pairs = [(subject, far)] * 4 + [(empty, far)] * 2 + [(subject, far)] * 2 + [(subject, near)]
    write_video(tmp_path / "v.mp4", map(np.hstack, pairs), 25)
    data = prepare(
        {"video": "v.mp4", "subject": "s", "frame": [1, 8], "AU12": [0, 5]}, one_face=True
    )
    assert [record["frame"] for record in data] == [1, 2, 3, 4, 7, 8]


def test_a_copy_of_a_video_under_another_subject_is_refused(prepare, tmp_path, clips):
    shutil.copy(clips / "s0.mp4", tmp_path / "copy.mp4")
    table = {"video": [clips / "s0.mp4", "copy.mp4"], "subject": ["a", "b"], "frame": 1, "AU12": 0}
    with pytest.raises(InputError, match=r"row 3: copy\.mp4 shows subject b, but .* subject a"):
        prepare(table)


def test_numbered_images_need_a_rate_to_join_keyframes(prepare, tmp_path, portrait):
    (tmp_path / "clip").mkdir()
    for number in range(1, 4):
        cv2.imwrite(str(tmp_path / f"clip/{number}.png"), portrait.picture[..., ::-1])
    table = {"video": "clip", "subject": "s", "frame": [1, 3], "AU12": [0, 5]}
    with pytest.raises(InputError, match="no frame rate"):
        prepare(table)
    assert prepare(table, fps=10).records["timestamp"].tolist() == [0, 0.1, 0.2]


def test_new_labels_need_overwrite_and_decode_nothing(prepare, au_table, no_decoding):
    table = au_table[au_table["subject"].isin(["s0", "s1"])]
    first = prepare(table)
    pixels = first[3]["crop"]
    no_decoding()
    assert prepare(table[::-1]).fingerprint == first.fingerprint
    with pytest.raises(InputError, match=r"other labels.*--overwrite"):
        prepare(table.drop(columns="AU02"))
    second = prepare(table.drop(columns="AU02"), overwrite=True)
    assert (second.outputs, second[3]["crop"]) == (("AU12",), pixels)


def test_someone_elses_folder_is_left_alone(prepare, au_table, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        prepare(au_table, overwrite=True)
    assert [file.name for file in (tmp_path / "data").iterdir()] == ["notes.txt"]


def test_shards_hold_the_same_records_and_nothing_goes_online(
    prepare, au_table, au_data, monkeypatch
):
    monkeypatch.setattr(writer, "SHARD_BYTES", 300_000)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("opened a connection"))
    sharded = prepare(au_table)
    assert len(sharded.shards) > 3
    numbers = np.random.default_rng(0).permutation(len(au_data))
    np.testing.assert_equal(sharded.read(numbers), au_data.read(numbers))


def test_framing_matches_the_published_check_value():
    # The CRC32C of "123456789" is 0xE3069283; rotated right by 15, plus 0xA282EAD8.
    framed = framing.frame(b"123456789")
    assert framed[:8] + framed[-4:] == (9).to_bytes(8, "little") + (0xC78AB0E5).to_bytes(
        4, "little"
    )


@pytest.mark.parametrize("pattern", ["*.tfrecord-*", "index/labels.parquet"])
@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]]
)
def test_damage_is_caught_and_the_file_named(au_data, tmp_path, pattern, damage):
    (file,) = shutil.copytree(au_data.folder, tmp_path / "data").glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=file.name):
        Dataset(tmp_path / "data").verify()


def test_a_newer_format_is_refused(au_data, tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps(au_data.manifest | {"version": 99}))
    with pytest.raises(InputError, match="upgrade affectjax"):
        Dataset(tmp_path)


READ_WITH_TENSORFLOW = """
import json, sys, tensorflow_datasets as tfds
records = tfds.builder_from_directory(sys.argv[1]).as_dataset(split="records")
rows = [[r["frame"], r["timestamp"], r["crop"].mean(), r["landmarks"].sum()]
        for r in tfds.as_numpy(records)]
print(json.dumps(rows, default=float))
"""


@pytest.mark.slow
def test_tensorflow_reads_the_folder(au_data, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    python = tmp_path / "bin" / "python"
    # TensorFlow 2.22 cannot be imported beside NumPy 2.6.
    packages = ["tensorflow-cpu", "numpy<2.6", "tensorflow-datasets", "importlib_resources"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    read = subprocess.check_output([python, "-c", READ_WITH_TENSORFLOW, au_data.folder])
    expected = [
        [r["frame"], r["timestamp"], decode_crop(r["crop"]).mean(), r["landmarks"].sum()]
        for r in au_data.stream(np.arange(len(au_data)))
    ]
    np.testing.assert_allclose(json.loads(read), expected, rtol=0.01)
