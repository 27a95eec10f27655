"""A `Page` as HTML. The template escapes every value, and the page's own policy forbids scripts and requests."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from dwh_checks.reports.page import wording
from dwh_checks.reports.page.model import Page, Point, State
from dwh_checks.reports.page.samples import blocks
from dwh_checks.reports.storage import local_path
from dwh_checks.reports.text import GROUPS_SHOWN, group_row
from dwh_checks.reports.values import printable
from dwh_checks.words import counted

CELLS = 40_000
"""The samples share this many cells, so that a night on which everything fails still fits in a mail."""
_BAR_HEIGHT, _LEAST_HEIGHT = 20, 4


def render(page: Page, history: str = "") -> bytes:
    """`history` is kept in the page, out of sight, for the next report."""
    width = sum(len(entry.result.sample[0]) for entry in page.entries if entry.result.sample)
    anchors = {entry: f"check-{number}" for number, entry in enumerate(page.entries, 1)}
    html = _template().render(page=page, anchors=anchors, most_rows=max(2, CELLS // max(width, 1)), history=history)
    return html.encode()


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_legible,
    )
    filters = (blocks, counted, group_row, _address, _bars, _shapes)
    environment.filters |= {each.__name__.lstrip("_"): each for each in filters} | {"number": "{:,}".format}
    style = Markup(files(__package__).joinpath("page.css").read_text("utf-8"))
    return environment.get_template("page.html", globals={"style": style, "wording": wording, "groups": GROUPS_SHOWN})


def _legible(value: object) -> object:
    """No invisible character may hide or reorder the text around it."""
    return printable(value, keep="\n\t") if type(value) is str else value


def _address(file: str) -> str | None:
    """Where a browser finds the file. It cannot open an object store's own URL.

    >>> _address("https://example.org/a b.parquet"), _address("s3://audit/a.parquet")
    ('https://example.org/a b.parquet', None)
    """
    if path := local_path(file):
        return path.as_uri()
    return file if file.startswith(("https://", "http://")) else None


def _bars(points: Sequence[Point]) -> list[tuple[Point, int]]:
    """Each point with a height that grows with its failing rows."""
    most = max(point.failing_rows for point in points) or 1
    return [(p, _LEAST_HEIGHT + (_BAR_HEIGHT - _LEAST_HEIGHT) * p.failing_rows // most) for p in points]


def _shapes(points: Sequence[Point], slots: int) -> dict[State, str]:
    """The bars, in the last slots, as one SVG path for each state. An element for each would slow a long page down."""
    paths: dict[State, str] = defaultdict(str)
    for place, (point, height) in enumerate(_bars(points), slots - len(points)):
        paths[point.state] += f"M{place} {_BAR_HEIGHT}v-{height}"
    return paths
