"""Divide people, never frames. No division depends on the seed, so runs with two seeds pair up."""

from collections.abc import Sequence

from affectjax import storage
from affectjax.errors import InputError
from affectjax.labels.table import person_key
from affectjax.records import Dataset


def _shuffled(subjects: Sequence[str], purpose: str) -> list[str]:
    return sorted(subjects, key=lambda subject: storage.fingerprint([purpose, subject]))


def set_aside(subjects: Sequence[str], share: float) -> tuple[list[str], list[str]]:
    """Training and validation subjects. Of fewer than three people, none can be spared."""
    count = max(round(share * len(subjects)), 1) if share and len(subjects) > 2 else 0
    order = _shuffled(subjects, "validation")
    count = min(count, len(order) - 1)
    return sorted(order[count:]), sorted(order[:count])


def for_training(data: Dataset, validation_share: float) -> tuple[list[str], list[str]]:
    """The data's own training and validation subjects, where it names them."""
    training = data.subjects("train") + data.subjects("")
    if not training:
        raise InputError(f"{data.folder} has no training subject with a usable label")
    if validation := data.subjects("val"):
        return training, validation
    return set_aside(training, validation_share)


def folds(subjects: Sequence[str], count: int | str) -> list[list[str]]:
    """The held-out subjects of each fold. ``"loso"`` leaves one subject out at a time."""
    if count == "loso" and len(subjects) > 1:
        return [[subject] for subject in sorted(subjects)]
    if not str(count).isdecimal() or not 2 <= int(count) <= len(subjects):
        raise InputError(
            f"cannot make {count} folds of {len(subjects)} subjects: "
            "--folds takes 'loso', or a number from 2 to the number of subjects"
        )
    order = _shuffled(subjects, "folds")
    return [sorted(order[fold :: int(count)]) for fold in range(int(count))]


def plan(data: Dataset, count: int | str | None, default: int | str) -> list[list[str]]:
    """The :func:`folds` of all but the test people. With no ``count``, the data's standard ones."""
    everyone = all_but(data, [])
    standard = [kept for fold in data.folds if (kept := sorted(set(fold).intersection(everyone)))]
    if count is None and len(standard) > 1:
        return standard
    return folds(everyone, default if count is None else count)


def all_but(data: Dataset, held_out: Sequence[str]) -> list[str]:
    """Who may train in the fold that holds these people out."""
    return sorted(set(data.subjects()) - {*data.subjects("test"), *held_out})


def may_lend(lender: Dataset, data: Dataset, training: Sequence[str]) -> list[str]:
    """The lender's training subjects, less anyone who could be held out in ``data``.

    That is anyone with such a subject's name, or with any of ``data``'s footage.
    """
    held_out = {person_key(name) for name in set(data.labels["subject"]).difference(training)}
    shared = set(lender.labels["subject"][lender.labels["video"].isin(data.labels["video"])])
    offered = lender.subjects("train") + lender.subjects("")
    return [name for name in offered if name not in shared and person_key(name) not in held_out]
