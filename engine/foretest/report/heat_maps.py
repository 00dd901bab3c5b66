"""Sweep results as shaded tables: the last swept key across, everything else down."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from foretest.report import display
from foretest.report.display import Grid
from foretest.report.findings import Findings
from foretest.report.wording import Words

Labels = dict[str, str]


def _points(findings: Findings, kind: str) -> dict[str, tuple[str, Labels]]:
    """Each swept name's table and settings."""
    rows = findings.sweeps[findings.sweeps["kind"] == kind]
    return {
        str(name): (point["table"].iloc[0], dict(zip(point["key"], point["value"], strict=True)))
        for name, point in rows.groupby("name", sort=False)
    }


def _heat_map(cells: Mapping[tuple[str, ...], float], keys: tuple[str, ...], pattern: str) -> Grid:
    """`cells` are by signal and then by a value of each key."""
    rows, columns = dict.fromkeys(cell[:-1] for cell in cells), dict.fromkeys(cell[-1] for cell in cells)
    values = np.array([[cells.get((*row, column), np.nan) for column in columns] for row in rows])
    low, high = pd.Series(values.ravel()).agg(["min", "max"])
    return Grid(
        ["Signal", *keys[:-1], *columns],
        [[*row, *(display.cell(value, pattern) for value in line)] for row, line in zip(rows, values, strict=True)],
        labels=len(keys),
        shades=np.nan_to_num((values - low) / (high - low or 1)).tolist(),
    )


def _heat_maps(results: list[tuple[str, Labels, float]], pattern: str) -> Iterator[tuple[str, Grid]]:
    """Signals that were swept over the same keys share a table."""
    tables: dict[tuple[str, ...], dict[tuple[str, ...], float]] = {}
    for signal, labels, value in results:
        if labels:
            tables.setdefault(tuple(labels), {})[signal, *labels.values()] = value
    return ((keys[-1], _heat_map(cells, keys, pattern)) for keys, cells in tables.items())


def sweep_grids(findings: Findings, _: Words = str) -> list[tuple[str, Grid]]:
    signals, strategies = _points(findings, "signal"), _points(findings, "strategy")
    means = findings.accuracy.groupby("signal", sort=False)["accuracy"].mean().to_dict()
    accuracies = [(*signals[name], means[name]) for name in signals]
    grids = [(_("Accuracy, with {} across").format(key), grid) for key, grid in _heat_maps(accuracies, "{:.1%}")]

    sharpes: dict[str, list[tuple[str, Labels, float]]] = {}
    traded = findings.metrics.groupby(["strategy", "signal"], sort=False, as_index=False)[["sharpe"]].mean()
    for strategy, signal, sharpe in traded.itertuples(index=False):
        (host, outer), (table, inner) = strategies.get(strategy, (strategy, {})), signals.get(signal, (signal, {}))
        outer = {key if key.startswith("split.") else f"{host}.{key}": label for key, label in outer.items()}
        sharpes.setdefault(host, []).append((table, {**inner, **outer}, sharpe))
    for host, results in sharpes.items():
        grids += [
            (_("Sharpe in {}, with {} across").format(host, key), grid) for key, grid in _heat_maps(results, "{:.2f}")
        ]
    return grids
