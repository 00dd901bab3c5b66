"""A seeded, generated market, with a planted signal of known strength."""

import numpy as np
import pandas as pd

from foretest.config import SyntheticConfig
from foretest.data.limits import limit_prices
from foretest.data.market import OHLC, Flags, Floats, Market, single_series
from foretest.data.synthetic_news import tones
from foretest.seeds import derive_seed

_MARKET_SHARE = 0.3  # of each stock's variance, which makes it the correlation between two stocks
_OVERNIGHT_SHARE = 0.15  # of a day's variance
_TAIL_DEGREES = 5
_HOLIDAYS = (101, 501, 502, 503, *range(1001, 1008))  # month * 100 + day


def calendar_of(config: SyntheticConfig) -> pd.DatetimeIndex:
    days = pd.date_range(config.start, periods=config.days * 2 + 20, unit="us", name="date")
    is_open = (days.day_of_week < 5) & ~np.isin(days.month * 100 + days.day, _HOLIDAYS)
    return days[is_open][: config.days]


def symbols_of(config: SyntheticConfig) -> tuple[str, ...]:
    return tuple(f"GEN{number:0{max(3, len(str(config.stocks)))}}.SH" for number in range(1, config.stocks + 1))


def _shocks(rng: np.random.Generator, stocks: int) -> Floats:
    """One correlated, fat-tailed draw of unit variance for each stock."""
    draws = rng.standard_t(_TAIL_DEGREES, stocks + 1) * np.sqrt(1 - 2 / _TAIL_DEGREES)
    shocks: Floats = np.sqrt(_MARKET_SHARE) * draws[0] + np.sqrt(1 - _MARKET_SHARE) * draws[1:]
    return shocks


def _trading_days(rng: np.random.Generator, config: SyntheticConfig) -> Flags:
    """Late listings and suspensions. The first stock has neither, so that every day has a bar."""
    trading = np.ones((config.days, config.stocks), np.bool_)
    for stock in range(1, config.stocks if config.events else 0):
        for start in rng.integers(1, config.days, rng.poisson(config.days / 700)):
            trading[start : start + rng.integers(1, 11), stock] = False
        if rng.random() < 0.1:
            listing = rng.integers(config.days // 3 + 1)
            trading[:listing, stock], trading[listing, stock] = False, True
    return trading


def _within_limits(price: Floats, pre_close: Floats) -> Floats:
    lower, upper = limit_prices(pre_close, 10, False)
    within: Floats = np.clip(np.rint(price * 100), lower, upper) / 100
    return within


def generate(config: SyntheticConfig, seed: int) -> tuple[Market, Market]:
    """The stocks and their equal-weight index.

    The planted signal carries each day's return, and the tone of its news, into the next day's session.
    It leaves the overnight gap alone, so an order filled at the next open can earn it.
    """
    rng = np.random.default_rng(derive_seed(seed, "market"))
    stocks, strength = config.stocks, config.signal_strength
    trading = _trading_days(rng, config)
    names = (*OHLC, "pre_close", "volume", "amount", "turnover_rate", "market_cap")
    columns = {name: np.empty((config.days, stocks)) for name in names}
    index_returns = np.zeros(config.days)

    volatility = rng.uniform(0.012, 0.024, stocks)
    noise = volatility * np.sqrt(1 - strength**2)
    shares_issued = np.rint(rng.lognormal(np.log(2e9), 0.7, stocks))
    close = np.round(rng.lognormal(np.log(18), 0.6, stocks), 2)
    news_share = config.news_share if config.articles else 0.0
    tone = tones(config, seed) if news_share else np.zeros((config.days, 1))
    planted, activity = np.zeros(stocks), np.zeros(stocks)
    for day, trades in enumerate(trading):
        pays = (rng.random(stocks) < 1 / 250) & config.events
        splits = pays & (rng.random(stocks) < 0.15) & (close > 10) & trades
        shares_issued = shares_issued * np.where(splits, 1.5, 1)
        pre_close = np.round(close * np.where(splits, 1 / 1.5, np.where(pays, 0.98, 1)), 2)
        gap = noise * np.sqrt(_OVERNIGHT_SHARE) * _shocks(rng, stocks)
        session = noise * np.sqrt(1 - _OVERNIGHT_SHARE) * _shocks(rng, stocks) + strength * planted
        bar = {"pre_close": pre_close, "open": _within_limits(pre_close * (1 + gap), pre_close)}
        bar["close"] = _within_limits(bar["open"] * (1 + session), pre_close)
        reach = volatility * rng.exponential(0.3, (2, stocks))
        bar["high"] = _within_limits(np.maximum(bar["open"], bar["close"]) * (1 + reach[0]), pre_close)
        bar["low"] = _within_limits(np.minimum(bar["open"], bar["close"]) * (1 - reach[1]), pre_close)
        today = bar["close"] / pre_close - 1
        activity = 0.8 * activity + 0.2 * rng.standard_normal(stocks)
        turnover = 0.005 * np.exp(activity) * (1 + np.abs(today) / volatility / 2)
        bar["volume"] = np.ceil(turnover * shares_issued / 100) * 100
        bar["amount"] = bar["volume"] * (bar["high"] + bar["low"]) / 2
        bar["turnover_rate"] = bar["volume"] / shares_issued
        bar["market_cap"] = bar["close"] * shares_issued
        for name, values in bar.items():
            columns[name][day] = np.where(trades, values, np.nan)
        index_returns[day] = today[trades].mean()
        known = np.sqrt(1 - news_share) * today + np.sqrt(news_share) * volatility * tone[day]
        close, planted = np.where(trades, bar["close"], close), np.where(trades, known, planted)

    dates = calendar_of(config)
    index = single_series("GENINDEX", dates, 1000 * np.cumprod(1 + index_returns))
    return Market(dates, symbols_of(config), columns), index
