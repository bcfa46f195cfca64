"""The keys that all presets share, and how a preset and its overrides become a checked config."""

import dataclasses
import tomllib
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic
from pydantic import Field, PositiveInt

from affectjax import presets, storage
from affectjax.errors import InputError, list_problems, unknown
from affectjax.optimizers import OptimizerConfig

Share = Annotated[float, Field(ge=0, lt=1)]


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class LossConfig(Section):
    """Keys other than ``name`` are the loss function's keyword-only arguments."""

    model_config = pydantic.ConfigDict(extra="allow")
    name: str


class Config(Section):
    task: str
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    steps: PositiveInt
    batch: PositiveInt
    checkpoint_every: PositiveInt
    validation_share: Share
    optimizer: OptimizerConfig
    loss: LossConfig


def parse_override(text: str) -> tuple[str, Any]:
    """Split ``key=value``. The value is TOML, or else plain text.

    >>> parse_override("steps=20"), parse_override("loss.name=keyframes")
    (('steps', 20), ('loss.name', 'keyframes'))
    """
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"--set takes key=value, not {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def read_preset(
    preset: storage.Location, fine_tuning: bool = False, _within: tuple[Path, ...] = ()
) -> dict[str, Any]:
    """The values of a named preset or a TOML file, laid over those of the one it ``extends``."""
    if str(preset) in presets.names():
        return presets.read(str(preset), fine_tuning)
    beside = _within[-1].parent if _within else Path()
    path = beside / storage.local_path(preset)
    if not path.is_file():
        if path.suffix:
            raise InputError(f"{path} does not exist")
        raise InputError(unknown("preset", str(preset), presets.names()))
    if path.resolve() in _within:
        raise InputError(f"{path} extends itself")
    try:
        values = tomllib.loads("\n".join(storage.read_text(path).replace("\xa0", " ").splitlines()))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    parent = values.pop("extends", None)
    inherited = read_preset(str(parent), fine_tuning, (*_within, path.resolve())) if parent else {}
    return presets.extend(inherited, values, fine_tuning)


def keys(section: type, prefix: str = "") -> Iterator[str]:
    """Every dotted key that a config class has."""
    names = getattr(section, "model_fields", None) or [f.name for f in dataclasses.fields(section)]
    hints = typing.get_type_hints(section)
    for name in names:
        if hasattr(hints[name], "model_fields") or dataclasses.is_dataclass(hints[name]):
            yield from keys(hints[name], f"{prefix}{name}.")  # pyright: ignore[reportArgumentType]
        else:
            yield f"{prefix}{name}"


def validate[SectionT: Section](
    section: type[SectionT], values: Mapping[str, Any], where: object
) -> SectionT:
    try:
        return section.model_validate(values)
    except pydantic.ValidationError as error:
        problems = []
        for detail in error.errors():
            key = ".".join(map(str, detail["loc"]))
            if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                stray = dict(presets.flatten({key: detail["input"]})) or [key]
                problems += [unknown("key", name, keys(section)) for name in stray]
            elif detail["type"] == "missing":
                problems.append(f"{key} is not set; set it, or start the file with extends = NAME")
            else:
                given = f"{key}={detail['input']!r}: " if key else ""
                problems.append(given + detail["msg"].removeprefix("Value error, "))
        raise InputError(list_problems(where, problems)) from None
