"""Parsers for single cells. Each raises ``ValueError`` with the cause, and never guesses."""

import math
import re

from affectjax.errors import unknown

UNOBSERVABLE = math.inf
"""What :func:`label` gives for ``x``, to tell it from an empty cell's NaN."""

_EMPTY = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none"})
_FACS_LETTERS = {"a": 1.0, "b": 2.0, "c": 3.0, "d": 4.0, "e": 5.0}
_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def is_empty(text: str) -> bool:
    return text.casefold() in _EMPTY


def name(text: str) -> str:
    """Any text at all: ``007`` and ``NA`` are names."""
    if not text:
        raise ValueError("is empty")
    return " ".join(text.split())


def split(text: str) -> str:
    if text and text.casefold() not in _SPLITS:
        raise ValueError(unknown("split", text, set(_SPLITS.values())))
    return _SPLITS.get(text.casefold(), "")


def number(text: str, decimal_comma: bool = False) -> float:
    """
    >>> number("2,5"), number("1,250", decimal_comma=True)
    (2.5, 1.25)
    """
    if _MAYBE_THOUSANDS.fullmatch(text) and "," in text and not decimal_comma:
        readings = f"{text.replace(',', '')} or {text.replace(',', '.')}"
        raise ValueError(f"{text!r} could be {readings}; write the one that you mean")
    plain = text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
        raise ValueError(f"{text!r} is not a number" if text else "is empty")
    return float(plain)


def whole_number(text: str, lowest: int) -> int:
    """
    >>> whole_number("12.0", 1), whole_number("1,234", 1), whole_number("12 345", 1)
    (12, 1234, 12345)
    """
    if _MAYBE_THOUSANDS.fullmatch(text) and text.endswith("000"):
        raise ValueError(f"{text!r} could be {text[:-4]} or {text[:-4]}000; write only digits")
    grouped = re.fullmatch(r"[1-9][0-9]{0,2}([,'’\s][0-9]{3})+", text)  # noqa: RUF001
    value = number(re.sub(r"\D", "", text) if grouped else text)
    if not value.is_integer() or not lowest <= value < 2**31:
        raise ValueError(f"{text!r} is not a whole number counted from {lowest}")
    return int(value)


def seconds(text: str, decimal_comma: bool = False) -> float:
    """
    >>> seconds("62.5"), seconds("00:01:02.5"), seconds("1:02,5")
    (62.5, 62.5, 62.5)
    """
    if re.fullmatch(r"[0-9]+:[0-9]{2}", text):
        raise ValueError(f"{text!r} could be minutes or hours; write seconds, or 00:01:02.5")
    if clock := re.fullmatch(r"(?:([0-9]+):)?([0-9]+):([0-5]?[0-9](?:[.,][0-9]+)?)", text):
        hours, minutes, rest = clock.groups("0")
        return 3600 * int(hours) + 60 * int(minutes) + number(rest, decimal_comma=True)
    if (value := number(text.removesuffix("s").strip(), decimal_comma)) < 0:
        raise ValueError(f"{text!r} is before the start")
    return value


def label(text: str, decimal_comma: bool = False) -> float:
    """A number; NaN if not coded; :data:`UNOBSERVABLE` for ``x``."""
    if text == "?":
        raise ValueError("'?' is still to code; give a value, x if it cannot be seen, or nothing")
    if text.casefold() == "x":
        return UNOBSERVABLE
    return math.nan if is_empty(text) else number(text, decimal_comma)


def intensity(text: str) -> float:
    """A :func:`label` from 0 to 5, or a FACS letter."""
    value = _FACS_LETTERS.get(text.casefold()) or label(text, decimal_comma=True)
    if math.isfinite(value) and not 0 <= value <= 5:
        raise ValueError(f"{text!r} is not an intensity: those run from 0 to 5, or A to E")
    return value


def action_unit(text: str) -> str | None:
    """The standard name of an AU's column, or None for any other column.

    >>> action_unit("au_6"), action_unit("AU12_r"), action_unit("audio")
    ('AU06', 'AU12', None)
    """
    match = re.fullmatch(r"au[\s_.]*([0-9]{1,2})(?:_r|_intensity)?", text.casefold())
    return f"AU{int(match[1]):02d}" if match else None
