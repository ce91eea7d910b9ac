"""Draws comparisons as an SVG: a panel of bars for each, on its own linear scale."""

from collections.abc import Iterator, Sequence
from html import escape

from .contenders import title
from .model import OURS
from .results import Comparison

COLUMNS = 2
MARGIN = 20
HEADER_HEIGHT = 30
PANEL_WIDTH = 460
TITLE_HEIGHT = 44
NAME_WIDTH = 190
BAR_WIDTH = 190
BAR_HEIGHT = 12
LINE_HEIGHT = 18
# A bar is cut off at this multiple of the worse of horae and the best peer.
LONGEST_BAR = 8

INK = "#1f2328"
HORAE_COLOUR = "#0969da"
PEER_COLOUR = "#afb8c1"


def text(x: float, y: float, content: str, bold: bool = False, anchor: str = "start") -> str:
    weight = "bold" if bold else "normal"
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" font-weight="{weight}" text-anchor="{anchor}">'
        f"{escape(content)}</text>"
    )


def bar(x: float, y: float, share: float, colour: str) -> str:
    """Draws a bar that is `share` of the full width. A share above 1 is cut off with an
    arrowhead."""
    length = max(1.0, min(share, 1) * BAR_WIDTH)
    tip = BAR_HEIGHT / 2 if share > 1 else 0
    half = BAR_HEIGHT / 2
    outline = f"M{x} {y}h{length - tip:.1f}l{tip} {half}l{-tip} {half}H{x}z"
    return f'<path d="{outline}" fill="{colour}"/>'


def panel(comparison: Comparison, left: int, top: int) -> Iterator[str]:
    medians = {name: figure.median for name, figure in comparison.figures.items()}
    leaders = [value for name, value in medians.items() if name in (*OURS, comparison.rival)]
    full_scale = min(max(medians.values(), default=1), LONGEST_BAR * max(leaders, default=1)) or 1
    bars_left = left + NAME_WIDTH

    yield text(left, top + TITLE_HEIGHT - LINE_HEIGHT + 4, comparison.row.label, bold=True)
    for line, name in enumerate([*medians, *comparison.failures]):
        y = top + TITLE_HEIGHT + line * LINE_HEIGHT - 4
        baseline = y + BAR_HEIGHT - 2
        ours = name in OURS
        yield text(bars_left - 6, baseline, title(name), bold=ours, anchor="end")
        if name in medians:
            share = medians[name] / full_scale
            end = bars_left + min(share, 1) * BAR_WIDTH
            yield bar(bars_left, y, share, HORAE_COLOUR if ours else PEER_COLOUR)
            yield text(end + 6, baseline, comparison.median_text(name), bold=ours)
        else:
            yield text(bars_left, baseline, "failed")


def draw(comparisons: Sequence[Comparison]) -> str:
    caption = "Medians; shorter is better. Each panel has its own scale. An arrow is a bar cut off."
    shapes = [text(MARGIN, HEADER_HEIGHT - 4, caption)]
    top = HEADER_HEIGHT
    for start in range(0, len(comparisons), COLUMNS):
        row = comparisons[start : start + COLUMNS]
        for column, comparison in enumerate(row):
            shapes += panel(comparison, MARGIN + column * PANEL_WIDTH, top)
        top += TITLE_HEIGHT + LINE_HEIGHT * max(len(c.figures) + len(c.failures) for c in row)
    width, height = 2 * MARGIN + COLUMNS * PANEL_WIDTH, top + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12"'
            f' fill="{INK}" role="img">',
            "<title>horae and its peers in each headline workload</title>",
            f'<rect width="{width}" height="{height}" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
