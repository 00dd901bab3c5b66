"""The unit of model work: one signal, one stock, one fit."""

import copy
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from foretest.data.market import Floats
from foretest.errors import NotEnoughHistory, PluginError, blame
from foretest.forecast.history import History
from foretest.forecast.signal import Forecast, Signal


@dataclass(frozen=True, eq=False)
class Prediction:
    scores: Floats | None = None
    """One for each of the task's dates; None if the signal sat out, for `reason`."""
    forecasts: Floats | None = None
    diagnostics: dict[str, Any] = field(default_factory=dict)
    reason: str = ""


@contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """So that a plugin using `random` or `np.random` repeats too, without disturbing the caller's streams."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _on_dates(series: object, history: History, dates: pd.DatetimeIndex) -> Floats:
    if not isinstance(series, pd.Series):
        raise PluginError(f"predict() must return a pandas Series or a Forecast, not {type(series).__name__}.")
    if series.empty:
        return np.full(len(dates), np.nan)
    if not series.index.is_unique or (history.calendar.get_indexer(series.index) < 0).any():
        raise PluginError("predict() must return a Series indexed by dates of history.bars, each at most once.")
    if not pd.api.types.is_numeric_dtype(series := series.infer_objects()):
        raise PluginError(f"predict() must return numbers, not {series.dtype}.")
    values: Floats = series.reindex(dates).to_numpy(np.float64, na_value=np.nan)
    return values


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    signal: type[Signal]
    parameters: Mapping[str, Any]
    history: History
    """Up to the last of `dates`."""
    trained_until: pd.Timestamp
    dates: pd.DatetimeIndex

    def run(self) -> Prediction:
        culprit = f"Signal '{self.name}' on {self.history.symbol}, trained until {self.trained_until:%Y-%m-%d}"
        with blame(culprit), _seeded_globals(self.history.seed):
            signal = self.signal(**copy.deepcopy(dict(self.parameters)))
            if type(signal).fit is not Signal.fit:
                # A copy, so that the array behind it holds no later row.
                bars = self.history.bars.loc[: self.trained_until].copy()
                if bars.empty:
                    return Prediction(reason="it has no bar in the training period")
                try:
                    signal.fit(replace(self.history, bars=bars, outcome=signal.outcome))
                except NotEnoughHistory as error:
                    return Prediction(reason=str(error))
            made = signal.predict(replace(self.history, bars=self.history.bars.copy()))
            forecast = made if isinstance(made, Forecast) else Forecast(made)
            if signal.outcome.price is not None and forecast.values is None:
                raise PluginError("it forecasts a price, so predict() must return Forecast.from_prices(...).")
            return Prediction(
                _on_dates(forecast.scores, self.history, self.dates),
                None if forecast.values is None else _on_dates(forecast.values, self.history, self.dates),
                dict(forecast.diagnostics),
            )
