"""``python -m benchmarks.studies NAME``. A study resumes where it stopped."""

import importlib
import logging
from pathlib import Path

import click

from affectjax import allocator, storage
from affectjax.config import parse_override

STUDIES = [
    "au_morphs",
    "losses",
    "loss_stress",
    "loss_tuning",
    "starter",
    "pose",
    "cover",
    "episodes",
    "coding",
    "valence",
    "micro",
    "spotting",
]


@click.command()
@click.argument("name", type=click.Choice(STUDIES))
@click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    default="../shared/data",
    show_default=True,
    help="The folder with london/ and video/.",
)
@click.option("--out", type=click.Path(path_type=Path), default="studies", show_default=True)
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE")
def main(name: str, data: Path, out: Path, overrides: tuple[str, ...]) -> None:
    """Run a study on real faces, and print its figures as JSON."""
    allocator.keep_freed_memory()  # As `affectjax train` does.
    logging.basicConfig(format="%(message)s")
    logging.getLogger("affectjax").setLevel(logging.INFO)
    study = importlib.import_module(f"benchmarks.studies.{name}")
    click.echo(
        storage.to_json(study.run(data, out, dict(map(parse_override, overrides))), indent=2)
    )


main()
