"""Kill each command, or fill the disk under it; then run it again."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import TINY_AU, command, settings

import affectjax
from affectjax import InputError, storage
from affectjax.records import Dataset
from affectjax.runs import Run

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")

LONGER = settings(TINY_AU | {"steps": 60, "checkpoint_every": 20})
WHOLE = ("*.csv", "*.safetensors", "scores.json", "*.mp4")


@pytest.fixture(scope="module", params=["prepare", "train", "crossval", "predict"])
def job(request, clips, au_data, au_run, tmp_path_factory):
    """A command less its --out, what it makes when undisturbed, and how long it writes for."""
    arguments = [request.param] + {
        "prepare": ["au", clips / "labels.csv"],
        "train": ["au", au_data.folder, *LONGER],
        "crossval": ["au", au_data.folder, "--folds=2", *LONGER],
        "predict": [clips, "--model", au_run.folder, "--overlay"],
    }[request.param]
    process = start(*arguments, out=(out := tmp_path_factory.mktemp("whole") / "out"))
    wait_for(out, process)
    began = time.monotonic()
    assert process.wait() == 0
    return arguments, products(out), time.monotonic() - began


def start(*arguments, out, **options):
    line = [sys.executable, "-m", "affectjax", *arguments, "--out", out]
    return subprocess.Popen(line, stderr=subprocess.PIPE, text=True, **options)


def wait_for(path, process):
    while not path.exists() and process.poll() is None:
        time.sleep(0.005)


def products(out):
    if (out / "index").exists() and (out / storage.MANIFEST).exists():
        # Protobuf orders a record's fields anew in each process, so the shards' bytes differ.
        data = Dataset(out)
        records = [
            [np.asarray(v).tobytes() for v in one.values()]
            for one in data.read(np.arange(len(data)))
        ]
        return {"records": records, "index": data.manifest["index"]}
    files = (file for pattern in WHOLE for file in out.rglob(pattern) if "/." not in str(file))
    return {file.relative_to(out): storage.file_fingerprint(file) for file in files}


def assert_recovers(arguments, out, expected):
    assert products(out).items() <= expected.items(), "something half-written looks whole"
    assert command(*arguments, "--out", out).exit_code == 0
    assert products(out) == expected


@pytest.mark.slow
def test_after_kills_at_random_moments_the_result_is_the_same(job, tmp_path):
    (arguments, expected, seconds), out, killed = job, tmp_path / "out", 0
    # The earliest first: with its steps now compiled, the job may end long before it did.
    for share in np.sort(np.random.default_rng(0).uniform(0, 0.7, 3)):
        finished, process = products(out), start(*arguments, out=out)
        process.stderr.readline()
        wait_for(out, process)
        time.sleep(share * seconds)
        process.kill()
        killed += process.wait() == -signal.SIGKILL
        assert finished.items() <= products(out).items() <= expected.items()
    assert killed
    assert_recovers(arguments, out, expected)


@pytest.mark.slow
@pytest.mark.parametrize("room", [500, 20_000])
def test_a_full_disk_gets_a_message_and_loses_nothing(job, tmp_path, room):
    """Past the limit on a file's size, a write fails part of the way, as on a full disk."""
    import resource

    (arguments, expected, _), out = job, tmp_path / "out"
    process = start(*arguments, out=out)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
    said = process.communicate()[1]
    assert process.returncode == 1
    assert "Event loop is closed" not in said
    assert re.search(r"^Error: .*(cannot be written|too large|disk full)", said, re.MULTILINE), said
    assert_recovers(arguments, out, expected)


@pytest.mark.slow
def test_sigterm_saves_a_checkpoint_and_resuming_changes_no_bit(au_data, au_run, tmp_path):
    def terminate_at_step_three(self, step, scalars, add=affectjax.training.journal.Journal.add):
        if step == 3:
            signal.raise_signal(signal.SIGTERM)
        add(self, step, scalars)

    arguments = "train", "au", au_data.folder, "--out", tmp_path, *settings(TINY_AU)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("affectjax.training.journal.Journal.add", terminate_at_step_three)
        assert command(*arguments).exit_code == 143
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert "resuming from step 3" in command(*arguments).stderr
    assert Run.open(tmp_path).weights_fingerprint() == au_run.weights_fingerprint()


@pytest.mark.parametrize("damage", ["flip", "cut"])
def test_a_damaged_checkpoint_is_named(au_data, au_run, tmp_path, damage):
    run = shutil.copytree(au_run.folder, tmp_path / "run")
    (run / storage.MANIFEST).unlink()
    files = (path for path in (run / "checkpoints/cflf/6").rglob("*") if path.parent.name == "d")
    content = bytearray((file := max(files, key=lambda path: path.stat().st_size)).read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content[: None if damage == "flip" else 100])
    with pytest.raises(InputError, match=r"cflf.6 is damaged"):
        affectjax.train("au", au_data, out=run, overrides=TINY_AU)


def test_resuming_on_other_data_and_scoring_other_crops_are_refused(au_run, au_table, tmp_path):
    au_table.to_csv(tmp_path / "labels.csv", index=False)
    data = affectjax.prepare(
        "au", tmp_path / "labels.csv", out=tmp_path / "data", overrides={"size": 64}
    )
    with pytest.raises(InputError, match="size was 128 and is now 64; data was"):
        affectjax.train("au", data, out=au_run, overrides=TINY_AU)
    with pytest.raises(InputError, match="size was 128 and is now 64"):
        affectjax.evaluate(au_run, data)


def test_a_newer_run_is_refused(au_run, tmp_path):
    file = shutil.copytree(au_run.folder, tmp_path / "run") / "run.json"
    storage.write_json(file, storage.read_json(file) | {"version": 99})
    with pytest.raises(InputError, match=r"version 99.*upgrade affectjax"):
        affectjax.load(file.parent)


def test_a_huge_picture_is_refused_by_its_header(tmp_path):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + (30_000).to_bytes(4) * 2
    (tmp_path / "huge.png").write_bytes(header + bytes(20))
    with pytest.raises(InputError, match="30000x30000; the limit"):
        affectjax.predict(tmp_path / "huge.png")


def test_too_many_faces_and_too_large_a_table_are_refused(portrait, tmp_path, monkeypatch):
    monkeypatch.setattr("affectjax.vision.tracker.MAX_FACES", 1)
    with pytest.raises(InputError, match="more than 1 faces"):
        affectjax.stream().push(rgb=np.hstack([portrait.picture] * 2))
    with (tmp_path / "labels.csv").open("wb") as table:
        table.truncate(2**28 + 1)
    with pytest.raises(InputError, match="limit of 256 MB"):
        affectjax.prepare("au", tmp_path / "labels.csv", out=tmp_path / "data")
