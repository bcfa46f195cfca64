"""Parsers for single cells. Each raises ``ValueError`` with the cause, and never guesses."""

import math
import re
import unicodedata
from collections.abc import Iterable

from affectjax.errors import InputError, unknown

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
# Groups of three digits, where the mark between them cannot be the decimal one.
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}(?P<mark>[ '’]|[.,](?=[0-9]{3}[.,]))[0-9]{3}"  # noqa: RUF001
    r"((?P=mark)[0-9]{3})*((?!(?P=mark))[.,][0-9]+)?"
)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def keyword(text: str) -> str:
    """Text whose case, width of characters and final full stop mean nothing."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def is_empty(text: str) -> bool:
    return keyword(text) in _EMPTY


def name(text: str) -> str:
    """Any text at all: ``007`` and ``NA`` are names."""
    if not text:
        raise ValueError("is empty")
    if text == "?":
        raise ValueError("is still to be filled in")
    return " ".join(text.split())


def class_name(text: str) -> str:
    if not text or keyword(text) in _EMPTY - {"none"}:
        raise ValueError("is empty")
    return name(keyword(text))


def split(text: str) -> str:
    if text and keyword(text) not in _SPLITS:
        raise ValueError(unknown("split", text, set(_SPLITS.values())))
    return _SPLITS.get(keyword(text), "")


def number(text: str, decimal_comma: bool = False) -> float:
    """
    >>> number("2,5"), number("1,250", decimal_comma=True), number("1.234,5"), number("1 234")
    (2.5, 1.25, 1234.5, 1234.0)
    """
    if _MAYBE_THOUSANDS.fullmatch(text) and ("," in text) != decimal_comma:
        readings = f"{re.sub('[.,]', '', text)} or {float(text.replace(',', '.')):g}"
        raise ValueError(f"{text!r} could be {readings}; write the one that you mean")
    plain = keyword(text).replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED.fullmatch(plain):
        plain = plain.replace(grouped["mark"], "")
    plain = plain.replace(",", ".")
    if not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
        raise ValueError(f"{text!r} is not a number" if text else "is empty")
    return float(plain)


def whole_number(text: str, lowest: int, decimal_comma: bool = False) -> int:
    """
    >>> whole_number("12.0", 1), whole_number("1,234", 1), whole_number("12 345", 1)
    (12, 1234, 12345)
    """
    if _MAYBE_THOUSANDS.fullmatch(text):
        digits = re.sub("[.,]", "", text)
        if ("." in text) != decimal_comma:
            raise ValueError(
                f"{text!r} could be {int(digits) / 1000:g} or {digits}; write only digits"
            )
        text = digits
    value = number(text)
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
        return 3600 * int(hours) + 60 * int(minutes) + float(rest.replace(",", "."))
    if (value := number(text.removesuffix("s").strip(), decimal_comma)) < 0:
        raise ValueError(f"{text!r} is before the start")
    return value


def label(text: str, decimal_comma: bool = False) -> float:
    """A number; NaN if not coded; :data:`UNOBSERVABLE` for ``x``."""
    if text == "?":
        raise ValueError("'?' is still to code; give a value, x if it cannot be seen, or nothing")
    if keyword(text) == "x":
        return UNOBSERVABLE
    return math.nan if is_empty(text) else number(text, decimal_comma)


def intensity(text: str) -> float:
    """A :func:`label` from 0 to 5, or a FACS letter."""
    value = _FACS_LETTERS.get(keyword(text)) or label(text.replace(",", "."))
    if math.isfinite(value) and not 0 <= value <= 5:
        raise ValueError(f"{text!r} is not an intensity: those run from 0 to 5, or A to E")
    return value


def action_unit(text: str) -> str | None:
    """The standard name of an AU's column, or None for any other column.

    >>> action_unit("au_6"), action_unit("AU12_r"), action_unit("audio")
    ('AU06', 'AU12', None)
    """
    match = re.fullmatch(r"au[\s_.]*([0-9]{1,2})(?:_r|_intensity)?", keyword(text))
    return f"AU{int(match[1]):02d}" if match else None


def action_units(names: Iterable[str]) -> list[str]:
    """Those of ``--au``, under their standard names.

    >>> action_units(["12", "au6", "AU12"])
    ['AU06', 'AU12']
    """
    found = set()
    for text in names:
        if not (au := action_unit(text) or action_unit(f"AU{text}")):
            raise InputError(f"name an action unit like AU12, not {text!r}")
        found.add(au)
    return sorted(found)
