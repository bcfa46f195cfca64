"""The command line. Each command is one call to the public function of its name."""

import logging
import os
import sys
import warnings
from typing import Any

import click
import platformdirs

import affectjax
from affectjax import allocator

_TRAINING_COMMANDS = "compare", "crossval", "demo", "train"


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["line"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (affectjax.InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


def _unless_loop_closed(unraisable: Any) -> None:
    """After a failed checkpoint, each of TensorStore's pending writes would print a traceback."""
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(affectjax.__version__)
@click.option("--as-job", is_flag=True, hidden=True, help="This is one of --jobs.")
def main(as_job: bool) -> None:
    """Measure faces in video. Start with predict; for your own model: code, prepare, train."""
    log = logging.getLogger("affectjax")
    log.handlers, log.propagate = [_AboveProgressBars()], False
    log.setLevel(logging.INFO)
    for noisy in ("absl", "asyncio"):  # Orbax logs a traceback from each thread, and then raises.
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    sys.unraisablehook = _unless_loop_closed
    warnings.filterwarnings("ignore", ".*decompression bomb")  # Pillow's limit is below our own.
    # Only as a program do we choose JAX's settings; as a library we leave them to the caller.
    compiled = platformdirs.user_cache_path("affectjax") / "compiled"
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(compiled))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
    context = click.get_current_context()
    context.meta["is a job"] = as_job
    if context.invoked_subcommand in _TRAINING_COMMANDS:
        allocator.keep_freed_memory()
    if context.invoked_subcommand in ("code", "predict"):
        # Its pictures are too small to share out, and OpenCV's idle threads spin on busy cores.
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")


def _parse_overrides(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict:
    from affectjax.config import parse_override

    return dict(map(parse_override, texts))


def _require_device(_: click.Context, __: click.Parameter, platform: str | None) -> None:
    if platform:
        from affectjax import devices

        devices.require(platform)


def _join_cluster(_: click.Context, __: click.Parameter, wanted: bool) -> None:
    if wanted:
        from affectjax import devices

        devices.join_cluster()


def _run_in_jobs(jobs: int, overwrite: bool) -> None:
    """Copies of this command share its runs. It then finds them finished, and gathers them."""
    from affectjax import side_by_side

    context = click.get_current_context()
    if jobs == 1 or context.meta["is a job"]:
        return
    if overwrite:
        raise affectjax.InputError("with --overwrite, the jobs would delete each other's runs")
    if status := side_by_side.run(["--as-job", *context.meta["line"]], jobs):
        context.exit(status)


def _show(scores: dict[str, Any] | None) -> None:
    from affectjax.report.text import format_scores

    if scores:
        click.echo(format_scores(scores))


def _out(metavar: str, what: str) -> Any:
    return click.option("--out", required=True, metavar=metavar, help=f"The folder for {what}.")


_overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace results that were made another way."
)
_one_face = click.option(
    "--one-face", is_flag=True, help="Each video shows one subject: take the largest face."
)
_fps = click.option("--fps", type=float, help="The frame rate of images, or a raw stream.")
_borrow = click.option("--borrow", metavar="DATA", help="Micro: lends clips of the rare classes.")
_init = click.option("--init", metavar="RUN", help="Fine-tune this run, or: starter.")
_device = click.option(
    "--device",
    type=click.Choice(["cpu", "gpu", "tpu"]),
    expose_value=False,
    callback=_require_device,
    help="Fail if there is none. [default: the best that JAX finds]",
)
_jobs = click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    default=1,
    metavar="N",
    help="Train N runs at once. On a CPU, one for each core is fastest.",
)
_set = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_overrides,
    help="Change one setting, such as steps=200 in a preset. May be repeated.",
)


@main.command()
@click.argument("task", default="au")
@click.option("--out", default="demo", metavar="DIR", show_default=True, help="The folder to fill.")
@_set
@_device
@_overwrite
def demo(**arguments: Any) -> None:
    """Make synthetic clips, run every step on them, and write a report.

    TASK is au (the default), valence or micro.
    """
    click.echo(affectjax.demo(**arguments))


@main.command()
@click.argument("task")
@click.argument("labels")
@_out("DATA", "the prepared data")
@_fps
@click.option("--fully-coded", is_flag=True, help="No peak or valley was skipped: join them all.")
@_one_face
@click.option("--unlabelled", metavar="TABLE", help="AU: more videos and their subjects, uncoded.")
@click.option("--dataset", metavar="NAME", help="disfa, bp4d, recola, casme2 or samm.")
@click.option("--classes", type=click.Choice([3, 5]), help="For casme2 and samm. [default: 5]")
@click.option("--frame-offset", type=int, metavar="N", help="For bp4d: label n is image n + N.")
@click.option("--delay", type=float, metavar="SECONDS", help="Valence: how far the raters lagged.")
@_set
@_overwrite
def prepare(**arguments: Any) -> None:
    """Turn LABELS, and their videos, into training data.

    TASK is au, valence or micro. LABELS is a table, an ELAN file or a folder of them; with
    --dataset, the data set's folder.
    """
    click.echo(affectjax.prepare(**arguments).summary)


@main.command()
@click.argument("preset")
@click.argument("data")
@_out("RUN", "the run")
@_set
@_init
@_borrow
@click.option(
    "--distributed",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_join_cluster,
    help="This is one of several processes, under SLURM, Open MPI or on a TPU pod.",
)
@_device
@_overwrite
def train(**arguments: Any) -> None:
    """Train a model, or resume. PRESET is a name, such as au, or a TOML file."""
    click.echo(affectjax.train(**arguments).folder)


