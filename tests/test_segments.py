import numpy as np
import pandas as pd
import pytest

from affectjax.labels import segments
from affectjax.tasks.au.sampling import draw_frames
from affectjax.tasks.batching import examples_at
from affectjax.tasks.face_crops import FaceReader, face_arrays

X = np.nan


def cut(labels, lost=(), fully_coded=False):
    """Segments as (valley frame, peak frame), for {frame: value} at 10 frames a second."""
    frames = np.setdiff1d(np.arange(1, 501), lost)
    records = pd.DataFrame({"video": "v", "face_id": 0, "frame": frames, "timestamp": frames / 10})
    table = pd.DataFrame({"frame": list(labels), "value": np.array(list(labels.values()), float)})
    table = table.assign(video="v", face_id=0, subject="s", output="AU12", time=table["frame"] / 10)
    table["record"] = pd.Index(frames).get_indexer(table["frame"])
    found = segments.cut_segments(table.sample(frac=1, random_state=0), records, fully_coded)
    return sorted(map(tuple, frames[found[["valley", "peak"]].to_numpy()].tolist()))


def test_falling_segments_are_reversed_and_level_ones_stay():
    assert cut({1: 0, 10: 4, 20: 1, 30: 1}) == [(1, 10), (20, 10), (20, 30)]


def test_distant_keyframes_are_joined_only_if_fully_coded():
    assert cut({1: 0, 101: 4, 202: 0}) == [(1, 101), (202, 202)]
    assert cut({1: 0, 101: 4, 202: 0}, fully_coded=True) == [(1, 101), (202, 101)]


def test_an_x_breaks_a_segment():
    assert cut({1: 0, 5: X, 10: 4, 20: 0}, fully_coded=True) == [(1, 1), (20, 10)]


def test_a_keyframe_with_no_face_is_not_bridged():
    assert cut({1: 0, 10: 4, 20: 0}, lost=[10]) == [(1, 1), (20, 20)]


def test_only_a_long_loss_of_the_face_breaks_a_segment():
    assert cut({1: 0, 40: 4}, lost=range(10, 15)) == [(1, 40)]
    assert cut({1: 0, 40: 4}, lost=range(10, 30)) == [(1, 1), (40, 40)]


def test_dense_labels_give_both_ends_of_each_peak_and_valley():
    dense = dict(enumerate([0, 0, 1, 1, 2, 3, 3, 3, 1, 2], start=1))
    assert cut(dense) == [(1, 2), (2, 6), (6, 8), (9, 8), (9, 10)]


def test_a_long_dense_plateau_is_one_segment():
    assert cut(dict.fromkeys(range(1, 301), 0)) == [(1, 300)]


@pytest.mark.parametrize("seed", range(10))
def test_segments_of_dense_labels_are_monotone_and_cover_every_frame(seed):
    values = np.clip(np.random.default_rng(seed).choice([-1, 0, 0, 1], 120).cumsum() + 2, 0, 5)
    found = cut(dict(enumerate(values, start=1)))
    for valley, peak in found:
        step = 1 if peak > valley else -1
        assert (np.diff(values[np.arange(valley, peak + step, step) - 1]) >= 0).all()
    assert sum(abs(peak - valley) for valley, peak in found) == len(values) - 1


@pytest.mark.parametrize(("valley", "peak"), [(5, 5), (5, 6), (5, 14), (5, 15), (5, 90), (90, 5)])
def test_drawn_frames_run_in_order_from_valley_to_peak(valley, peak):
    frames = draw_frames(np.random.default_rng(0), valley, peak, 10)
    assert (len(frames), frames[0], frames[-1]) == (10, valley, peak)
    assert (np.diff(frames) * np.sign(peak - valley) >= 0).all()
    assert len(set(frames)) == min(abs(peak - valley) + 1, 10)


def test_every_epoch_has_each_example_once_in_a_fresh_order():
    first, second = np.concatenate([examples_at(step, 4, 10, 0) for step in range(5)]).reshape(
        2, 10
    )
    assert sorted(first) == sorted(second) == list(range(10))
    assert list(first) != list(second)


def test_faces_stay_decoded_up_to_a_limit_and_are_the_same_either_way(au_data, monkeypatch):
    numbers = np.array([[7, 3, 3], [9, 0, 7]])
    expected = [face_arrays(au_data[number]) for number in numbers.flat]
    read = FaceReader(au_data, kept_bytes=2 * sum(array.nbytes for array in expected[0]))
    asked, from_disk = [], au_data.read
    monkeypatch.setattr(au_data, "read", lambda new: asked.append(new.tolist()) or from_disk(new))
    for _ in range(3):
        crops, landmarks = read(numbers)
        np.testing.assert_equal([(crops[at], landmarks[at]) for at in np.ndindex(2, 3)], expected)
        crops[:] = 0
    assert asked == [[0, 3, 7, 9], [7, 9], [7, 9]]
    assert read(np.array([3]))[0].any()
