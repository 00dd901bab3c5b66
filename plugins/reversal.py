"""A signal to copy. List this file under `plugins` in a config, and add [signals.reversal]."""

import pandas as pd
from pydantic import PositiveInt

import foretest


class Reversal(foretest.Signal):
    """Buy what has just fallen."""

    def __init__(self, days: PositiveInt = 5) -> None:
        self.days = days

    def predict(self, history: foretest.History) -> pd.Series:
        return -history.bars["close"].pct_change(self.days)


@foretest.hookimpl
def foretest_signals() -> dict[str, type[foretest.Signal]]:
    return {"reversal": Reversal}
