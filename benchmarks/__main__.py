"""Time affectjax beside PyTorch, on the same device, with results checked to agree."""

import argparse
import json
import pkgutil
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from affectjax import allocator, devices
from affectjax.errors import unknown
from benchmarks import accelerator, attention, compiling, presenting, running
from benchmarks.settings import DTYPES, Kernel, Settings, Size

_ALONE = "accelerator", "compile"


def _own_kernel(text: str) -> tuple[str, Kernel]:
    name, _, function = text.partition("=")
    if name not in attention.CASES:
        raise argparse.ArgumentTypeError(unknown("attention", name, attention.CASES))
    try:
        return name, pkgutil.resolve_name(function)
    except (ImportError, AttributeError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"{function!r} is no MODULE:FUNCTION: {error}") from error


def _size(text: str) -> str | Size:
    if text in attention.SIZES:
        return text
    if not re.fullmatch(r"[1-9]\d*(,[1-9]\d*){2}", text):
        names = ", ".join(map(repr, attention.SIZES))
        raise argparse.ArgumentTypeError(f"give three counts, such as 64,10,256; or {names}")
    batch, length, width = map(int, text.split(","))
    return batch, length, width


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument

    def add_repeated(flag: str, help: str, **options: object) -> None:
        add(flag, action="append", default=[], help=f"{help} May be repeated.", **options)  # pyright: ignore[reportArgumentType]

    add("names", nargs="+", choices=[*running.HOMES, *_ALONE])
    add("--quick", action="store_true", help="Small models and few rounds: shows that it runs.")
    add("--json", type=Path, help="Also write the results here, as each comes.")
    add("--plot", type=Path, help="Also draw them under the roofline, in this image file.")
    add("--trace", type=Path, metavar="DIR", help="Also write a profiler trace for each row.")
    add_repeated("--dtype", "The default is float32; for accelerator, all.", choices=DTYPES)
    add_repeated("--only", "Run this attention alone.", choices=attention.CASES)
    add_repeated("--size", "For the attentions.", type=_size, metavar="BATCH,LENGTH,WIDTH")
    add_repeated(
        "--kernel",
        "Add your form of an attention.",
        type=_own_kernel,
        metavar="NAME=MODULE:FUNCTION",
    )
    add("--minutes", type=float, default=10, help="For accelerator: begin no row after this.")
    add("--against", type=Path, metavar="CHECKOUT", help="For commands: another commit's code.")
    add_repeated("--video", "For predict, in place of the synthetic ones.", type=Path)
    arguments = parser.parse_args()
    if len(arguments.names) > 1 and (alone := set(arguments.names).intersection(_ALONE)):
        parser.error(f"run {alone.pop()} alone")
    if arguments.plot and arguments.names == ["compile"]:
        parser.error("compile gives counts, not times, so it has no --plot")
    if arguments.against and not (arguments.against / "affectjax").is_dir():
        parser.error(f"{arguments.against} is not a checkout of affectjax")
    return arguments


def _rows(arguments: argparse.Namespace) -> Iterator[running.Row]:
    options = {
        "quick": arguments.quick,
        "attentions": arguments.only or list(dict(arguments.kernel)),
        "sizes": arguments.size,
        "kernels": dict(arguments.kernel),
        "against": arguments.against,
        "videos": arguments.video,
    }
    if arguments.names == ["compile"]:
        yield from compiling.compile_steps()
    elif arguments.names == ["accelerator"]:
        dtypes = arguments.dtype or ["tf32", "bfloat16", "float32"]
        yield from accelerator.rows(Settings(**options), dtypes, arguments.minutes, arguments.trace)
    else:
        for dtype in arguments.dtype or ["float32"]:
            for name in arguments.names:
                yield from running.rows(name, Settings(dtype, **options), arguments.trace)


def main() -> None:
    arguments, results = _arguments(), []
    devices.share_gpu_memory()  # With PyTorch.
    allocator.keep_freed_memory()  # As `affectjax train` does. It serves both sides.
    file = arguments.json or (
        Path("accelerator.json") if "accelerator" in arguments.names else None
    )
    for result in _rows(arguments):
        print(presenting.label(result), file=sys.stderr)
        results.append(result)
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(results, indent=2))
    print((presenting.table if "compile" in arguments.names else presenting.timings)(results))
    if arguments.plot:
        arguments.plot.parent.mkdir(parents=True, exist_ok=True)
        presenting.plot(results).savefig(arguments.plot, dpi=110)
    sys.exit(any("error" in result for result in results))


main()
