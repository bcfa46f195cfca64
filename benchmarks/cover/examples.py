"""Faces with synthetic covers, and the points that those hide. All of it is model-labelled."""

import dataclasses
import functools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float

from affectjax import parallel
from affectjax.progress import progress_bar
from affectjax.vision import cover, mesh
from affectjax.vision.geometry import Square
from affectjax.vision.pictures import Picture
from benchmarks.cover import real_hands
from benchmarks.looking import look_twice
from benchmarks.starter import recipe, takes
from benchmarks.studies import london
from data_prep.rig import acting, fitting, props
from data_prep.rig.looks import Look
from data_prep.rig.rendering import Scene
from data_prep.synthetic import covers, filming, hands
from data_prep.synthetic.portrait import Portrait, resample

KINDS = {
    "nothing": 0.24,
    "clear glasses": 0.09,
    "drawn hand": 0.24,
    "real hand": 0.08,
    "mask": 0.08,
    "dark glasses": 0.08,
    "thing": 0.13,
    "edge": 0.06,
}
"""With the share of the examples that has each."""

_HARMLESS = {
    covers.surroundings: 0.35,
    covers.beard: 0.2,
    covers.lipstick: 0.08,
    covers.shadow: 0.25,
}
_WIDE_OPEN = {"AU26": 2.2, "AU16": 1.0, "AU10": 0.8, "AU12": 1.0}
_SIZE = 256
_EXPRESSIONS = 6


class Example(NamedTuple):
    kind: str
    picture: Picture
    features: Float[np.ndarray, "points channels"]
    covered: Bool[np.ndarray, " points"]


class _Face(NamedTuple):
    portrait: Portrait
    mesh: mesh.Mesh


def _meshed(portrait: Portrait) -> _Face:
    points = look_twice(
        portrait.picture, Square.around(portrait.landmarks, 36, 45, mesh.MARGIN)
    ).mesh
    return _Face(Portrait(portrait.picture, points[mesh.DLIB_68]), points)


def _acted(data: Path, face: Portrait, rng: np.random.Generator) -> list[_Face]:
    rig = london.rig(data)
    head = fitting.fit(rig, face)
    look = Look.draw(rng, rig, head, own_eyes=rng.random() < 0.5)
    worn = props.fringe(rng, head.vertices[rig.landmarks]) if rng.random() < 0.15 else []
    scene = Scene(rig, head, dataclasses.replace(look, props=worn))
    moments = acting.perform(rng, _EXPRESSIONS, head.angles, pace=1, turning=(25, 18, 10))
    # A laugh or a yawn, which goes further than the rig's own acting, hides nothing either.
    wide = {au: np.full(2, rng.uniform(0, most)) for au, most in _WIDE_OPEN.items()}
    moments[0] = moments[0]._replace(levels={**moments[0].levels, **wide})
    return [_meshed(Portrait(scene(moment), face.landmarks)) for moment in moments]


@functools.cache
def _faces(data: Path, split: str) -> tuple[list[_Face], ...]:
    """Photographs, the rig's expressions on them and, to train, speech."""
    people = london.splits(data)

    def of(person: str) -> tuple[list[_Face], list[_Face]]:
        rng = london.random_for("cover", person)
        resting, smiling = (
            [london.portrait(data, person, look + view, _SIZE) for view in takes.VIEWS]
            for look in ("neutral", "smiling")
        )
        acted = [one for face in resting[:1] * 3 + resting for one in _acted(data, face, rng)]
        return [_meshed(face) for face in resting + smiling], acted

    each = list(parallel.map_ahead(of, people.index[people == split], parallel.cores(), 4))
    photographs, acted = ([face for one in each for face in one[kind]] for kind in (0, 1))
    videos = [data / "video/grid" / f"{name}.mpg" for name in recipe.SPEAKERS if split == "train"]
    speech = [_meshed(face) for video in videos for face in takes.speaking(video)[::5]]
    return photographs + speech, acted


@functools.cache
def _drawn_hands(split: str) -> list[hands.Sprite]:
    rng = london.random_for("hands", split)
    return [hands.draw(rng) for _ in range(800 if split == "train" else 100)]


def _pick[T](rng: np.random.Generator, items: list[T] | tuple[T, ...]) -> T:
    return items[rng.integers(len(items))]


