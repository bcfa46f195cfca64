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


def offline_name(repository: str) -> str:
    return f"{repository.replace('/', '--')}.safetensors"


def download(repository: str) -> Path:
    import huggingface_hub  # Slow to import, and seldom needed.

    try:
        return Path(huggingface_hub.hf_hub_download(repository, "model.safetensors"))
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
