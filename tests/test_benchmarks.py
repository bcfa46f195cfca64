import json
import subprocess
import sys
from pathlib import Path

import jax
import pytest

from benchmarks import compiling, timing


def test_sides_that_disagree_are_not_timed():
    with pytest.raises(AssertionError, match="sums"):
        timing.run(timing.Comparison("sums", lambda: 1.0, {"other": lambda: 1.1}), rounds=1)


def test_only_asking_for_tf32_widens_the_tolerance():
    near = timing.Comparison("near", lambda: 1.0, {"other": lambda: 1.01})
    with pytest.raises(AssertionError, match="near"):
        timing.run(near, rounds=1)
    with jax.default_matmul_precision("default"):
        assert timing.run(near, rounds=1)["tf32"]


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


def test_the_models_benchmarks_import_no_data_library():
    blocked = "ai_edge_litert click cv2 matplotlib pandas pydantic tensorflow_datasets torch"
    script = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({blocked.split()}));"
        "import benchmarks.cflf, benchmarks.stan;"
        "sys.argv[1:] = 'gat_step', '--quick'; runpy.run_module('benchmarks')"
    )
    said = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1])
    assert b"gat_step (4 clips)" in said


PROGRAM = """
%fused (a: f32[2]) -> f32[2] {
  ROOT %inner = f32[2]{0} copy(%a)
}
%body (state: (s32[], f32[2])) -> (s32[], f32[2]) {
  %one = f32[2]{0} fusion(%x), kind=kLoop, calls=%fused
  %start = f32[2]{0} all-reduce-start(%one), to_apply=%fused
  %done = f32[2]{0} all-reduce-done(%start)
}
%test (state: (s32[], f32[2])) -> pred[] {
  ROOT %less = pred[] fusion(%i), kind=kLoop, calls=%fused
}
%scatter (a: f32[2]) -> f32[1] {
  ROOT %part = f32[1]{0} reduce-scatter(%a), to_apply=%fused
}
ENTRY %main (x: f32[2]) -> f32[2] {
  %product = (f32[2]{0}, s8[4]{0}) custom-call(%x), custom_call_target="gemm"
  %view = f32[2]{0} bitcast(%product)
  %later = ((f32[2]{0}), f32[1]{0}) async-start(%view), calls=%scatter
  %loop = (s32[], f32[2]{0}) while(%t), condition=%test, body=%body, {"known_trip_count":{"n":"5"}}
}
"""


def test_launches_are_counted_for_each_pass_of_a_loop():
    assert compiling.count(PROGRAM) == (1 + 5 * 2, 1 + 5)
