"""Start the VGG from a safetensors file in timm's layout."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy

from affectjax import storage
from affectjax.errors import InputError
from affectjax.models.vgg import params_from_timm
from affectjax.vision import assets

IMAGENET = "timm/vgg16.tv_in1k"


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


def load_into(params: dict[str, Any], source: str, image_size: int) -> dict[str, Any]:
    """A VGG's ``params``, with all but the attention replaced."""
    try:
        loaded = params_from_timm(safetensors.numpy.load_file(weights_file(source)), image_size)
    except (ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{source} is not a VGG-16 in timm's layout: {error}") from error
    for layer, values in loaded.items():
        found, needed = (jax.tree.map(np.shape, tree) for tree in (values, params[layer]))
        if found != needed:
            raise InputError(
                f"{layer} is {found['kernel']} in {source}, but {needed['kernel']} in this model; "
                "model.width, model.fc_width and input.grey must match the file"
            )
    return params | loaded
