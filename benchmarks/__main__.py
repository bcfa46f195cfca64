"""Time affectjax beside PyTorch, on the same device, with results checked to agree."""

import argparse
import importlib
import json
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from affectjax.errors import unknown
from benchmarks import compiling, presenting, timing
from benchmarks.attention import CASES, Kernel

# The kernels' benchmarks must not wait for, or need, what the commands' ones import.
HOMES = {
    "attention": "attention",
    "cflf_forward": "cflf",
    "cflf_step": "cflf",
    "gat_step": "gacnn",
    "predict": "commands",
    "stan_step": "stan",
}


def _own_kernel(text: str) -> tuple[str, Kernel]:
    name, _, function = text.partition("=")
    if name not in CASES:
        raise argparse.ArgumentTypeError(unknown("attention", name, CASES))
    return name, pkgutil.resolve_name(function)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="+", choices=[*HOMES, "compile"])
    add(
        "--quick", action="store_true", help="Small models and few rounds: only shows that it runs."
    )
    add("--tf32", action="store_true", help="Let both sides take a GPU's default precision.")
    add("--json", type=Path, help="Also write the results here.")
    add("--plot", type=Path, help="Also draw them, in this image file.")
    add(
        "--kernel",
        action="append",
        default=[],
        type=_own_kernel,
        metavar="NAME=MODULE:FUNCTION",
        help=f"Add your own form of an attention: {', '.join(CASES)}.",
    )
    arguments = parser.parse_args()
    if "compile" in arguments.names and (len(arguments.names) > 1 or arguments.plot):
        parser.error("compile gives counts, not times; run it alone, and without --plot")
    return arguments


def _timings(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    timing.set_precision(arguments.tf32)
    for name in arguments.names:
        benchmark = getattr(importlib.import_module(f"benchmarks.{HOMES[name]}"), name)
        own = [dict(arguments.kernel)] if name == "attention" else []
        for comparison in benchmark(arguments.quick, *own):
            yield timing.run(comparison, 2 if arguments.quick else comparison.rounds)


def main() -> None:
    arguments, results = _arguments(), []
    counting = arguments.names == ["compile"]
    for result in compiling.compile_steps() if counting else _timings(arguments):
        print(result["name"], file=sys.stderr)
        results.append(result)
        if arguments.json:
            arguments.json.parent.mkdir(parents=True, exist_ok=True)
            arguments.json.write_text(json.dumps(results, indent=2))
    print(presenting.table(results) if counting else presenting.timings(results))
    if arguments.plot:
        presenting.plot(results).savefig(arguments.plot, dpi=110)


main()
