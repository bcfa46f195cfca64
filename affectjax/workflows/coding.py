"""``code``: a page on which to code keyframes, straight into a label table."""

import contextlib
import os
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path

from affectjax import storage
from affectjax.arguments import checked
from affectjax.coding.codebook import Codebook, read_keyframe_sheet
from affectjax.coding.desk import Desk
from affectjax.coding.server import Server
from affectjax.errors import InputError
from affectjax.inference.inputs import find_inputs, only_readable, require_rates
from affectjax.inference.model import Model, load
from affectjax.labels import cells, table
from affectjax.labels.paths import path_from
from affectjax.labels.sheet import TABLE_SUFFIXES
from affectjax.progress import log
from affectjax.vision.footage import Footage
from affectjax.vision.networks import load_networks


def _footage(videos: list[Path], tables: list[Path], fps: float | None) -> list[Footage]:
    found = list(only_readable(find_inputs(videos, fps)).values()) if videos else []
    for sheet in map(read_keyframe_sheet, tables):
        found += table.read_footage(sheet, fps)[1].values()
        sheet.check()
    if not found:
        raise InputError("no video was given, or named in a table")
    require_rates(found)
    return list({one.path.resolve(): one for one in found}.values())


def open_desk(
    inputs: Sequence[storage.Location],
    out: storage.Location,
    aus: Sequence[str] = (),
    model: storage.Location | Model | None = None,
    fps: float | None = None,
) -> Desk:
    paths, file = [storage.local_path(one) for one in inputs], storage.local_path(out)
    tables = [path for path in paths if path.suffix.lower() in TABLE_SUFFIXES]
    footage = _footage([path for path in paths if path not in tables], tables, fps)
    aus, model = cells.action_units(aus), load(model)
    if not model.inference.action_units:
        raise InputError(f"{model.name} has no action units")
    book = Codebook(file, {one.path.resolve(): one.fps for one in footage if one.fps})
    for other in (one for one in tables if one.resolve() != file.resolve()):
        book.take_rows(read_keyframe_sheet(other))
    book.new_columns = aus or book.aus() or model.inference.action_units
    load_networks()
    videos = {path_from(file.parent, one.path).removeprefix("./"): one for one in footage}
    return Desk(videos, book, book.new_columns, model)


@checked
def code(
    inputs: storage.Location | Sequence[storage.Location],
    *,
    out: storage.Location,
    aus: Sequence[str] = (),
    model: storage.Location | Model | None = None,
    fps: float | None = None,
    browser: bool = True,
) -> None:
    """Print the page's address, and serve it until Ctrl-C. Each code is saved as it is given.

    Args:
        inputs: Videos, folders, or label tables such as that of ``suggest``.
        out: The CSV file of codes. If it exists, coding goes on in it.
        aus: Which of them to code; by default the table's, or else the model's.
        model: It finds the resting face, and gives guesses if you ask for them.
        fps: The frame rate of folders of images.
        browser: Open the page.
    """
    several = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    with contextlib.closing(open_desk(several, out, aus, model, fps)) as desk:
        server = Server(desk)
        print(server.address, flush=True)
        log.info(f"Each code is saved to {out} as you give it. Ctrl-C stops the page.")
        if browser:  # Some browsers do not return until they are closed.
            address = server.single_use_address
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run()
