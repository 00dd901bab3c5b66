"""The unit of model work: one signal, one stock, one fit."""

import copy
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from foretest.data.market import Floats
from foretest.errors import NotEnoughHistory, PluginError, blame
from foretest.forecast.history import History
from foretest.forecast.past import Past
from foretest.forecast.signal import Forecast, Signal


@dataclass(frozen=True, eq=False)
class Prediction:
    scores: Floats | None = None
    """One for each of the task's dates; None if the signal sat out, for `reason`."""
    forecasts: Floats | None = None
    diagnostics: dict[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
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
    seed: int
    trained_until: pd.Timestamp
    dates: pd.DatetimeIndex

    def run(self, past: Past) -> Prediction:
        culprit = f"Signal '{self.name}' on {past.symbol}, trained until {self.trained_until:%Y-%m-%d}"
        with blame(culprit), _seeded_globals(self.seed):
            signal = self.signal(**copy.deepcopy(dict(self.parameters)))
            with_news = signal.uses_news is not False
            if type(signal).fit is not Signal.fit:
                training = past.until(self.trained_until, self.seed, with_news, signal.outcome)
                if training.bars.empty:
                    return Prediction(reason="it has no bar in the training period")
                try:
                    signal.fit(training)
                except NotEnoughHistory as error:
                    return Prediction(reason=str(error))
            history = past.until(self.dates[-1], self.seed, with_news)
            made = signal.predict(history)
            forecast = made if isinstance(made, Forecast) else Forecast(made)
            if signal.outcome.price is not None and forecast.values is None:
                raise PluginError("it forecasts a price, so predict() must return Forecast.from_prices(...).")
            return Prediction(
                _on_dates(forecast.scores, history, self.dates),
                None if forecast.values is None else _on_dates(forecast.values, history, self.dates),
                dict(forecast.diagnostics),
                tuple(forecast.notes),
            )


def run_tasks(job: tuple[Past, Sequence[Task]]) -> list[Prediction]:
    """Tasks on one stock run together, so that its news travels and is counted once for them all."""
    past, tasks = job
    return [task.run(past) for task in tasks]
