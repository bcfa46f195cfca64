"""``python -m benchmarks.starter.picture``: the README's picture, taken from a real report."""

import base64
import re
import tempfile
from pathlib import Path

import numpy as np

import affectjax
from affectjax.vision.encoding import write_video
from benchmarks.starter.faces import perform
from data_prep.synthetic.filming import film
from data_prep.synthetic.portrait import MOVEMENTS, Portrait

seconds, rng, face = np.arange(150) / 25, np.random.default_rng(0), Portrait.sample(320)
bumps = {"mouth": (1.5, 1.1), "jaw": (3.6, 0.7), "lids": (5.0, 0.25)}
levels = {
    part: np.cos(np.pi / 2 * np.clip((seconds - peak) / reach, -1, 1)).round(3) ** 2
    for part, (peak, reach) in bumps.items()
}
frames = perform(face, face.pulled(MOVEMENTS["AU12"]), levels, False, rng)
with tempfile.TemporaryDirectory() as scratch:
    write_video(clip := Path(scratch, "a.mp4"), film((one.picture for one in frames), rng, 25), 25)
    affectjax.predict(clip, out=scratch, report=True)
    curves = re.findall('base64,([^"]+)', clip.with_suffix(".html").read_text())[0]
Path("docs/report.png").write_bytes(base64.b64decode(curves))
