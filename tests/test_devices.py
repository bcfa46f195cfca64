import os
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest
from etils.epath import backend, gpath
from fsspec.implementations.memory import MemoryFileSystem
from helpers import TINY_AU, command, settings

import affectjax
from affectjax import losses, storage, tasks
from affectjax.kernels.platform import tracing_for
from affectjax.models import clip_graph
from affectjax.runs import Run
from affectjax.tasks.au.sampling import Segments
from affectjax.tasks.micro.task import graph_batch
from affectjax.tasks.valence.examples import Windows
from affectjax.training import step as stepping
from benchmarks.cflf import random_segments

# Adam would turn the rounding in the smallest gradients into whole steps.
EIGHT = TINY_AU | {"batch": 8, "steps": 4, "optimizer.name": "sgd", "optimizer.learning_rate": 1e-4}


def start_training(data, out, *options, **environment):
    line = ["-m", "affectjax", "train", "au", data.folder, "--out", out, *settings(EIGHT), *options]
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "0"} | environment
    return subprocess.Popen(
        [sys.executable, *line], env=environment, stderr=subprocess.PIPE, text=True
    )


@pytest.fixture(scope="module")
def on_one_device(au_data, tmp_path_factory):
    return affectjax.train("au", au_data, out=tmp_path_factory.mktemp("one"), overrides=EIGHT)


def assert_same_run(folder, expected):
    for found, line in zip(Run.open(folder).metrics(), expected.metrics(), strict=True):
        for name in ("loss", "attention_entropy", "validation/mae"):
            assert found[name] == pytest.approx(line[name], rel=1e-3)
    found, wanted = (run.variables()["batch_stats"] for run in (Run.open(folder), expected))
    stems = (stats["towers"]["resnet"]["stem"]["norm"]["var"] for stats in (found, wanted))
    np.testing.assert_allclose(*stems, rtol=2e-3)


def test_eight_devices_give_the_result_of_one_which_can_restore_it(
    au_data, on_one_device, tmp_path
):
    process = start_training(au_data, tmp_path, JAX_NUM_CPU_DEVICES="8")
    assert "8 x cpu" in (said := process.communicate()[1])
    assert process.returncode == 0, said
    assert_same_run(tmp_path, on_one_device)
    weights = Run.open(tmp_path).weights_fingerprint()
    (tmp_path / storage.MANIFEST).unlink()
    assert (
        affectjax.train("au", au_data, out=tmp_path, overrides=EIGHT).weights_fingerprint()
        == weights
    )


def test_two_processes_on_loopback_give_the_result_of_one(au_data, on_one_device, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    job = {"SLURM_JOB_ID": "1", "SLURM_STEP_NODELIST": "localhost", "SLURM_NTASKS": "2"}
    job |= {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    options = "--distributed", "--device=cpu"
    processes = [
        start_training(au_data, tmp_path, *options, SLURM_PROCID=n, SLURM_LOCALID=n, **job)
        for n in "01"
    ]
    try:
        for process in processes:
            said = process.communicate(timeout=300)[1]
            assert process.returncode == 0, said
            assert "2 x cpu" in said
    finally:
        for process in processes:
            process.kill()
    assert_same_run(tmp_path, on_one_device)


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="needs a machine with no GPU")
def test_asking_for_an_absent_gpu_fails(au_data, tmp_path):
    result = command("train", "au", au_data.folder, "--out", tmp_path, "--device", "gpu")
    assert result.exit_code == 1
    assert "no GPU" in result.stderr


def batch_for(task):
    crops, landmarks = np.zeros((2, 3, 64, 64, 3), np.uint8), np.zeros((2, 3, 68, 2), np.float32)
    if task.name == "au":
        return Segments(crops, landmarks, *random_segments(2, 3, aus=2)[1:]), losses.cflf
    if task.name == "valence":
        labels = np.zeros((2, 2), np.float32)
        batch = Windows(
            inputs=(crops, landmarks),
            present=np.ones((2, 3), bool),
            labels=labels,
            mask=labels == 0,
        )
        return batch, losses.mse
    clip = clip_graph(np.zeros((9, 51, 2)), np.zeros((9, 51, 100)))
    return graph_batch([clip, clip], np.zeros(2, np.int32), 1), losses.cross_entropy


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("au-paper", {}),
        ("au-paper", {"model.mixed_precision": True}),
        ("valence-paper", {"weights": ""}),
        ("valence-paper", {"weights": "", "joint": True, "model.mixed_precision": True}),
        ("micro-paper", {}),
    ],
)
def test_each_training_step_lowers_for_cuda_and_tpu(preset, changes):
    task = tasks.make_task(tasks.load_config(preset, changes), ["a", "b"])
    (batch, loss), key = batch_for(task), jax.random.key(0)
    stage = task.stages(loss)[-1 if changes.get("joint") else 0]
    optimizer = stepping.make_optimizer(stage.optimizer, 10)
    step = stepping.make_step(stage.objective, optimizer, stepping.Shardings.over_all_devices())
    with tracing_for("gpu"):
        state = jax.eval_shape(lambda: stepping.start(task.initialise(key), optimizer))
        exported = jax.export.export(step, platforms=["cuda", "tpu"])(state, {}, batch, key)
    assert exported.platforms == ("cuda", "tpu")
    assert ("bf16" in exported.mlir_module()) == ("model.mixed_precision" in changes)
    assert jax.numpy.bfloat16 not in [array.dtype for array in exported.out_avals]


@pytest.fixture
def bucket(monkeypatch):
    """gs:// in memory."""

    class Bucket(MemoryFileSystem):
        protocol, store, pseudo_dirs = "gs", {}, [""]

        @classmethod
        def _strip_protocol(cls, path):
            return MemoryFileSystem._strip_protocol(str(path).removeprefix("gs://"))

    monkeypatch.setattr(gpath, "_is_tf_installed", lambda: False)
    monkeypatch.setattr(backend.fsspec_backend, "fs", lambda _: Bucket())
    return "gs://bucket"


def test_data_runs_and_results_can_live_in_a_bucket(bucket, clips, au_run, tmp_path, monkeypatch):
    """TensorStore has its own client for buckets, so the checkpoints alone stay on disk here."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Run, "checkpoints", lambda _, stage: storage.any_path(stage))
    affectjax.prepare("au", clips / "labels.csv", out=f"{bucket}/data")
    run = affectjax.train("au", f"{bucket}/data", out=f"{bucket}/run", overrides=TINY_AU)
    assert run.weights_fingerprint() == au_run.weights_fingerprint()
    assert affectjax.evaluate(f"{bucket}/run", f"{bucket}/data")["subjects"] == ["s4"]
    affectjax.predict(clips / "s0.mp4", f"{bucket}/run", out=f"{bucket}/results")
    assert storage.any_path(f"{bucket}/results/s0.csv").read_text().startswith("frame,")
    assert [path.name for path in tmp_path.iterdir()] == ["cflf"]


def test_fold_jobs_that_start_together_share_a_folder(au_data, tmp_path):
    line = [sys.executable, "-m", "affectjax", "crossval", "au", au_data.folder, "--out", tmp_path]
    line += ["--folds=2", *settings(TINY_AU)]
    jobs = [subprocess.Popen([*line, f"--fold={fold}"]) for fold in range(2)]
    assert [job.wait() for job in jobs] == [0, 0]
    assert storage.read_json(tmp_path / "scores.json")["subjects"] == ["s0", "s1", "s2", "s3"]
    assert "other folds" in command(*line[3:], "--fold=0", "--overwrite").stderr
