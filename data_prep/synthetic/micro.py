"""Brief, small movements of one part of the face."""

from pathlib import Path

import numpy as np

from affectjax.vision.encoding import write_video
from data_prep.synthetic.curves import rise_and_fall
from data_prep.synthetic.filming import film
from data_prep.synthetic.portrait import MOVEMENTS, Portrait

CLASSES = {"brow_raise": "AU02", "brow_lower": "AU04", "smile": "AU12"}


def write_micro_clip(
    path: Path, portrait: Portrait, label: str, pixels: float, fps: float, rng: np.random.Generator
) -> dict[str, object]:
    """Film a movement of ``pixels`` at its apex. Returns its row of the label table."""
    field = portrait.displacement(MOVEMENTS[CLASSES[label]])
    field *= pixels / np.linalg.norm(field, axis=-1).max()
    frames, apex = round(rng.uniform(0.25, 0.4) * fps), rng.uniform(0.35, 0.6)
    pictures = (portrait.moved(field * share) for share in rise_and_fall(frames, apex).tolist())
    write_video(path, film(pictures, rng, fps), fps)
    return {"video": path.name, "onset": 1, "offset": frames, "label": label}
