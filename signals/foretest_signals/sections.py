"""The report sections of the built-in price and network models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import foretest
from foretest_signals.network_signal import TextNetwork
from foretest_signals.svr_signals import RbfSvr, SentimentSvr

_MOST_DRAWN = 6
_TEST_LENGTHS = (7, 14, 30, 60)
_EIGHT = ["mse", "nmse", "mae", "scc", "ds", "wds", "cp", "cd"]


def _forecasts(study: foretest.Study, signal: str) -> pd.DataFrame:
    """Of the first stock that it scored, beside what happened."""
    rows = study.results.predictions[study.results.predictions["signal"] == signal].set_index("date")
    symbol = rows["symbol"].iloc[0]
    measured = study.signals[signal].outcome.measure(study.bars(symbol), study.market.dates)
    table = measured.assign(forecast=rows["forecast"][rows["symbol"] == symbol], symbol=symbol)
    return pd.DataFrame(table[["symbol", "forecast", "target", "naive"]].dropna())


def _against_actual(study: foretest.Study, signals: list[str]) -> dict[str, Any]:
    tables = {name: _forecasts(study, name) for name in signals[:_MOST_DRAWN]}
    first = tables[signals[0]]
    lines = {"Actual": first["target"], "No model": first["naive"], **{n: t["forecast"] for n, t in tables.items()}}
    title = f"Forecast and actual price of {first['symbol'].iloc[0]}, by the day of the forecast"
    return {title: foretest.line_chart(lines, "Price", study.styles)}


def _splits(study: foretest.Study, signals: list[str]) -> dict[str, Any]:
    figures, by_splitter = {}, {study.signals[name].splitter: name for name in reversed(signals)}
    for splitter, name in by_splitter.items():
        rows = next(iter(study.facts(name).values()))["rows"]
        folds = list(study.signals[name].cross_validation(rows, 0).split(np.arange(rows)))
        roles = np.zeros((len(folds), rows), int)
        for role, (train, test) in zip(roles, folds, strict=True):
            role[train], role[test] = 1, 2
        colours = [[0, "#ffffff"], [0.5, "#56B4E9"], [1, "#D55E00"]]
        trace = {"type": "heatmap", "z": roles.tolist(), "colorscale": colours, "zmin": 0, "zmax": 2, "ygap": 1}
        figures[f"The folds of {splitter}: blue trains, orange tests"] = {
            "data": [{**trace, "showscale": False, "hoverinfo": "skip"}],
            "layout": {"xaxis": {"title": {"text": "Training row"}}, "yaxis": {"title": {"text": "Fold"}}},
        }
    return figures


def _open_section(study: foretest.Study, signals: list[str]) -> foretest.Section:
    def r2(table: pd.DataFrame, column: str) -> float:
        return float(1 - np.square(table[column] - table["target"]).mean() / np.var(table["target"].to_numpy()))

    rows = {}
    for name in signals:
        table, facts = _forecasts(study, name), pd.DataFrame(study.facts(name).values())
        for label, column in (("No model", "naive"), (name, "forecast")):
            rows[label] = {f"r², {days} days": r2(table[:days], column) for days in _TEST_LENGTHS if days <= len(table)}
        rows[name] |= {str(key): value for key, value in facts.filter(["rounds", "seconds_a_round"]).mean().items()}
    return foretest.Section(
        "Forecasts of the next open",
        "The no-model forecast is the last close.",
        {f"The first test days of {table['symbol'].iloc[0]}": pd.DataFrame(rows).T.rename_axis("Signal")},
        {**_against_actual(study, signals), **_splits(study, signals)},
    )


def _sentiment_section(study: foretest.Study, signals: list[str]) -> foretest.Section:
    means = study.results.accuracy.groupby("signal").mean(numeric_only=True).loc[signals]
    naive = means[[f"naive_{name}" for name in _EIGHT]].set_axis(_EIGHT, axis="columns").drop_duplicates()
    table = pd.concat([naive.rename(index=lambda name: f"No model, as for {name}"), means[_EIGHT]])
    return foretest.Section(
        "Forecasts of the average price",
        "DS, CP and CD judge the direction of the average price, which the last close often foretells without any "
        "model. Only what exceeds the no-model row is skill.",
        {"Means over the stocks": table.rename(columns=str.upper).rename_axis("Signal")},
        _against_actual(study, signals),
    )


def _network_section(study: foretest.Study, signals: list[str]) -> foretest.Section:
    import networkx as nx

    symbol, facts = next(iter(study.facts(signals[0]).items()))
    words, graph = facts["network"]["words"], nx.Graph()
    graph.add_nodes_from(range(len(words)))
    graph.add_edges_from(facts["network"]["links"])
    cores, places = pd.Series(nx.core_number(graph), dtype=int), nx.spring_layout(graph, seed=0)
    between = pd.Series(nx.betweenness_centrality(graph), dtype=float).set_axis(words)
    alike = [name for name in signals if study.signals[name].outcome == study.signals[signals[0]].outcome]
    networks = {name: each["network"] for name in alike if (each := study.facts(name).get(symbol))}
    coefficients = pd.DataFrame({name: pd.Series(n["coefficients"], n["words"], float) for name, n in networks.items()})
    x, y = np.reshape(list(places.values()), (-1, 2)).T.round(3).tolist()
    ends = [node for edge in graph.edges for node in (*edge, None)]
    edges = {axis: [None if n is None else values[n] for n in ends] for axis, values in (("x", x), ("y", y))}
    signs = ["#D55E00" if c > 0 else "#0072B2" if c < 0 else "#999999" for c in facts["network"]["coefficients"]]
    drawing = {
        "data": [
            {**edges, "mode": "lines", "line": {"color": "#cccccc", "width": 0.6}, "hoverinfo": "skip"},
            {"x": x, "y": y, "text": words, "mode": "markers+text", "textposition": "top center", "hoverinfo": "text"}
            | {"marker": {"color": signs, "size": 9}},
        ],
        "layout": {"height": 620, "showlegend": False, "xaxis": {"visible": False}, "yaxis": {"visible": False}},
    }
    return foretest.Section(
        f"The word network of {symbol}",
        f"{len(words)} words passed the screen, with {len(graph.edges)} links: a density of {facts['density']:.3f}.",
        {
            "Coefficients": coefficients[coefficients.fillna(0).any(axis="columns")].rename_axis("Word"),
            "The most central words": between.nlargest(10).to_frame("Betweenness").rename_axis("Word"),
            "k-cores": cores.value_counts().sort_index()[::-1].cumsum()[::-1].to_frame("Words").rename_axis("k"),
        },
        {"The network: orange words call a rise, and blue a fall": drawing},
    )


def report_sections(study: foretest.Study) -> Iterator[foretest.Section]:
    for cls, section in ((RbfSvr, _open_section), (SentimentSvr, _sentiment_section), (TextNetwork, _network_section)):
        if signals := [name for name, signal in study.signals.items() if isinstance(signal, cls)]:
            yield section(study, signals)
