"""``python -m benchmarks NAME...``"""

import importlib
import pkgutil
from pathlib import Path

import click

from affectjax import storage
from affectjax.errors import unknown
from benchmarks import presenting, timing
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


def _own_kernels(
    _: click.Context, __: click.Parameter, texts: tuple[str, ...]
) -> dict[str, Kernel]:
    named = {name: function for name, _, function in (text.partition("=") for text in texts)}
    for name in named.keys() - CASES.keys():
        raise click.BadParameter(unknown("attention", name, CASES))
    return {name: pkgutil.resolve_name(function) for name, function in named.items()}


@click.command()
@click.argument("names", nargs=-1, required=True, type=click.Choice(list(HOMES)))
@click.option("--quick", is_flag=True, help="Small models and few rounds: only shows that it runs.")
@click.option("--json", type=click.Path(path_type=Path), help="Also write the results here.")
@click.option("--plot", type=click.Path(path_type=Path), help="Also draw them, in this image file.")
@click.option(
    "--kernel",
    multiple=True,
    metavar="NAME=MODULE:FUNCTION",
    callback=_own_kernels,
    help=f"Add your own form of an attention: {', '.join(CASES)}.",
)
def main(
    names: tuple[str, ...],
    quick: bool,
    json: Path | None,
    plot: Path | None,
    kernel: dict[str, Kernel],
) -> None:
    """Time affectjax beside PyTorch, on the same device, with results checked to agree."""
    results = []
    for name in names:
        benchmark = getattr(importlib.import_module(f"benchmarks.{HOMES[name]}"), name)
        for comparison in benchmark(quick, kernel) if name == "attention" else benchmark(quick):
            click.echo(comparison.name, err=True)
            results.append(timing.run(comparison, 2 if quick else comparison.rounds))
            if json:
                storage.write_json(json, results)
    click.echo(presenting.table(results))
    if plot:
        presenting.plot(results).savefig(plot, dpi=110)


main()
