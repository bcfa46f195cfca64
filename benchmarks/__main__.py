"""``python -m benchmarks NAME...``"""

from pathlib import Path

import click
import pandas as pd

from affectjax import storage
from benchmarks import cflf, commands, gacnn, stan, timing

BENCHMARKS = {
    function.__name__: function
    for function in (cflf.cflf_step, stan.stan_step, gacnn.gat_step, commands.predict)
}


@click.command()
@click.argument("names", nargs=-1, required=True, type=click.Choice(list(BENCHMARKS)))
@click.option("--quick", is_flag=True, help="Small models and few rounds: only shows that it runs.")
@click.option("--json", type=click.Path(path_type=Path), help="Also write the results here.")
def main(names: tuple[str, ...], quick: bool, json: Path | None) -> None:
    """Time affectjax beside PyTorch, on the same device, with results checked to agree."""
    results = [
        timing.run(comparison, rounds=2 if quick else 7)
        for name in names
        for comparison in BENCHMARKS[name](quick)
    ]
    click.echo(pd.DataFrame(results).to_string(index=False, float_format="{:.4g}".format))
    if json:
        storage.write_json(json, results)


main()
