"""Everything that a config's [data] table points to, loaded."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from foretest.config import Config, DataConfig, SyntheticConfig, explain, read_text
from foretest.data.market import Market
from foretest.data.membership import build_membership
from foretest.data.names import NameMatcher
from foretest.data.news import Archive, build_archive
from foretest.data.prices import PRICE_COLUMNS, build_market, lacks_dividends
from foretest.data.series import build_benchmark, build_rates
from foretest.data.synthetic import calendar_of, generate, symbols_of
from foretest.data.synthetic_news import generate_articles
from foretest.data.tables import Table, fingerprint, read_batches, read_table
from foretest.errors import InputError, some


@dataclass(frozen=True)
class Dataset:
    market: Market
    benchmark: Market | None
    news: Archive | None
    risk_free: pd.Series
    """The annual rate on each trading day."""
    generated: bool
    hashes: dict[str, str]
    notes: list[str]

    def require_test_days(self, last_training_day: int) -> None:
        """Refuse a benchmark or a rate series with a hole where it is needed."""
        dates = self.market.dates[last_training_day:]
        holes = {"evaluation.risk_free": dates[1:][self.risk_free.isna().to_numpy()[last_training_day + 1 :]]}
        if self.benchmark is not None:
            holes["data.benchmark"] = dates[~self.benchmark.has_bar[last_training_day:, 0]]
        for key, missing in holes.items():
            if len(missing):
                raise InputError(
                    f"{key} has no value for {missing[0]:%Y-%m-%d} ({len(missing)} such days in all). "
                    f"It must cover every trading day from {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}."
                )


def _wanted_symbols(config: DataConfig) -> list[str] | None:
    symbols = read_text(config.symbols).split() if isinstance(config.symbols, Path) else config.symbols
    if symbols == []:
        raise InputError("data.symbols lists no symbol. Name some, or remove the key to take them all.")
    return symbols


def _market_notes(market: Market, wanted: list[str] | None) -> list[str]:
    notes = []
    if market.adjusted:
        notes.append(
            "Prices were already adjusted: returns are right and limits are judged on returns, "
            "but lots and minimum fees are approximate."
        )
    if absent := sorted(set(wanted or ()) - set(market.symbols)):
        notes.append(f"Left out, having no bar in the period: {some(absent)}.")
    delisted = market.delisting_days < len(market.dates)
    if ended := np.array(market.symbols)[~market.has_bar[-1] & ~delisted].tolist():
        notes.append(
            f"No bar on the last day for {some(ended)}. They count as suspended and keep their last price, "
            "which flatters a stock that was delisted. A delist_date column would settle it."
        )
    return notes


def _load_stocks(data: DataConfig, prices: Table, hashes: dict[str, str]) -> Market:
    dividends = None
    if data.dividends is not None:
        dividends = read_table(data.dividends, ("symbol", "date", "cash"), "data.dividends")
        hashes["data.dividends"] = dividends.sha256
    return build_market(prices, data, _wanted_symbols(data), dividends)


def _with_membership(data: DataConfig, market: Market, hashes: dict[str, str], notes: list[str]) -> Market:
    if data.membership is None:
        return market
    table = read_table(data.membership, ("symbol", "start"), "data.membership")
    (membership, unpriced), hashes["data.membership"] = build_membership(table, market), table.sha256
    if unpriced and data.symbols is None:
        notes.append(f"Index members without prices, whose absence is a survivorship bias: {some(unpriced)}.")
    return replace(market, membership=membership)


def _load_news(config: Config, market: Market, hashes: dict[str, str]) -> Archive:
    data, names = config.data, None
    if data.news is None:
        assert data.synthetic is not None
        frames = generate_articles(data.synthetic, config.seed, calendar_of(data.synthetic), symbols_of(data.synthetic))
        return build_archive((t for frame in frames for t in read_batches(frame, (), "data.synthetic")), market, None)
    if data.names is not None:
        table = read_table(data.names, ("symbol", "name"), "data.names")
        names, hashes["data.names"] = NameMatcher(table, market.symbols), table.sha256
    hashes["data.news"] = fingerprint(data.news)
    return build_archive(read_batches(data.news, ("time",), "data.news"), market, names)


def load_dataset(config: Config, with_news: bool) -> Dataset:
    data, wanted = config.data, _wanted_symbols(config.data)
    hashes: dict[str, str] = {}
    notes, benchmark = list[str](), None
    if data.prices is None:
        market, benchmark = generate(data.synthetic or SyntheticConfig(), config.seed)
        if wanted or data.start or data.end or data.dividends is not None:
            index = read_table(benchmark.to_frame(), PRICE_COLUMNS[:2], "data.synthetic")
            market = _load_stocks(data, read_table(market.to_frame(), PRICE_COLUMNS, "data.synthetic"), hashes)
            benchmark = build_benchmark(index, market.dates)
    else:
        table = read_table(data.prices, PRICE_COLUMNS, "data.prices")
        market, hashes["data.prices"] = _load_stocks(data, table, hashes), table.sha256
        if lacks_dividends(table, data):
            notes.append("Prices are raw: dividends are missing, so each ex-date counts as a loss.")
    market = _with_membership(data, market, hashes, notes)
    if data.benchmark is not None:
        table = read_table(data.benchmark, ("date", "close"), "data.benchmark")
        benchmark, hashes["data.benchmark"] = build_benchmark(table, market.dates), table.sha256
    if isinstance(rate := config.evaluation.risk_free, float):
        risk_free = pd.Series(rate, market.dates)
    else:
        table = read_table(rate, ("date", "rate"), "evaluation.risk_free")
        risk_free, hashes["evaluation.risk_free"] = build_rates(table, market.dates), table.sha256
    news = _load_news(config, market, hashes) if with_news and data.has_news else None
    notes += _market_notes(market, wanted) + (news.notes if news else [])
    return Dataset(market, benchmark, news, risk_free, data.prices is None, hashes, notes)


def load_market(prices: str | Path | pd.DataFrame, **keys: Any) -> Market:
    """Read and check a prices table. `keys` are those of [data], such as symbols, adjustment and dividends."""
    try:
        data = DataConfig.model_validate({"prices": prices, **keys})
    except ValidationError as error:
        raise InputError(explain(error)) from None
    assert data.prices is not None
    return _with_membership(data, _load_stocks(data, read_table(data.prices, PRICE_COLUMNS, "prices"), {}), {}, [])


def _synthetic(keys: dict[str, Any]) -> SyntheticConfig:
    try:
        return SyntheticConfig.model_validate(keys)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def generate_market(*, seed: int = 0, **keys: Any) -> Market:
    """A generated market. `keys` are those of [data.synthetic]."""
    return generate(_synthetic(keys), seed)[0]


def generate_news(*, articles: int, seed: int = 0, **keys: Any) -> pd.DataFrame:
    """The news table of the market that `generate_market` gives for the same arguments."""
    config = _synthetic({**keys, "articles": articles})
    if not config.articles:
        raise InputError("articles: should be 1 or more")
    return pd.concat(generate_articles(config, seed, calendar_of(config), symbols_of(config)), ignore_index=True)
