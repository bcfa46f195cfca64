"""A self-contained HTML page: it loads nothing, and all text on it is escaped."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from affectjax.report import figures


class Section(NamedTuple):
    heading: str
    text: str
    figure: Figure | None = None
    table: pd.DataFrame | None = None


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


def render(title: str, notice: str, sections: Sequence[Section]) -> bytes:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"data_url": _data_url, "cell": _cell}
    template = resources.files("affectjax.report").joinpath("page.html").read_text("utf-8")
    page = environment.from_string(template).render(title=title, notice=notice, sections=sections)
    return page.encode(errors="replace")
