import dataclasses
import functools
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from etils.epath import backend
from fsspec.implementations.memory import MemoryFileSystem
from helpers import TINY_AU, command, settings

import affectjax
from affectjax import storage
from affectjax.devices import Shardings
from affectjax.records import Dataset
from affectjax.runs import Run
from benchmarks import workloads

# Adam would turn the rounding in the smallest gradients into whole steps.
SGD = {"optimizer.name": "sgd", "optimizer.learning_rate": 1e-4}
EIGHT = TINY_AU | SGD | {"batch": 8, "steps": 4}


def start_training(data, out, *options, **environment):
    line = ["-m", "affectjax", "train", data.task, data.folder, "--out", out, *options]
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "0"} | environment
    return subprocess.Popen(
        [sys.executable, *line], env=environment, stderr=subprocess.PIPE, text=True
    )


@pytest.fixture(scope="module")
def on_one_device(au_data, tmp_path_factory):
    return affectjax.train("au", au_data, out=tmp_path_factory.mktemp("one"), overrides=EIGHT)


def assert_same_run(folder, expected):
    for found, line in zip(Run.open(folder).metrics(), expected.metrics(), strict=True):
        for name in ("loss", "loss/labels", "validation/mae"):
            assert found[name] == pytest.approx(line[name], rel=1e-3)
    found, wanted = (run.variables()["batch_stats"] for run in (Run.open(folder), expected))
    stems = (stats["towers"]["backbone"]["stem"]["norm"]["var"] for stats in (found, wanted))
    np.testing.assert_allclose(*stems, rtol=2e-3)


@pytest.mark.slow
def test_eight_devices_give_the_result_of_one_which_can_restore_it(
    au_data, on_one_device, tmp_path
):
    process = start_training(au_data, tmp_path, *settings(EIGHT), JAX_NUM_CPU_DEVICES="8")
    assert "8 x cpu" in (said := process.communicate()[1])
    assert process.returncode == 0, said
    assert_same_run(tmp_path, on_one_device)
    weights = Run.open(tmp_path).weights_fingerprint()
    (tmp_path / storage.MANIFEST).unlink()
    assert (
        affectjax.train("au", au_data, out=tmp_path, overrides=EIGHT).weights_fingerprint()
        == weights
    )


def train_in_two_processes(data, out, overrides):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    job = {"SLURM_JOB_ID": "1", "SLURM_STEP_NODELIST": "localhost", "SLURM_NTASKS": "2"}
    job |= {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    options = "--distributed", "--device=cpu", *settings(overrides)
    processes = [
        start_training(data, out, *options, SLURM_PROCID=n, SLURM_LOCALID=n, **job) for n in "01"
    ]
    try:
        for process in processes:
            said = process.communicate(timeout=300)[1]
            assert process.returncode == 0, said
            assert "2 x cpu" in said
    finally:
        for process in processes:
            process.kill()


@pytest.mark.slow
def test_two_processes_on_loopback_give_the_result_of_one(au_data, on_one_device, tmp_path):
    train_in_two_processes(au_data, tmp_path, EIGHT)
    assert_same_run(tmp_path, on_one_device)


@pytest.mark.slow
def test_two_processes_share_the_feature_cache_and_windows_that_span_both(au_table, tmp_path):
    table = au_table.drop(columns="AU02").rename(columns={"AU12": "valence"})
    table.to_csv(labels := tmp_path / "labels.csv", index=False)
    data = affectjax.prepare("valence", labels, out=tmp_path / "data")
    changes = {"steps": 2, "batch": 4, "window": 5, "input.size": 32, "model.width": 2, **SGD}
    train_in_two_processes(data, tmp_path / "two", changes)
    one = affectjax.train("valence", data, out=tmp_path / "one", overrides=changes)
    for found, line in zip(Run.open(tmp_path / "two").metrics(), one.metrics(), strict=True):
        for name in ("loss", "validation/error"):
            assert found[name] == pytest.approx(line[name], rel=1e-4)


def test_loading_a_model_leaves_a_gpus_memory_free_unless_the_user_has_chosen(monkeypatch):
    monkeypatch.delenv(setting := "XLA_PYTHON_CLIENT_PREALLOCATE", raising=False)
    affectjax.load()
    assert os.environ[setting] == "false"
    monkeypatch.setenv(setting, "true")
    affectjax.load()
    assert os.environ[setting] == "true"


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="needs a machine with no GPU")
def test_asking_for_an_absent_gpu_fails(au_data, tmp_path):
    result = command("train", "au", au_data.folder, "--out", tmp_path, "--device", "gpu")
    assert result.exit_code == 1
    assert "no GPU" in result.stderr


def joint_stan(changes):
    first = workloads.stan(changes)
    return dataclasses.replace(first, objective=dataclasses.replace(first.objective, stage="joint"))


