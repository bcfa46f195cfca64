"""Check the tests themselves: break one line in a copy of the code, and see a test fail."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# File, its right text, a wrong one, and the tests that should notice.
TERMS, METRICS, LOSSES = "losses/terms.py", "metrics.py", "tests/test_losses.py"
MUTATIONS = [
    (TERMS, "jnp.square(predictions - targets)", "jnp.square(predictions + targets)", LOSSES),
    (TERMS, "where=mask) - label)", "where=mask) + label)", LOSSES),
    (TERMS, "relu(-jnp.diff(rising))", "relu(jnp.diff(rising))", LOSSES),
    (TERMS, "clip(predictions, valley, peak)", "clip(predictions, valley, None)", LOSSES),
    (TERMS, "jnp.diff(values)), mask) / 2", "jnp.diff(values)), mask)", LOSSES),
    (TERMS, "features[..., :-1, :]), mask)", "features[..., :1, :]), mask)", LOSSES),
    (TERMS, "(features, features[..., :1, :])", "(features, features[..., -1:, :])", LOSSES),
    (TERMS, "_distance(features, mirrored)", "_distance(features, -mirrored)", LOSSES),
    (TERMS, "valley + times * (peak - valley)", "valley + times * peak", LOSSES),
    (TERMS, "(following - frames)", "(frames - following)", LOSSES),
    (TERMS, "where=mask[..., 1:]", "where=mask[..., :-1]", LOSSES),
    ("losses/segments.py", "ordering_penalty(-valley)", "ordering_penalty(valley)", LOSSES),
    ("losses/segments.py", "errors[:, 0] + errors[:, -1]", "errors[:, 1] + errors[:, -1]", LOSSES),
    (
        "kernels/context.py",
        "weights.patch + (",
        "weights.patch - (",
        "tests/test_cflf.py -k equation",
    ),
    (
        "kernels/label.py",
        "peak, valley = jax",
        "valley, peak = jax",
        "tests/test_cflf.py -k equation",
    ),
    ("kernels/spatial.py", "+ weights.hidden_bias", "- weights.hidden_bias", "tests/test_stan.py"),
    (
        "kernels/temporal.py",
        "softmax(log_scores, where=mask)",
        "softmax(log_scores)",
        "tests/test_stan.py",
    ),
    ("kernels/graph.py", "negative_slope=0.2", "negative_slope=0.1", "tests/test_gacnn.py"),
    (
        "labels/segments.py",
        "values[end] < values[start]",
        "values[end] < 0",
        "tests/test_segments.py",
    ),
    (
        "vision/footage.py",
        "self.fps), start=1",
        "self.fps), start=0",
        "tests/test_prepare.py -k lands",
    ),
    ("vision/footage.py", "n - first + 1:", "n - first:", "tests/test_images.py -k numbered"),
    (
        "vision/decoding.py",
        "_LAST_PACKETS = 2",
        "_LAST_PACKETS = 0",
        "tests/test_damage.py -k webm",
    ),
    ("labels/moments.py", "else timeline.start)", "else 0)", "tests/test_clocks.py"),
    (METRICS, "(len(ratings) - 1) * variance", "len(ratings) * variance", "tests/test_metrics.py"),
    (METRICS, "np.abs(labels - predictions)", "(labels - predictions)", "tests/test_metrics.py"),
    (METRICS, "np.sqrt(np.mean(np.square", "np.abs(np.mean(np.square", "tests/test_metrics.py"),
    (
        METRICS,
        "covariance[0, 0] * covariance[1, 1]",
        "covariance[0, 0] ** 2",
        "tests/test_metrics.py",
    ),
    (METRICS, " + bias**2", "", "tests/test_metrics.py"),
    (METRICS, "labels == predictions", "labels != predictions", "tests/test_metrics.py"),
    (
        METRICS,
        "(counts.sum(axis=0) + counts",
        "(counts.sum(axis=1) + counts",
        "tests/test_metrics.py",
    ),
    (METRICS, "true = counts.sum(axis=1)", "true = counts.sum(axis=0)", "tests/test_metrics.py"),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "right", "wrong", "tests"), MUTATIONS, ids=[m[1] for m in MUTATIONS]
)
def test_a_test_fails_when_the_code_is_broken(file, right, wrong, tests, tmp_path):
    for folder in ("affectjax", "benchmarks", "configs", "data_prep", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "pytest.ini").write_text("[pytest]\npythonpath = . tests\nmarkers = slow")
    source = (path := tmp_path / "affectjax" / file).read_text()
    assert source.count(right) == 1
    path.write_text(source.replace(right, wrong))
    line = [sys.executable, "-m", "pytest", "-x", "-q", "-m", "not slow", *tests.split()]
    said = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed" in said, said
