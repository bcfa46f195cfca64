"""A self-contained HTML page: it loads nothing, and all text on it is escaped."""

import base64
import hashlib
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from affectjax.report import figures


class Section(NamedTuple):
    heading: str
    text: str
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    folded: bool = False


def attention_sections(tables: Mapping[str, pd.DataFrame], text: str) -> list[Section]:
    return [Section(heading, text, figures.shares(table)) for heading, table in tables.items()]


def as_png(figure: Figure) -> bytes:
    figure.savefig(png := io.BytesIO(), format="png", dpi=110)
    return png.getvalue()


def _data_url(figure: Figure) -> str:
    return f"data:image/png;base64,{base64.b64encode(as_png(figure)).decode()}"


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "undefined" if math.isnan(value) else f"{value:.3f}"
    return value


def render(
    title: str, notice: str, sections: Sequence[Section], template: str = "page.html", **more: Any
) -> bytes:
    loader = jinja2.PackageLoader("affectjax.report")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )

    def script_hash(name: str) -> str:
        """So that this script may run, and no other."""
        digest = hashlib.sha256(environment.get_template(name).render().encode()).digest()
        return f"sha256-{base64.b64encode(digest).decode()}"

    environment.filters |= {"data_url": _data_url, "cell": _cell, "script_hash": script_hash}
    page = environment.get_template(template)
    return page.render(title=title, notice=notice, sections=sections, **more).encode(
        errors="replace"
    )
