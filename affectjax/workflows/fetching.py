"""``fetch``: the downloads, for a machine with no network."""

import shutil

from affectjax import storage
from affectjax.progress import log
from affectjax.tasks.valence import pretrained
from affectjax.vision import assets


def fetch(*, to: storage.Location, faces_only: bool = False) -> None:
    """Put everything that affectjax would download into the folder ``to``.

    ``faces_only`` leaves out the VGG weights, which only training ``valence-paper`` needs.
    """
    folder = storage.local_path(to)
    assets.download_face_models(folder)
    if not faces_only:
        with storage.whole_file(folder / pretrained.offline_name(pretrained.IMAGENET)) as partial:
            shutil.copyfile(pretrained.download(pretrained.IMAGENET), partial)
    log.info(f"Copy {to} to the other machine, and set {assets.FOLDER_VARIABLE} to its path there")