def _texture(rng: np.random.Generator, face: Portrait) -> Picture:
    """Real hair, skin and clothes: a part of the portrait that is away from the eyes and mouth."""
    centre = _pick(rng, (0.5 + 0.15j, 0.5 + 0.95j, 0.2 + 0.3j, 0.8 + 0.9j, 0.36 + 0.55j))
    side = 0.1 if centre.imag == 0.55 else 0.25
    square = Square(_SIZE * centre, _SIZE * side * np.exp(2j * np.pi * rng.random()))
    half = square.sample(face.picture, _SIZE // 2, cv2.BORDER_REFLECT)
    return np.pad(half, ((_SIZE // 4,) * 2, (_SIZE // 4,) * 2, (0, 0)), "reflect")


def _groomed(rng: np.random.Generator, face: Portrait) -> Portrait:
    """With some of the things that hide nothing."""
    for draw, share in _HARMLESS.items():
        if rng.random() < share:
            face = Portrait(draw(rng, face).over(face.picture), face.landmarks)
    return face


def _camera(rng: np.random.Generator, picture: Picture) -> Picture:
    """Darker or lighter, with a cast or no colour, smeared and noisy."""
    levels = (np.arange(256)[:, None, None] / 255) ** np.exp(rng.normal(0.05, 0.3))
    gain = np.exp(rng.normal(-0.1, 0.3) + rng.normal(0, 0.07, 3))
    table = np.clip(255 * gain * levels + max(rng.normal(0, 15), 0), 0, 255).astype(np.uint8)
    picture = cv2.LUT(picture, table)
    if rng.random() < 0.1:
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.25:
        picture = cv2.blur(picture, rng.integers(1, 9, 2).tolist())
    scale = rng.choice([0.35, 0.6, 1, 1])
    picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    noise = abs(rng.normal(0, 4)) * rng.standard_normal((*picture.shape[:2], 1), np.float32)
    (picture,) = filming.cheapen([(picture + noise).clip(0, 255).astype(np.uint8)], rng)
    return picture


def _cover(
    data: Path, split: str, kind: str, rng: np.random.Generator, face: Portrait
) -> covers.Layer | None:
    match kind:
        case "drawn hand":
            return covers.hand(rng, face, _pick(rng, _drawn_hands(split)))
        case "real hand":
            return covers.hand(rng, face, _pick(rng, real_hands.sprites(data, split)))
        case "mask":
            return covers.mask(rng, face)
        case "thing":
            other = _pick(rng, [face, _pick(rng, _faces(data, split)[0]).portrait])
            return covers.thing(rng, face, _pick(rng, [None, _texture(rng, other)]))
    return None


def _cut_off(rng: np.random.Generator, picture: Picture) -> tuple[Picture, np.ndarray]:
    """What is left when one side is cut away, and where its top left corner was."""
    box = np.array([0, 0, len(picture), len(picture)])
    side, depth = rng.integers(4), int(rng.uniform(0.2, 0.48) * len(picture))
    box[side] += depth if side < 2 else -depth
    return np.ascontiguousarray(picture[box[1] : box[3], box[0] : box[2]]), box[:2]


def example(data: Path, split: str, number: int) -> Example:
    rng = london.random_for("cover", split, number)
    kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
    clear, points = _pick(rng, _pick(rng, _faces(data, split)))
    face, covered = _groomed(rng, clear), np.zeros(len(cover.POINTS), bool)
    picture, layers = face.picture, []
    if kind.endswith("glasses") or rng.random() < 0.1:
        lenses, frame = covers.glasses(rng, face, dark=kind == "dark glasses")
        picture = frame.over(lenses.over(picture), shadow=rng.uniform(0, 0.5))
        layers += [lenses] * (kind == "dark glasses")
    if layer := _cover(data, split, kind, rng, clear):
        picture = layer.over(picture, shadow=max(rng.uniform(-0.2, 0.7), 0))
        layers.append(layer)
    for layer in layers:
        covered |= resample(layer.opacity, points[None, cover.POINTS])[0] > 0.5
    picture = _camera(rng, picture)
    points = points * len(picture) / _SIZE
    if kind == "edge":
        picture, corner = _cut_off(rng, picture)
        points = points - corner
        covered |= cover.outside(picture, points[cover.POINTS])
    reading = look_twice(picture, mesh.square_for(points))
    return Example(kind, picture, cover.features(reading), covered)


def many(data: Path, split: str, count: int, file: Path) -> dict[str, np.ndarray]:
    """Their ``kind``, ``features`` and ``covered``, which are made once and kept in ``file``."""

    def arrays(number: int) -> tuple[str, np.ndarray, np.ndarray]:
        kind, _, features, covered = example(data, split, number)
        return kind, features.astype(np.float16), covered

    if not file.exists():
        # Before the threads start, or each would make its own.
        _faces(data, split)
        _drawn_hands(split)
        real_hands.sprites(data, split)
        made = parallel.map_ahead(arrays, range(count), parallel.cores(), 16)
        bar = progress_bar("Covering", "face", iterable=made, total=count)
        kind, features, covered = zip(*bar, strict=True)
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, kind=kind, features=features, covered=covered)
    return dict(np.load(file))
