import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import timing


def test_sides_that_disagree_are_not_timed():
    with pytest.raises(AssertionError, match="sums"):
        timing.run(timing.Comparison("sums", lambda: 1.0, {"other": lambda: 1.1}), rounds=1)


def test_without_a_baseline_there_is_no_speedup():
    assert timing.run(timing.Comparison("alone", lambda: 1.0), rounds=1)["speedup"] is None


def test_the_baseline_is_the_fastest_pytorch_form_and_never_another_side(monkeypatch):
    monkeypatch.setattr(timing, "_timed", lambda work, calls=1: (work(), 0))
    forms = {"slow": lambda: 8.0, "quick": lambda: 6.0}
    result = timing.run(timing.Comparison("a", lambda: 2.0, forms, {"mine": lambda: 1.0}), 1)
    assert (result["baseline"], result["speedup"]) == ("quick", 3)


@pytest.mark.parametrize(
    "names",
    [
        ["attention"],
        pytest.param(
            ["cflf_step", "cflf_forward", "stan_step", "gat_step"], marks=pytest.mark.slow
        ),
    ],
)
def test_benchmarks_agree_with_their_baselines_and_write_their_files(tmp_path, names):
    files = "--json", tmp_path / "b.json", "--plot", tmp_path / "b.png"
    arguments = [sys.executable, "-m", "benchmarks", *names, "--quick", *files]
    subprocess.run(arguments, check=True, cwd=Path(__file__).parents[1])
    results = json.loads((tmp_path / "b.json").read_text())
    assert {result["name"].split()[0].rstrip(":") for result in results} == set(names)
    assert (tmp_path / "b.png").stat().st_size
    for result in results:
        assert result["speedup"] == result["baseline_s"] / result["ours_s"]
        assert {"baseline", "dtype", "device"} <= set(result)
