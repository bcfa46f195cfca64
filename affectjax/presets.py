"""The built-in presets as plain dictionaries, and how overrides are laid over them."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from affectjax.errors import InputError

# A wheel holds the presets inside the package; a checkout holds them beside it.
_PACKAGED = Path(__file__).parent / "configs"
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[1] / "configs"


def names() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.toml"))


def read(name: str, fine_tuning: bool = False) -> dict[str, Any]:
    values = tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    parent = values.pop("extends", None)
    return extend(read(parent, fine_tuning) if parent else {}, values, fine_tuning)


def extend(parent: Mapping[str, Any], file: Mapping[str, Any], fine_tuning: bool) -> dict[str, Any]:
    """Lay a file over its parent. Its section ``fine_tuning`` counts only if asked for."""
    values = dict(file)
    if not isinstance(changes := values.pop("fine_tuning", {}), Mapping):
        raise InputError("fine_tuning is a section, of the keys that change with --init")
    return override(override(parent, values), changes if fine_tuning else {})


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def override(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay ``changes`` over ``values``. Either may be nested, or have dotted keys."""
    base, changed = dict(flatten(values)), dict(flatten(changes))
    if "loss.name" in changed:
        # A loss that is named starts from its own defaults, whatever the preset gave its loss.
        base = {key: value for key, value in base.items() if not key.startswith("loss.")}
    tree: dict[str, Any] = {}
    for key, value in (base | changed).items():
        *sections, leaf = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
            if not isinstance(branch, dict):
                raise InputError(f"{key} is not a key: {section} is a value, not a section")
        if isinstance(branch.get(leaf), dict):
            raise InputError(f"{key} is a section; set one of its keys: {', '.join(branch[leaf])}")
        branch[leaf] = value
    return tree
