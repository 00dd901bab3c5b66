"""The report's figures: Plotly specifications, and the layout of a critical-difference diagram."""

import html
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from foretest.evaluation.comparison import Comparison
from foretest.evaluation.ranks import cliques
from foretest.report.findings import StrategySummary

# Okabe and Ito's colours without the yellow, then Paul Tol's: both suit colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933")
_BASELINE_LINES = (("#777777", "dot"), ("#222222", "dash"), ("#AAAAAA", "solid"), ("#555555", "dashdot"))

Line = dict[str, Any]


def line_styles(signals: Iterable[str], baselines: Iterable[str]) -> dict[str, Line]:
    """One style for each name, throughout the report: colours for signals, greys for baselines."""
    coloured = itertools.cycle(itertools.product(("solid", "dash", "dot"), _COLOURS))
    greys = itertools.cycle(_BASELINE_LINES)
    return {
        **{name: {"color": c, "dash": d, "width": 1.3} for name, (c, d) in zip(baselines, greys, strict=False)},
        **{name: {"color": c, "dash": d, "width": 2} for name, (d, c) in zip(signals, coloured, strict=False)},
    }


def equity_figure(strategy: StrategySummary, styles: Mapping[str, Line]) -> dict[str, Any]:
    dates = [f"{date:%Y-%m-%d}" for date in strategy.curves.index]
    traces = [
        # Plotly reads tags and links in a name, so it is escaped here too.
        {
            "x": dates,
            "y": (curve - 1).round(5).tolist(),
            "name": html.escape(name, quote=False),
            "line": styles[name],
        }
        for name, curve in ((name, strategy.curves[name]) for name in strategy.curves.columns)
    ]
    layout = {
        "margin": {"l": 60, "r": 10, "t": 10, "b": 30},
        "hovermode": "x unified",
        "hoverlabel": {"namelength": -1},
        "showlegend": True,
        "font": {"family": "system-ui, sans-serif"},
        "xaxis": {"showgrid": False, "hoverformat": "%Y-%m-%d"},
        "yaxis": {"title": {"text": "Cumulative return"}, "tickformat": ".1~%", "hoverformat": ".2%"},
    }
    return {"data": [{**trace, "mode": "lines"} for trace in traces], "layout": layout}


@dataclass(frozen=True)
class RankDiagram:
    """Demšar's diagram, in SVG coordinates. Rank 1 is on the left."""

    width: float
    height: float
    left: float
    right: float
    ticks: list[tuple[int, float]]
    difference: float
    """The critical difference's length."""
    labels: list[tuple[str, float, float, float, bool]]
    """Name, mean rank, x, y, and whether it hangs to the left."""
    bars: list[tuple[float, float, float]]
    """Left, right and y of each bar joining models that cannot be told apart."""


def rank_diagram(comparison: Comparison) -> RankDiagram:
    ranks = comparison.mean_ranks.sort_values(kind="stable")
    models, left = len(ranks), 75.0 + 7.5 * max(len(name.encode("gb18030")) for name in ranks.index)
    length = 380.0
    unit = length / max(models - 1, comparison.critical_difference)
    x = np.round(left + (ranks.to_numpy() - 1) * unit, 1).tolist()
    runs = cliques(ranks.to_numpy(), comparison.critical_difference)
    top, on_left = 84 + 8 * len(runs), (models + 1) // 2
    return RankDiagram(
        width=2 * left + length,
        height=top + 20 * on_left,
        left=left,
        right=left + (models - 1) * unit,
        ticks=[(rank, left + (rank - 1) * unit) for rank in range(1, models + 1, 1 + models // 20)],
        difference=comparison.critical_difference * unit,
        labels=[
            (str(name), rank, x[place], top + 20 * min(place, models - 1 - place), place < on_left)
            for place, (name, rank) in enumerate(ranks.items())
        ],
        bars=[(x[first] - 3, x[last] + 3, 70 + 8 * row) for row, (first, last) in enumerate(runs)],
    )
