import contextlib
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import jax
import pandas as pd
import pytest
from browsing import chromium
from helpers import TINY_AU, write_au_clips

import affectjax
from data_prep.synthetic.portrait import Portrait

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def compile_once(tmp_path_factory):
    """Tests train many runs of the same few models, so they share their compilations."""
    base = tmp_path_factory.getbasetemp()
    folder = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "compiled")
    os.environ["JAX_COMPILATION_CACHE_DIR"] = folder  # For the processes that tests start.
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


@pytest.fixture
def strict_broadcasting():
    with jax.numpy_rank_promotion("raise"):
        yield


@pytest.fixture(params=["plain", "cpu"])
def each_form(request):
    """What an accelerator would run, and then what a CPU runs."""
    with affectjax.kernels.plain_forms() if request.param == "plain" else contextlib.nullcontext():
        yield


@pytest.fixture
def timm(tmp_path, monkeypatch):
    """Its VGG and ResNet have no use for torchvision, which would bring gigabytes of CUDA."""
    import torch

    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path]
    subprocess.run([*install, "timm"], check=True)
    monkeypatch.syspath_prepend(tmp_path)
    for part in ("", ".ops", ".ops.misc", ".transforms", ".transforms.functional", ".datasets"):
        monkeypatch.setitem(sys.modules, f"torchvision{part}", mock.MagicMock())
    sys.modules["torchvision.ops.misc"].FrozenBatchNorm2d = torch.nn.BatchNorm2d
    sys.modules["torchvision"].transforms.RandomCrop = object
    import timm

    return timm


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"needs the real faces in {SHARED}")
    return SHARED


@pytest.fixture
def browser():
    """For one test only, since Playwright holds this thread's event loop, which orbax needs."""
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def portrait():
    return Portrait.sample(size=192)


@pytest.fixture(scope="session")
def clips(tmp_path_factory, portrait):
    """A folder of five synthetic clips, s0.mp4 to s4.mp4, with labels.csv. s4 is for testing."""
    folder = tmp_path_factory.mktemp("clips")
    write_au_clips(folder, portrait)
    return folder


@pytest.fixture
def au_table(clips):
    """The rows of labels.csv, with paths that hold wherever the table is saved."""
    table = pd.read_csv(clips / "labels.csv")
    return table.assign(video=[str(clips / name) for name in table["video"]])


@pytest.fixture(scope="session")
def au_data(tmp_path_factory, clips):
    return affectjax.prepare("au", clips / "labels.csv", out=tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def au_run(tmp_path_factory, au_data):
    return affectjax.train("au", au_data, out=tmp_path_factory.mktemp("run"), overrides=TINY_AU)


@pytest.fixture(scope="session")
def au_model(au_run):
    return affectjax.load(au_run)
