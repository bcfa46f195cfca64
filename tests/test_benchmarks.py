import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import timing


def test_sides_that_disagree_are_not_timed():
    with pytest.raises(AssertionError, match="sums"):
        timing.run(timing.Comparison("sums", lambda: 1.0, "other", lambda: 1.1), rounds=1)


def test_without_a_baseline_there_is_no_speedup():
    assert timing.run(timing.Comparison("alone", lambda: 1.0), rounds=1)["speedup"] is None


@pytest.mark.slow
def test_every_benchmark_runs_and_writes_its_json(tmp_path):
    names = ["cflf_step", "stan_step", "gat_step"]
    arguments = [
        sys.executable,
        "-m",
        "benchmarks",
        *names,
        "--quick",
        "--json",
        tmp_path / "b.json",
    ]
    subprocess.run(arguments, check=True, cwd=Path(__file__).parents[1])
    results = json.loads((tmp_path / "b.json").read_text())
    assert [result["name"].split()[0] for result in results] == names
    for result in results:
        assert result["speedup"] == result["baseline_s"] / result["ours_s"]
        assert {"baseline", "dtype", "device"} <= set(result)