@pytest.mark.parametrize(
    ("workload", "changes"),
    [
        (workloads.cflf, {}),
        (workloads.cflf, {"model.mixed_precision": True}),
        (workloads.stan, {}),
        (joint_stan, {"model.mixed_precision": True}),
        (functools.partial(workloads.gacnn, devices=1), {}),
    ],
)
@pytest.mark.slow
def test_each_training_step_lowers_for_cuda_and_tpu(workload, changes):
    workload = workload(changes | {"batch": 2})
    step = workload.step(Shardings.over(jax.devices()))
    export = jax.export.export(step, platforms=["cuda", "tpu"])
    exported = export(*workload.step_shapes())
    assert exported.platforms == ("cuda", "tpu")
    assert ("bf16" in exported.mlir_module()) == ("model.mixed_precision" in changes)
    assert jax.numpy.bfloat16 not in [array.dtype for array in exported.out_avals]


@pytest.fixture
def bucket(monkeypatch):
    """gs:// and s3:// in memory."""

    class Bucket(MemoryFileSystem):
        protocol, store, pseudo_dirs = "gs", {}, [""]

        @classmethod
        def _strip_protocol(cls, path):
            return MemoryFileSystem._strip_protocol(str(path).rpartition("://")[2])

    monkeypatch.setattr(backend.fsspec_backend, "fs", lambda _: Bucket())
    return "gs://bucket"


@pytest.mark.slow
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


@pytest.mark.slow
def test_data_and_results_can_live_in_s3(bucket, clips, au_model):
    data = affectjax.prepare("au", clips / "labels.csv", out="s3://bucket/data")
    assert affectjax.evaluate(au_model, data)["subjects"] == ["s4"]
    for name in ("s0.mp4", "s1.mp4"):
        affectjax.predict(clips / name, au_model, out="s3://bucket/results")
    assert storage.any_path("s3://bucket/results/summary.csv").read_text().count("AU12_r") == 2


def test_a_shard_in_a_bucket_is_fetched_once(bucket, au_data, monkeypatch):
    for file in Path(au_data.folder).rglob("*.*"):
        remote = storage.any_path(bucket) / file.relative_to(au_data.folder)
        storage.write_bytes(remote, file.read_bytes())
    data, opened, open_file = Dataset(bucket), [], backend.fsspec_backend.open

    def counted(path, mode):
        opened.append(path)
        return open_file(path, mode)

    monkeypatch.setattr(backend.fsspec_backend, "open", counted)
    np.testing.assert_equal(list(data), list(au_data))
    assert sorted(opened) == sorted(map(str, data.shards))


@pytest.mark.slow
def test_fold_jobs_that_start_together_share_a_folder(au_data, tmp_path):
    line = [sys.executable, "-m", "affectjax", "crossval", "au", au_data.folder, "--out", tmp_path]
    line += ["--folds=2", *settings(TINY_AU)]
    jobs = [subprocess.Popen([*line, f"--fold={fold}"]) for fold in range(2)]
    assert [job.wait() for job in jobs] == [0, 0]
    assert storage.read_json(tmp_path / "scores.json")["subjects"] == ["s0", "s1", "s2", "s3"]
    assert "other folds" in command(*line[3:], "--fold=0", "--overwrite").stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        (["crossval", "--folds=2"], "predictions.csv"),
        (["compare", "--loss=keyframes", "--seeds=2"], "comparison.csv"),
    ],
)
def test_jobs_share_the_runs_and_give_what_one_process_gives(au_table, tmp_path, arguments, result):
    au_table.replace({"split": {"test": "val"}}).to_csv(tmp_path / "labels.csv", index=False)
    data = affectjax.prepare("au", tmp_path / "labels.csv", out=tmp_path / "data")
    line = [*arguments, "au", data.folder, *settings(TINY_AU | SGD)]
    together = command(*line, "--out", tmp_path / "together", "--jobs=2")
    assert together.exit_code == command(*line, "--out", tmp_path / "alone").exit_code == 0
    trained = re.findall(r"^(Job \d: )?Training on", together.stderr, re.MULTILINE)
    assert sorted(trained) == ["Job 1: ", "Job 2: "]
    tables = (pd.read_csv(tmp_path / name / result) for name in ("together", "alone"))
    pd.testing.assert_frame_equal(*tables, atol=0.01)


@pytest.mark.slow
def test_sigterm_reaches_every_job_and_each_saves(au_data, tmp_path):
    line = [sys.executable, "-m", "affectjax", "crossval", "au", au_data.folder, "--out", tmp_path]
    line += ["--folds=2", "--jobs=2", *settings(TINY_AU | {"steps": 10**6, "checkpoint_every": 20})]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        stepping = (said[:5] for said in process.stderr if ": step " in said)
        first = next(stepping)
        assert next(job for job in stepping if job != first).startswith("Job")
        process.terminate()
        assert process.stderr.read().count("Stopped by SIGTERM") == 2
    assert process.returncode == 143


@pytest.mark.slow
def test_jobs_report_a_failure_and_refuse_to_overwrite(tmp_path):
    line = "crossval", "au", tmp_path / "absent", "--out", tmp_path / "out", "--jobs=2"
    assert "each other's runs" in command(*line, "--overwrite").stderr
    failed = command(*line)
    assert failed.exit_code == 1
    assert re.search(r"Job 2: Error: .*absent does not exist", failed.stderr)
