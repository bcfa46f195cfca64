import json
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from affectjax import kernels
from benchmarks import accelerator, attention, compiling, costs, running, timing, workloads
from benchmarks.settings import Settings
from benchmarks.timing import OURS, Comparison

CHECKOUT = Path(__file__).parents[1]


def giving(value):
    return lambda: {"sum": value}


def run_benchmarks(*arguments, blocked=""):
    script = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({blocked.split()}));"
        "runpy.run_module('benchmarks')"
    )
    line = [sys.executable, "-c", script, *arguments]
    return subprocess.check_output(line, cwd=CHECKOUT, text=True)


@pytest.mark.parametrize("wrong", [1.01, np.nan, [1.0, 1.0]])
def test_sides_that_disagree_are_not_timed(wrong):
    with pytest.raises(AssertionError, match="row: the sum of other"):
        timing.warm_up(Comparison("row", giving(1.0), {"other": giving(wrong)}), "float32")


def test_a_rounded_dtype_widens_the_tolerance():
    near = Comparison("near", giving(1.0), {"other": giving(1.01)})
    assert list(timing.warm_up(near, "tf32")) == [OURS, "other"]


def test_the_baseline_is_the_fastest_pytorch_form_and_never_another_side():
    times = {OURS: [1, 2, 4], "slow": [8] * 3, "quick": [6] * 3, "mine": [1] * 3}
    found = timing.summary(times, OURS, baselines=["slow", "quick"])
    assert (found["baseline"], found["speedup"], found["spread"]) == ("quick", 3, 1.5)
    assert timing.summary(times, OURS, baselines=[])["speedup"] is None


def test_a_program_counts_each_input_and_output_once():
    twice = jax.jit(lambda x, y: {"sum": (x + y) * x})
    assert timing.Program(twice, jnp.ones(100), jnp.ones(100)).bytes == 3 * 400


def own_kernel_rows(kernel):
    options = {"attentions": ["context"], "sizes": [(2, 3, 4)], "passes": ["with backward"]}
    settings = Settings(quick=True, kernels={"context": kernel}, **options)
    return list(running.rows("attention", settings))


def test_a_users_kernel_gets_a_row_of_its_own():
    ours, yours = own_kernel_rows(kernels.context_attention)
    assert yours["name"] == "attention: context, (2, 3, 4), with backward, yours"
    # Two examples: W_c c, and for each of three patches W_h h, its score and its share of the sum.
    assert yours["flops"] == 2 * (64 * 128 + 3 * (4 * 128 + 128 + 4)) * 2 * 3
    assert (yours["bytes"], yours["baseline_s"]) == (ours["bytes"], ours["baseline_s"])


def test_a_users_kernel_with_the_right_result_and_a_wrong_gradient_is_refused():
    def kernel(weights, *inputs):
        stopped = weights._replace(score=jax.lax.stop_gradient(weights.score))
        return kernels.context_attention(stopped, *inputs)

    with pytest.raises(AssertionError, match=r"gradient for weights\.score of yours"):
        own_kernel_rows(kernel)


def counted_by_xla(function, *arguments):
    with kernels.plain_forms():
        return jax.jit(function).lower(*arguments).cost_analysis()["flops"]


@pytest.mark.parametrize("name", ["context", "spatial", "temporal", "graph"])
def test_an_attentions_operations_are_those_that_xla_counts(name):
    """XLA also counts what is not a product. It counts a loop's body once, so not the LSTM."""
    case = attention.CASES[name]
    problem = case.problem(2, case.paper[1], 512)
    counted = counted_by_xla(problem.batched(case.ours), problem.weights, *problem.inputs)
    assert 2 * problem.multiplications == pytest.approx(counted, rel=0.06)


def test_the_towers_operations_are_those_that_xla_counts():
    workload = workloads.cflf({"batch": 1}, augmented=False)
    variables, (frames,) = workload.step_shapes()[0].variables, workload.example
    counted = counted_by_xla(workload.model.apply, variables, frames)
    ours = costs.cflf(variables["params"], len(frames), backward=False)
    assert ours == pytest.approx(counted, rel=0.03)


@pytest.mark.slow
def test_sizes_and_dtypes_are_chosen_on_the_command_line_which_writes_its_files(tmp_path):
    chosen = "--only temporal --size 2,3,8 --dtype float32 --dtype bfloat16 --quick"
    files = "--json", tmp_path / "b.json", "--plot", tmp_path / "b.png", "--trace", tmp_path
    assert "GFLOP/s" in run_benchmarks("attention", *chosen.split(), *files)
    wide, _, narrow, _ = results = json.loads((tmp_path / "b.json").read_text())
    assert wide["name"] == narrow["name"] == "attention: temporal, (2, 3, 8), forward"
    assert narrow["bytes"] == pytest.approx(wide["bytes"] / 2, rel=0.01)
    assert all(one["speedup"] == one["baseline_s"] / one["ours_s"] for one in results)
    assert (tmp_path / "b.png").stat().st_size
    assert len(list(tmp_path.rglob("*.xplane.pb"))) == len(results)


def test_accelerator_goes_on_after_a_row_that_fails_and_stops_when_its_time_is_up(monkeypatch):
    def rows(name, *_):
        if name == "cflf_step":
            raise RuntimeError("out of memory")
        yield {"name": name}

    monkeypatch.setattr(accelerator, "check_parity", lambda: None)
    monkeypatch.setattr(running, "rows", rows)
    first, second, *_ = accelerator.rows(Settings(), ["tf32"], minutes=1, trace=None)
    assert (first["error"], second) == ("out of memory", {"name": "attention"})
    assert not list(accelerator.rows(Settings(), ["tf32"], minutes=0, trace=None))


BLOCKED = (
    "ai_edge_litert av click cv2 matplotlib orbax pandas pydantic tensorflow_datasets"
    " torch_geometric"
)


@pytest.mark.slow
def test_the_models_benchmarks_need_no_data_library_nor_pytorch():
    said = run_benchmarks("gat_step", "--quick", blocked=f"{BLOCKED} torch")
    assert "gat_step (small)" in said


@pytest.mark.slow
def test_accelerator_agrees_with_pytorch_in_every_row_and_needs_no_data_library(tmp_path):
    file = tmp_path / "b.json"
    options = "--quick", "--dtype", "bfloat16", "--minutes", "60", "--json", file
    run_benchmarks("accelerator", *options, blocked=BLOCKED)
    results = json.loads(file.read_text())
    names = {"cflf_step", "attention:", "stan_step", "cflf_forward", "au_step"}
    assert {one["name"].split()[0] for one in results} == names
    assert all(one["speedup"] for one in results)


@pytest.mark.slow
def test_commands_are_timed_against_another_checkout(tmp_path):
    (tmp_path / "other" / "affectjax").mkdir(parents=True)
    (tmp_path / "other" / "affectjax" / "__init__.py").touch()
    calls = f"import sys; print(sys.argv[1], file=open({str(tmp_path / 'calls')!r}, 'a'))"
    (tmp_path / "other" / "affectjax" / "__main__.py").write_text(calls)
    said = run_benchmarks("train", "--quick", "--against", tmp_path / "other")
    assert "train au, 2 steps" in said
    assert (tmp_path / "calls").read_text().split() == ["prepare", "train"]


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
