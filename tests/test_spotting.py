import itertools

import numpy as np
import pytest

from affectjax import metrics
from affectjax.vision import excursions, pose, watching
from affectjax.vision.align import aligned_square
from affectjax.vision.footage import Frame
from affectjax.vision.geometry import as_complex
from affectjax.vision.nodes import EYES, LANDMARK_OF_NODE, graph_nodes
from affectjax.vision.tracker import Face
from data_prep.synthetic.portrait import MOVEMENTS

BROWS = np.arange(51) < 10


@pytest.fixture(scope="module")
def nodes(portrait):
    aligned = 256 * aligned_square(portrait.landmarks).from_picture(portrait.landmarks)
    return as_complex(graph_nodes(aligned[None])[0])


def pulse(times, onset, seconds):
    return np.sin(np.pi * np.clip((times - onset) / seconds, 0, 1)) ** 2


def noisy_and_drifting(rng, times, nodes, noise=0.03):
    """A head that sways, rolls and turns."""
    shift, roll, turn = np.sin(np.outer(rng.uniform(0.5, 1.5, 3), times) + 1)[..., None]
    depths = pose.usual_depths()[LANDMARK_OF_NODE]
    head = (3 + 2j) * shift + 0.02j * roll * (nodes - nodes.mean()) + 0.05 * turn * depths
    return head + noise * as_complex(rng.standard_normal((len(times), 51, 2)))


@pytest.mark.parametrize("fps", [25, 60, 200])
@pytest.mark.parametrize("seed", range(3))
def test_a_brief_movement_is_found_on_a_moving_head(nodes, fps, seed):
    rng, times = np.random.default_rng(seed), np.arange(0, 2, 1 / fps)
    onset, seconds = rng.uniform(0.6, 1), rng.uniform(0.22, 0.5)
    paths = noisy_and_drifting(rng, times, nodes) - 1j * np.outer(
        pulse(times, onset, seconds), BROWS
    )
    (found,) = excursions.find(times, paths, nodes)
    np.testing.assert_allclose(times[list(found)], [onset, onset + seconds], atol=0.07)


@pytest.mark.parametrize("case", ["noise", "much noise", "step", "slow", "chatter", "eyes", "nod"])
def test_nothing_else_is(nodes, case):
    rng, times = np.random.default_rng(0), np.arange(0, 4, 0.04)
    brief = pulse(times, 1.8, 0.3)
    moves = {
        "step": np.outer(times > 2, BROWS),
        "slow": np.outer(pulse(times, 1, 2), BROWS),
        "chatter": np.outer(np.sin(25 * times), BROWS),
        "eyes": np.outer(brief, np.isin(np.arange(51), np.arange(51)[EYES])),
        "nod": np.outer(brief, 2 + 0.1 * pose.usual_depths()[LANDMARK_OF_NODE]),
    }
    paths = noisy_and_drifting(rng, times, nodes, 0.5 if case == "much noise" else 0.03)
    assert excursions.find(times, paths + 3j * moves.get(case, 0), nodes) == []


@pytest.mark.parametrize("frames", [1, 2, 6])
def test_a_face_that_is_seen_for_a_moment_gives_nothing(nodes, frames):
    assert excursions.find(np.arange(frames) / 25, np.zeros((frames, 51), complex), nodes) == []


def test_each_movement_comes_once_and_soon_wherever_the_reviews_fall(portrait):
    """Their spacing walks through every phase of the reviews."""
    onsets = 15 + 27 * np.arange(20)
    times = np.arange(onsets[-1] + 12)
    field = portrait.displacement(MOVEMENTS["AU02"]) / 4
    shares = sum(pulse(times, onset, 8) for onset in onsets)
    watch, found, kept = watching.Watch(), [], 0
    for number, share in enumerate(shares):
        frame = Frame(number, number / 25, portrait.moved(field * np.float32(share)))
        found += watch.push(frame, Face(0, 1.0, portrait.landmarks))
        kept = max(kept, len(watch._recent))
    found = [[one.during[end].frame.number for end in (0, -1)] for one in found + watch.close()]
    np.testing.assert_allclose(found, np.c_[onsets, onsets + 8], atol=1)
    assert kept <= 2.3 * 25


@pytest.mark.parametrize("seed", range(10))
def test_matching_finds_as_many_pairs_as_trying_every_order(seed):
    rng = np.random.default_rng(seed)
    true, found = (np.cumsum(rng.integers(1, 9, (count, 2)), axis=1) for count in (3, 4))

    def overlap(one, other):
        first, second = (set(range(start, end + 1)) for start, end in (one, other))
        return len(first & second) >= len(first | second) / 2

    most = max(
        sum(map(overlap, true, order, strict=True)) for order in itertools.permutations(found, 3)
    )
    match = metrics.spotted(true, found)
    assert np.count_nonzero(match >= 0) == most
    assert all(overlap(one, found[i]) for one, i in zip(true, match, strict=True) if i >= 0)
    assert metrics.spotted(true, found[:0]).tolist() == [-1] * 3
