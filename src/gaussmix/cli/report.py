"""One self-contained HTML page."""

import base64
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jinja2

from .. import __version__
from ..display import Listing, printable
from .findings import Findings


class Picture(NamedTuple):
    caption: str
    png: bytes
    wide: bool

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


def render(title: str, found: Findings, pictures: Sequence[Picture], appendix: Mapping[str, Listing]) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    page = environment.get_template("report.html.jinja").render(
        title=title,
        sections=found.sections,
        notes=found.further_notes,
        pictures=pictures,
        appendix=appendix,
        version=__version__,
    )
    return page.encode()
