"""Tables as LaTeX, and the layout of a line chart as plain SVG."""

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from foretest.report.display import Grid
from foretest.report.wording import Words

_LATEX = str.maketrans(
    {
        **{mark: rf"\{mark}" for mark in "&%$#_{}"},
        **{mark: f"{{{mark}}}" for mark in "[]*"},  # after a line's end, these would be read as its options
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "\n": " "},
    }
)
_DASHES = {"dot": "2 3", "dash": "6 4", "dashdot": "6 3 2 3", "longdash": "10 4"}
LEFT, TOP, WIDTH, HEIGHT = 70, 12, 520, 280


def latex(grid: Grid, _: Words) -> str:
    def line(cells: Iterable[str]) -> str:
        return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    start = rf"\begin{{tabular}}{{{'l' * grid.labels}{'r' * (len(grid.headers) - grid.labels)}}}"
    lines = [
        start,
        r"\hline",
        line(map(_, grid.headers)),
        r"\hline",
        *map(line, grid.rows),
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class LinePlot:
    axis: str
    width: float
    across: list[tuple[float, str]]
    up: list[tuple[float, str]]
    lines: list[tuple[str, str, str, str]]
    """Name, colour, dashes and points."""
    box: tuple[int, int, int, int] = (LEFT, TOP, LEFT + WIDTH, TOP + HEIGHT)


def line_plot(chart: dict[str, Any]) -> LinePlot:
    """From a `line_chart` whose lines share their dates."""
    traces, axis = chart["data"], chart["layout"]["yaxis"]
    dates, values = traces[0]["x"], np.array([trace["y"] for trace in traces], np.float64)
    low, high = np.nanmin(values, initial=0), np.nanmax(values, initial=0.01)
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / 6))
    step = steps[steps >= (high - low) / 6][0]
    ticks = np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step + 0
    x = np.linspace(LEFT, LEFT + WIDTH, len(dates))
    y, levels = (TOP + HEIGHT * (ticks[-1] - each) / np.ptp(ticks) for each in (values, ticks))
    lines = [
        (
            html.unescape(trace["name"]),
            trace["line"]["color"],
            _DASHES.get(trace["line"].get("dash"), "none"),
            " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, line, strict=True) if not np.isnan(b)),
        )
        for trace, line in zip(traces, y, strict=True)
    ]
    return LinePlot(
        axis["title"]["text"],
        LEFT + WIDTH + 70 + 7 * max(len(line[0].encode("gb18030")) for line in lines),
        [(round(x.item(day), 1), dates[day]) for day in np.unique(np.linspace(0, len(dates) - 1, 5).astype(int))],
        [
            (round(at, 1), f"{100 * v:g}%" if "tickformat" in axis else f"{v:g}")
            for at, v in zip(levels, ticks, strict=True)
        ],
        lines,
    )
