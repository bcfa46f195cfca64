"""The one exception that means "the input is wrong", and the wording that goes with it."""

import difflib
from collections.abc import Iterable, Sequence

_PROBLEMS_SHOWN = 50


class InputError(Exception):
    """A mistake that the user can mend. The command line prints it without a traceback."""

    def about(self, file: object) -> str:
        """The message, made to name ``file`` if it does not."""
        return str(self) if str(file) in str(self) else f"{file}: {self}"


class WrongTypeError(InputError, TypeError):
    """An argument of the wrong type, from Python."""


class BusyError(InputError):
    """Another process is writing that folder."""


def list_problems(where: object, problems: Sequence[str]) -> str:
    """One message for everything that is wrong with one file."""
    if len(problems) == 1:
        return f"{where}: {problems[0]}"
    lines = [f"{where} has {len(problems)} problems:", *problems[:_PROBLEMS_SHOWN]]
    if len(problems) > _PROBLEMS_SHOWN:
        lines.append(f"and {len(problems) - _PROBLEMS_SHOWN} more")
    return "\n  ".join(lines)


def raise_problems(where: object, problems: Sequence[str]) -> None:
    """Report all problems at once, so that one round of edits mends them."""
    if problems:
        raise InputError(list_problems(where, problems))


class RowProblems:
    """The problems of one table, gathered by row. Rows of other sources have ``origins``."""

    def __init__(self, where: object, origins: Sequence[str] = ()) -> None:
        self.where, self._origins = where, origins
        self._found: dict[tuple[int, str], None] = {}

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, row: int, problem: str) -> None:
        self._found[int(row), problem] = None

    def lines(self) -> list[str]:
        return [f"{self._origin(row)}: {problem}" for row, problem in sorted(self._found)]

    def _origin(self, row: int) -> str:
        return self._origins[row] if self._origins else f"row {row}"

    def check(self, advice: str = "") -> None:
        if self._found:
            raise InputError(f"{list_problems(self.where, self.lines())}\n{advice}".strip())


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """Say that ``name`` is no known ``kind``, and what was probably meant.

    >>> unknown("key", "step", ["seed", "steps"])
    "unknown key 'step'; did you mean 'steps'?"
    """
    choices = sorted(choices)
    if nearest := difflib.get_close_matches(name, choices, n=1):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; the choices are: {', '.join(choices) or 'none'}"