@main.command()
@click.argument("run")
@click.argument("data")
@click.option("--split", metavar="NAME", help="train, val or test. [default: unseen subjects]")
@click.option("--json", metavar="FILE", help="Also write the scores to this file.")
@_device
@_overwrite
def evaluate(**arguments: Any) -> None:
    """Score a run on people whom it has not seen."""
    _show(affectjax.evaluate(**arguments))


@main.command()
@click.argument("preset")
@click.argument("data")
@_out("DIR", "the folds' runs, predictions and scores")
@click.option("--folds", metavar="K|loso", help="K folds of subjects, or leave one subject out.")
@click.option("--fold", type=int, metavar="N", help="Run only this fold, counted from 0.")
@_set
@_init
@_borrow
@_jobs
@_device
@_overwrite
def crossval(jobs: int, **arguments: Any) -> None:
    """Score every subject with a model trained on the others."""
    _run_in_jobs(jobs, arguments["overwrite"])
    _show(affectjax.crossval(**arguments))


@main.command()
@click.argument("preset")
@click.argument("data")
@_out("DIR", "the runs, the table and the plot")
@click.option(
    "--loss",
    "losses",
    multiple=True,
    required=True,
    metavar="NAME[,KEY=VALUE]...",
    help="Repeat it for each loss. The others are compared with the first.",
)
@click.option(
    "--dense",
    multiple=True,
    metavar="NAME[,KEY=VALUE]...",
    help="A loss that also sees the labels between keyframes, as supervised does.",
)
@click.option("--seeds", default=3, show_default=True, help="How many.")
@click.option(
    "--budget",
    "budgets",
    multiple=True,
    default=[1.0],
    metavar="SHARE",
    help="The share of the segments that are coded. May be repeated.",
)
@click.option(
    "--split", default="val", metavar="NAME", show_default=True, help="val, test or folds."
)
@click.option("--slip", default=0, metavar="FRAMES", help="Move keyframes by up to this much.")
@click.option("--off-by-one", default=0.0, metavar="CHANCE", help="Miscode intensities.")
@click.option("--missed-peaks", default=0.0, metavar="CHANCE", help="Overlook peaks.")
@_set
@_jobs
@_device
@_overwrite
def compare(jobs: int, **arguments: Any) -> None:
    """Compare losses over seeds and label budgets, with paired intervals."""
    _run_in_jobs(jobs, arguments["overwrite"])
    if (table := affectjax.compare(**arguments)) is not None:
        click.echo(table.to_string(index=False, float_format="{:.3f}".format, na_rep=""))


@main.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@_out("DIR", "the CSV files")
@click.option("--model", multiple=True, metavar="RUN", help="May be repeated. [default: starter]")
@click.option("--landmarks", is_flag=True, help="Add the 68 landmarks.")
@click.option("--report", is_flag=True, help="Also write a page for each input.")
@click.option("--overlay", is_flag=True, help="Also write a video with boxes, ids and bars.")
@_one_face
@click.option(
    "--neutral",
    metavar="IMAGE_OR_VIDEO_OR_TABLE",
    help="Subtract a resting face: one for all, or each video's own, from a table.",
)
@click.option("--events", metavar="TABLE", help="Micro: the onsets and offsets to classify.")
@click.option("--spot", is_flag=True, help="Micro: find the events, and classify each.")
@_fps
@_device
@_overwrite
def predict(model: tuple[str, ...], **arguments: Any) -> None:
    """Measure every face in videos, images or folders."""
    affectjax.predict(model=model or None, **arguments)


@main.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("--out", required=True, metavar="LABELS", help="The .csv file to fill in.")
@click.option("--model", metavar="RUN", help="[default: starter]")
@click.option(
    "--budget", default=200, metavar="FRAMES", show_default=True, help="The most to code."
)
@click.option("--au", "aus", multiple=True, metavar="AU12", help="[default: all of the model's]")
@click.option(
    "--random", is_flag=True, help="Random stretches to code in full: for any AU, or tests."
)
@click.option("--seed", type=click.IntRange(0), default=0, help="For --random.")
@_fps
@_device
def suggest(**arguments: Any) -> None:
    """Propose the frames worth coding, as a label table and a contact sheet."""
    affectjax.suggest(**arguments)


@main.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("--out", required=True, metavar="LABELS", help="The .csv file to begin, or go on in.")
@click.option("--au", "aus", multiple=True, metavar="AU12", help="[default: the table's, or 13]")
@click.option("--model", metavar="RUN", help="For guesses, if you ask. [default: starter]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@_fps
def code(no_browser: bool, **arguments: Any) -> None:
    """Code keyframes in a browser. INPUT is a video, a folder, or a table from suggest."""
    affectjax.code(browser=not no_browser, **arguments)


@main.command()
@click.argument("first", metavar="LABELS")
@click.argument("second", metavar="LABELS")
def agree(**arguments: Any) -> None:
    """Give two coders' agreement, and the frames on which they differ most."""
    from affectjax.report.text import format_agreement

    click.echo(format_agreement(*affectjax.agree(**arguments)))


@main.command()
@click.argument("run")
@click.option("--out", required=True, metavar="FILE", help="The file to write.")
@_overwrite
def export(**arguments: Any) -> None:
    """Save RUN, or the starter, as a jax.export file for a CPU, CUDA or a TPU."""
    affectjax.export(**arguments)


@main.command()
@click.option("--to", required=True, metavar="DIR", help="The folder to fill.")
@click.option("--faces-only", is_flag=True, help="Leave out the ImageNet weights (600 MB).")
def fetch(**arguments: Any) -> None:
    """Download the models, for a machine with no network."""
    affectjax.fetch(**arguments)
