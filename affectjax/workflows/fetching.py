"""``fetch``: the downloads, for a machine with no network."""

from affectjax import storage
from affectjax.progress import log
from affectjax.vision import assets


def fetch(*, to: storage.Location) -> None:
    """Put everything that affectjax would download into the folder ``to``."""
    assets.download_face_models(storage.local_path(to))
    log.info(f"Copy {to} to the other machine, and set {assets.FOLDER_VARIABLE} to its path there")
