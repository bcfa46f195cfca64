"""``fetch``: the downloads, for a machine with no network."""

import shutil

from affectjax import pretrained, storage
from affectjax.arguments import checked
from affectjax.progress import log
from affectjax.vision import assets


@checked
def fetch(*, to: storage.Location, faces_only: bool = False) -> None:
    """Put everything that affectjax would download into the folder ``to``.

    ``faces_only`` leaves out the ImageNet weights, which only training at the papers' sizes uses.
    """
    folder = storage.local_path(to)
    assets.download_face_models(folder)
    for repository in () if faces_only else (pretrained.RESNET18, pretrained.VGG16):
        with storage.whole_file(folder / pretrained.offline_name(repository)) as partial:
            shutil.copyfile(pretrained.download(repository), partial)
    log.info(f"Copy {to} to the other machine, and set {assets.FOLDER_VARIABLE} to its path there")
