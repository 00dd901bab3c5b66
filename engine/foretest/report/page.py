"""report.html: one page that needs no network."""

import json
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from foretest.evaluation.comparison import Comparison
from foretest.report import display, figures
from foretest.report.display import Grid
from foretest.report.findings import Findings
from foretest.report.heat_maps import sweep_grids
from foretest.report.models import model_grids


def _contrast_grid(comparison: Comparison) -> Grid:
    pattern = "{:+.3f}" if comparison.metric == "sharpe" else "{:+.2%}"
    rows = [
        [str(name), *(display.cell(value, pattern) for value in row)] for name, row in comparison.contrasts.iterrows()
    ]
    return Grid(["Row minus column", *comparison.contrasts.columns], rows)


def _by_stock(table: pd.DataFrame) -> Grid | None:
    return display.grid(table) if len(table) <= display.MOST_ROWS else None


def charts(findings: Findings) -> dict[str, Any]:
    styles = figures.styles_of(findings)
    own = {
        f"{each.name} equity": figures.line_chart(
            {n: each.curves[n] - 1 for n in each.curves.columns}, "Return", styles, True
        )
        for each in findings.strategies
    }
    return {**own, **{name: figure for section in findings.sections for name, figure in section.figures.items()}}


def render_page(findings: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("foretest.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    styles = figures.styles_of(findings)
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
        models=model_grids(findings.diagnostics),
        sweeps=sweep_grids(findings),
        charts=list(charts(findings).values()),
        plotly=Markup(plotly.read_text(encoding="utf-8") if findings.strategies else ""),
    )
