"""The parts of the face that must be in sight to measure each action unit."""

from affectjax.vision.cover import PARTS

_SHOWS = {
    "brows": (1, 2, 3, 4),
    "eyes": (5, 6, 7, *range(41, 47), *range(61, 70)),
    "cheeks": (6, 11, 13, 33, 34, 35),
    "nose": (9, 11, 38, 39),
    "mouth": (8, *range(10, 38)),
    "lip corners": (12, 13, 14, 15, 18, 20),
    "lower lip": (16, 17, *range(22, 29)),
    "chin": (17, 21, 26, 27, 29, 30, 31),
}


def parts_that_show(au: str) -> frozenset[str]:
    """By FACS's numbers. Any other needs the whole face.

    >>> sorted(parts_that_show("AU06")), len(parts_that_show("AU99"))
    (['cheeks', 'eyes'], 8)
    """
    number = int(au.removeprefix("AU"))
    return frozenset([part for part, numbers in _SHOWS.items() if number in numbers] or PARTS)
