"""What ``predict`` finds in folders, and how the results folder is kept true."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import command

import affectjax
from affectjax import InputError, storage
from affectjax.inference.inputs import find_inputs
from affectjax.vision.encoding import write_video


@pytest.fixture
def film(tmp_path, portrait):
    def film(name, frames=2):
        write_video(path := tmp_path / name, [portrait.picture] * frames, 25)
        return path

    return film


def seconds_by_video(out):
    return pd.read_csv(out / "summary.csv").groupby("video")["seconds"].first().fillna(0).to_dict()


@pytest.mark.parametrize(
    ("files", "inputs", "names"),
    [
        ("a/x.mp4 a/b/y.MOV a/notes.txt a/._x.mp4", "a", "x b/y"),
        ("a/x.mp4 a/X.mov a/y.mp4", "a", "x.mp4 X.mov y"),
        ("a/x.mp4 b/x.mp4", "*/x.mp4", "a/x b/x"),
        ("a/x.mp4", "a/x.mp4 a/../a/x.mp4", "x"),
        ("a/summary.mp4 a/x.mp4", "a", "summary.mp4 x"),
        ("a/c.1/f1.png a/c.1/f2.png a/me.png", "a", "c.1 me"),
        ("a/p1_1.png a/p2_2.png", "a", "p1_1 p2_2"),
        ("a/f1.png a/f01.png", "a", "f1 f01"),
        ("p1/t.mp4 p2/t.mov p3/t.mp4 p4/T.avi", "*/[tT].*", "p1/t p2/t p3/t p4/T"),
        ("p1/t.mp4 p1/t.mov p2/t.avi p2/more.mp4", "*/*", "p1/t.mp4 p1/t.mov p2/t p2/more"),
        ("p1/s1/t.mp4 p2/s2/t.mov", "*/*/t.*", "p1/s1/t p2/s2/t"),
    ],
)
def test_the_names_of_results(tmp_path, files, inputs, names):
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    given = [path for pattern in inputs.split() for path in tmp_path.glob(pattern)]
    assert set(find_inputs(given, None)) == set(names.split())


def test_a_raw_stream_is_found(shared, au_model):
    table = affectjax.predict(shared / "faults/mix", au_model)
    assert table.groupby("video")["timestamp"].max().to_dict() == {"A": 0.16, "B": 2.96}


def test_nothing_is_skipped_in_silence_and_nothing_stops_the_batch(
    film, au_run, tmp_path, monkeypatch
):
    videos, out = film("in/good.mp4").parent, tmp_path / "out"
    film("in/locked/v.mp4")
    for name in ("take.xyz", "no-suffix", ".hidden.mp4", "notes.txt", "._good.mp4"):
        (videos / name).write_text("something")
    (videos / "gone.mp4").symlink_to(tmp_path / "nowhere")
    (videos / "loop.mp4").symlink_to(videos / "loop.mp4")
    (videos / "again").symlink_to(videos)
    os.mkfifo(videos / "pipe.mp4")
    iterdir = Path.iterdir

    def as_another_user(folder):
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", as_another_user)
    result = command("predict", videos, "--model", au_run.folder, "--out", out)
    assert result.exit_code == 1
    assert "skipped: .hidden.mp4, again, no-suffix, pipe.mp4, take.xyz." in result.stderr
    errors = pd.read_csv(out / "summary.csv").groupby("video")["error"].first()
    assert errors.isna().to_dict() == {"gone": False, "good": True, "locked": False, "loop": False}
    assert "is a link to nothing" in errors["gone"]
    assert "Permission denied" in errors["locked"]
    assert len(affectjax.predict(videos, au_run)) == 2


def test_the_summary_describes_the_folder_whichever_calls_filled_it(film, au_model, tmp_path):
    def predict(*videos, **options):
        return affectjax.predict(videos, au_model, out=out, **options)

    out = tmp_path / "out"
    predict(film("a.mp4"))
    assert not (out / "summary.csv").exists()
    assert set(predict(film("b.mp4", 3), film("c.mp4", 4))["video"]) == {"b", "c"}
    assert seconds_by_video(out) == {"a": 0.08, "b": 0.12, "c": 0.16}

    (broken := tmp_path / "d.mp4").write_text("not a video")
    with pytest.raises(InputError, match=r"d\.mp4"):
        predict(broken)
    (out / "c.csv").unlink()
    predict(film("a.mp4", 5), overwrite=True, landmarks=True)
    assert seconds_by_video(out) == {"a": 0.2, "b": 0.12, "d": 0}
    broken.unlink()
    predict(tmp_path / "b.mp4")
    assert seconds_by_video(out) == {"a": 0.2, "b": 0.12}


def test_a_users_own_summary_is_never_replaced(film, au_model, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    for name in ("a.mp4", "b.mp4"):
        affectjax.predict(film(name), au_model, out=tmp_path, overwrite=True)
    with pytest.raises(InputError, match="not written by affectjax"):
        affectjax.predict(tmp_path, au_model, out=tmp_path, overwrite=True)
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_a_video_that_is_redone_renews_its_report_and_overlay(film, au_model, tmp_path):
    affectjax.predict(film("v.mp4"), au_model, out=tmp_path, report=True, overlay=True)
    affectjax.predict(film("v.mp4", 5), au_model, out=tmp_path, overwrite=True)
    assert "In view in 5 of 5 frames" in (tmp_path / "v.html").read_text()
    assert len(affectjax.predict(tmp_path / "v.overlay.mp4", au_model)) == 5


def test_results_of_an_earlier_release_are_kept_and_summed_up(film, au_model, tmp_path):
    affectjax.predict(film("day.1/a.mp4").parent, au_model, out=(out := tmp_path / "out"))
    note = storage.read_json(file := out / ".affectjax/a.csv.json")
    del note["video"], note["tracking"], note["recipe"]["files"]
    storage.write_json(file, note)
    affectjax.predict(film("day.1/b.mp4").parent, au_model, out=out)
    assert seconds_by_video(out) == {"a": 0.08, "b": 0.08}


def test_a_name_that_is_not_utf8(film, au_model, tmp_path):
    shutil.copy(film("in/a.mp4"), os.fsencode(tmp_path) + b"/in/caf\xe9.mp4")
    affectjax.predict(tmp_path / "in", au_model, out=tmp_path / "out")
    assert len(seconds_by_video(tmp_path / "out")) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": 3}, "inputs must be str or PathLike or a list"),
        ({"inputs": [None]}, "inputs must be"),
        ({"model": 3}, "model must be"),
        ({"model": []}, "list of models is empty"),
        ({"neutral": "nobody.jpg"}, "nobody.jpg does not exist"),
        ({"fps": 25}, r"fps is for images, and .*s0\.mp4 is a video"),
        ({"fps": "25"}, "fps must be float or None, not str '25'"),
        ({"landmarks": "no"}, "landmarks must be bool"),
    ],
)
def test_a_mistake_in_python_gets_a_clear_error(clips, options, message):
    with pytest.raises(InputError, match=message):
        affectjax.predict(**{"inputs": clips / "s0.mp4", **options})


def test_every_command_checks_its_types(au_data, tmp_path):
    for call in (
        lambda: affectjax.train("au", au_data, out=tmp_path, overrides=["steps=2"]),
        lambda: affectjax.prepare("au", pd.DataFrame(), out=tmp_path),
        lambda: affectjax.evaluate(None, au_data),
        lambda: affectjax.suggest(tmp_path, out="a.csv", aus="AU12"),
        lambda: affectjax.load(b"run"),
        lambda: affectjax.records.Dataset(3),
    ):
        with pytest.raises(TypeError, match=r"must be|expected a path"):
            call()
