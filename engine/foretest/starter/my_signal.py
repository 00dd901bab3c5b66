"""A signal to start from. Change `predict`, then run `pytest` and `foretest run study.toml`."""

import pandas as pd

import foretest


class MySignal(foretest.Signal):
    """Buy what has just fallen, the more so the larger the fall is for that stock."""

    def __init__(self, days: int = 5) -> None:
        self.days = days

    def fit(self, history: foretest.History) -> None:
        """Optional. It gets the training period only, so means, scales and models belong here."""
        self.usual_move = history.bars["close"].pct_change(self.days).std()

    def predict(self, history: foretest.History) -> pd.Series:
        """A score for each date, from what was known at that day's close. Above 0 means up tomorrow."""
        return -history.bars["close"].pct_change(self.days) / self.usual_move


@foretest.hookimpl
def foretest_signals() -> dict[str, type[foretest.Signal]]:
    return {"my_signal": MySignal}
