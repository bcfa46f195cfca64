"""Compile each paper-size step for H100s that are not there, and count what it would launch.

It needs ``jax[cuda13]`` and no GPU. A count is not a time.
"""

import collections
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
from jax.experimental import topologies

from affectjax.devices import Shardings
from benchmarks import workloads

# XLA's GpuTargetConfigProto, with the figures of an H100 SXM.
_H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
dnn_version_info { major: 9 minor: 10 }
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 132
  fpus_per_core: 128
  clock_rate_ghz: 1.98
  device_memory_size: 84942979072
  memory_bandwidth: 3352320000000
  l2_cache_size: 52428800
  threads_per_warp: 32
  threads_per_block_limit: 1024
  threads_per_core_limit: 2048
  shared_memory_per_block: 49152
  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472
  registers_per_block_limit: 65536
  registers_per_core_limit: 65536
  block_dim_limit_x: 2147483647
  block_dim_limit_y: 65535
  block_dim_limit_z: 65535
}
"""
# Tuning needs the card, and Triton's products do not compile untuned.
_UNTUNED = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}

_LAUNCHES = {"fusion", "custom-call", "copy", "sort"}
_COLLECTIVES = {"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "collective-permute"}


class Counts(NamedTuple):
    launches: int
    collectives: int


def count(program: str) -> Counts:
    """From compiled HLO. A loop's body counts once for each pass, and every branch counts."""
    bodies = dict(re.findall(r"^(ENTRY|%[\w.-]+) .*?\{$(.*?)^\}", program, re.M | re.S))

    def operations(computation: str) -> Iterator[str]:
        for line in bodies[computation].splitlines():
            if not (found := re.search(r" = .*? ([a-z][\w-]*)\(", line)):
                continue
            yield (operation := found[1]).removesuffix("-start")
            if operation == "while":
                if not (trips := re.search(r'"known_trip_count":\{"n":"(\d+)"', line)):
                    raise ValueError(f"A loop of unknown length cannot be counted: {line[:200]}")
                for part in re.findall(r"(?:body|condition)=(%[\w.-]+)", line):
                    yield from list(operations(part)) * int(trips[1])
            elif operation in ("call", "conditional", "async-start"):
                for callee in re.findall(r"%[\w.-]+", line.partition("), ")[2]):
                    yield from operations(callee) if callee in bodies else ()

    tally = collections.Counter(operations("ENTRY"))
    return Counts(*(sum(tally[name] for name in kind) for kind in (_LAUNCHES, _COLLECTIVES)))


def _h100s() -> list[Any]:
    jax.config.update("jax_platforms", "cpu")
    jax.devices()  # This loads the CUDA plugin.
    try:
        return topologies.get_topology_desc(
            "h100", "cuda", target_config=_H100, topology="1x1x8"
        ).devices
    except (NotImplementedError, RuntimeError) as error:
        raise SystemExit(f'compile needs `pip install "jax[cuda13]"`: {error}') from error


def compile_steps() -> Iterator[dict[str, Any]]:
    """A row for each preset, on one card and on eight. Memory is for each card."""
    cards = _h100s()
    for size in (1, 8):
        steps = {
            "au-paper": workloads.cflf({}),
            "valence-paper": workloads.stan({}),
            "micro-paper": workloads.gacnn({}, size),
        }
        for name, workload in steps.items():
            step = workload.step(Shardings.over(cards[:size]))
            compiled = step.lower(*workload.step_shapes()).compile(_UNTUNED)
            memory = compiled.memory_analysis()
            yield {
                "name": name,
                "cards": size,
                **count(compiled.as_text())._asdict(),
                "scratch_gb": memory.temp_size_in_bytes / 1e9,
                "state_and_batch_gb": memory.argument_size_in_bytes / 1e9,
            }
