"""Find and open pretrained weights: a safetensors file, or a repository on huggingface.co."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from affectjax import storage
from affectjax.errors import InputError
from affectjax.models.timm import LayoutError, ShapeError
from affectjax.vision import assets

RESNET18, VGG16 = "timm/resnet18.a1_in1k", "timm/vgg16.tv_in1k"
_REVISIONS = {
    RESNET18: "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    VGG16: "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}
_FILE = "model.safetensors"


def offline_name(repository: str) -> str:
    return f"{repository.replace('/', '--')}.safetensors"


def download(repository: str) -> Path:
    """A file that is in the cache costs no request."""
    import huggingface_hub.constants  # Slow to import, and seldom needed.

    revision = _REVISIONS.get(repository)
    try:
        cached = huggingface_hub.try_to_load_from_cache(repository, _FILE, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        # Its environment variable is read on import, which the caller may have done already.
        huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
        return Path(huggingface_hub.hf_hub_download(repository, _FILE, revision=revision))
    except Exception as error:  # Its HTTP client's errors share no narrower base.
        raise InputError(
            f"{repository} is not a .safetensors file, and could not be downloaded from "
            f"huggingface.co ({str(error).splitlines()[0]}). With no network, see `affectjax fetch`"
        ) from error


def weights_file(source: str) -> Path:
    """``source`` is a .safetensors file, or else a repository on huggingface.co."""
    if not source.endswith(".safetensors") and not Path(source).is_file():
        return assets.offline_file(offline_name(source)) or download(source)
    if not (file := storage.local_path(source)).is_file():
        raise InputError(f"{file} does not exist")
    return file


def fingerprint(source: str) -> str:
    return storage.file_fingerprint(weights_file(source))


@contextlib.contextmanager
def opened(source: str, network: str, keys: str) -> Iterator[dict[str, np.ndarray]]:
    """The file's arrays, with a message for any that do not fit. ``keys`` set their sizes."""
    try:
        yield safetensors.numpy.load_file(weights_file(source))
    except (LayoutError, safetensors.SafetensorError) as error:
        raise InputError(f"{source} is not a {network} in timm's layout: {error}") from error
    except ShapeError as error:
        raise InputError(f"{source}: {error}; {keys} must match the file") from error
