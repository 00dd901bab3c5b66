"""The look-ahead guard: a score must not change when the days after it are taken away."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from foretest.data.market import Floats
from foretest.errors import LookAheadError, PluginError

_CAUSES = (
    "The usual causes are shift(-n), a centred window, a mean, rank or scaler over the whole history, "
    "back-filling or interpolating, resampling, and taking news by its `time` instead of its `date`. "
    "Learn from the whole history only in fit()."
)


class Difference(NamedTuple):
    day: int
    stock: int
    first: float
    second: float


def first_difference(first: Floats, second: Floats) -> Difference | None:
    """Of two days x stocks tables, on the days that both have. Rounding noise is no difference."""
    finite = first[np.isfinite(first)]
    is_single = (finite == finite.astype(np.float32)).all()
    days = min(len(first), len(second))
    # Against the scores' spread rather than their size, so that an offset cannot hide a leak.
    noise = 1e-5 * finite.std() if finite.size else 0.0
    same = np.isclose(first[:days], second[:days], rtol=1e-6 if is_single else 1e-11, atol=noise, equal_nan=True)
    if same.all():
        return None
    day, stock = map(int, np.unravel_index(same.argmin(), same.shape))
    return Difference(day, stock, first[day, stock], second[day, stock])


def explain(
    found: Difference, symbol: str, dates: pd.DatetimeIndex, cut: pd.Timestamp, afresh: Callable[[pd.Timestamp], Floats]
) -> Exception:
    """Why a score changed. `afresh` scores up to a day with a newly fitted signal."""
    score = f"its score for {symbol} on {dates[found.day]:%Y-%m-%d}"
    whole = afresh(dates[-1])
    if again := first_difference(whole, afresh(dates[-1])):
        return PluginError(
            f"it does not repeat: on the same history, one score was {again.first:.8g} and then {again.second:.8g}, "
            "so it cannot be checked for look-ahead. Seed whatever is random with history.seed, and keep nothing "
            "in the class or the module."
        )
    if not first_difference(whole, afresh(cut)):
        return PluginError(
            f"it keeps state between calls: {score} was {found.first:.8g}, but {found.second:.8g} after earlier "
            "calls of predict(). Store things only in fit(), so that predict() can be repeated."
        )
    return LookAheadError(
        f"it looks ahead: {score} is {found.first:.8g} with data up to {dates[-1]:%Y-%m-%d}, but "
        f"{found.second:.8g} with data up to {cut:%Y-%m-%d}. {_CAUSES}"
    )
