"""report.html: one page that needs no network."""

import json
from importlib.resources import files

import jinja2
import pandas as pd
from markupsafe import Markup

from foretest.evaluation.comparison import Comparison
from foretest.report import display, figures
from foretest.report.display import Grid
from foretest.report.findings import Findings

_MOST_ROWS = 1_000  # of a table by stock; the files have them all


def _contrast_grid(comparison: Comparison) -> Grid:
    pattern = "{:+.3f}" if comparison.metric == "sharpe" else "{:+.2%}"
    rows = [
        [str(name), *(display.cell(value, pattern) for value in row)] for name, row in comparison.contrasts.iterrows()
    ]
    return Grid(["Row minus column", *comparison.contrasts.columns], rows)


def _by_stock(table: pd.DataFrame) -> Grid | None:
    return display.grid(table) if len(table) <= _MOST_ROWS else None


def _short(value: str) -> str:
    try:
        return f"{float(value):.4g}"
    except ValueError:
        return value


def _model_grids(diagnostics: pd.DataFrame) -> dict[str, Grid]:
    """Each signal's latest fit on each stock."""
    grids = {}
    for signal, rows in diagnostics.groupby("signal", sort=False):
        latest = rows[rows["trained_until"] == rows.groupby("symbol")["trained_until"].transform("max")]
        wide = latest.pivot(index="symbol", columns="name", values="value")[latest["name"].unique()]
        cells = wide.head(_MOST_ROWS).fillna("").map(_short).reset_index().to_numpy().tolist()
        grids[str(signal)] = Grid(["Stock", *wide.columns], cells, labels=1 + wide.shape[1])
    return grids


def render_page(findings: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("foretest.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    baselines = dict.fromkeys(name for strategy in findings.strategies for name in strategy.baselines)
    styles = figures.line_styles(findings.record["config"]["signals"], baselines)
    shown = {key: findings.record[key] for key in ("config", "data_hashes", "versions")}
    plotly = files("plotly") / "package_data" / "plotly.min.js"
    return environment.get_template("report.html").render(
        findings=findings,
        record=findings.record,
        record_text=json.dumps(shown, indent=2, ensure_ascii=False),
        display=display,
        figures=figures,
        styles=styles,
        by_stock=_by_stock,
        contrast_grid=_contrast_grid,
        models=_model_grids(findings.diagnostics),
        charts=[figures.equity_figure(strategy, styles) for strategy in findings.strategies],
        plotly=Markup(plotly.read_text(encoding="utf-8") if findings.strategies else ""),
    )
