"""Data and runs in awkward places: odd names, nameless owners, no flock."""

import contextlib
import errno
import fcntl
import io
import pwd
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from etils.epath import backend
from helpers import TINY_AU, interrupted_at

import affectjax
from affectjax import InputError, locks, storage
from affectjax.errors import BusyError
from affectjax.training import checkpoints


@pytest.mark.slow
def test_brackets_and_a_nameless_owner_change_nothing(clips, au_run, tmp_path, monkeypatch):
    def nameless(uid):
        raise KeyError(f"getpwuid(): uid not found: {uid}")

    monkeypatch.setattr(pwd, "getpwuid", nameless)
    study = tmp_path / "study [2026]"
    data = affectjax.prepare("au", clips / "labels.csv", out=study / "data")
    data.verify()
    with interrupted_at("cflf", 4):
        affectjax.train("au", data, out=study / "run", overrides=TINY_AU)
    run = affectjax.train("au", data, out=study / "run", overrides=TINY_AU)
    assert run.weights_fingerprint() == au_run.weights_fingerprint()
    other = affectjax.train("au", data, out=run, overrides=TINY_AU | {"seed": 1}, overwrite=True)
    assert other.weights_fingerprint() != au_run.weights_fingerprint()


@pytest.mark.parametrize("root", ["gs", "s3", "az", "hf"])
def test_a_local_path_is_never_taken_for_a_bucket(root, monkeypatch):
    monkeypatch.setattr(backend.fsspec_backend, "fs", lambda _: pytest.fail("left the machine"))
    folder = checkpoints.folder_for_runs(f"/{root}/project/run")
    assert (folder, storage.in_bucket(folder)) == (Path("/", root, "project/run"), False)
    with pytest.raises(InputError, match="does not exist"):
        affectjax.load(folder)
    with contextlib.ExitStack() as cleanup:
        link = checkpoints._for_orbax(folder, cleanup)
        assert (link.readlink(), link.parts[1] == root) == (folder, False)


@pytest.mark.parametrize("command", ["train", "crossval", "compare"])
def test_runs_are_refused_at_the_start_where_orbax_cannot_save(command):
    options = {"losses": ["cflf"]} if command == "compare" else {}
    with pytest.raises(InputError, match="on a disk or under gs://"):
        getattr(affectjax, command)("au", "no such data", out="s3://bucket/run", **options)


def test_a_file_that_offers_only_read_can_be_hashed(tmp_path, monkeypatch):
    class LikeTensorFlows(io.BytesIO):
        getbuffer = readinto = readable = None

    (file := tmp_path / "a").write_bytes(b"faces")
    expected = storage.file_fingerprint(file)
    monkeypatch.setattr(Path, "open", lambda *_: LikeTensorFlows(b"faces"))
    assert storage.file_fingerprint(file) == expected


def test_buckets_are_not_reached_through_tensorflow(tmp_path):
    (tmp_path / "tensorflow.py").write_text("raise SystemExit('imported')")
    script = "from affectjax import storage; print(type(storage.any_path('s3://b/x')._backend))"
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "FileSystemSpec" in said


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_live_writer_is_respected_and_a_dead_one_is_not(
    code, tmp_path, monkeypatch
):
    def unsupported(*_):
        raise OSError(code, "no flock here")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.0)
    with storage.sole_writer(tmp_path, marks=[]):
        with pytest.raises(BusyError):
            storage.sole_writer(tmp_path, marks=[]).__enter__()
        left_behind = (tmp_path / locks.LEASE).read_text()
    # As another node would leave it: this process is alive, but nobody renews the lease.
    (tmp_path / locks.LEASE).write_text(left_behind)
    with storage.sole_writer(tmp_path, marks=[]):
        assert (tmp_path / locks.LEASE).read_text() != left_behind


def test_the_run_that_training_starts_from_is_never_overwritten(au_data, au_run, tmp_path):
    run = shutil.copytree(au_run.folder, tmp_path / "folds/fold-0")
    (tmp_path / "link").symlink_to(run)
    options = {"overrides": TINY_AU, "overwrite": True}
    for init, out in ((run, run), (affectjax.load(run), tmp_path / "link")):
        with pytest.raises(InputError, match="which training starts from"):
            affectjax.train("au", au_data, init=init, out=out, **options)
    with pytest.raises(InputError, match="which training starts from"):
        affectjax.crossval("au", au_data, init=run, out=run.parent, **options)
    assert affectjax.load(run).fingerprint == affectjax.load(au_run).fingerprint
