"""An installable plugin, with one model over all stocks."""

import pandas as pd
from pydantic import PositiveInt

import foretest


class RelativeStrength(foretest.PanelSignal):
    """Buy the stocks that have risen more than the others."""

    def __init__(self, days: PositiveInt = 20) -> None:
        self.days = days

    def predict(self, history: foretest.PanelHistory) -> pd.DataFrame:
        rise = history.bars["close"].ffill().pct_change(self.days).where(history.members)
        return rise.sub(rise.median(axis="columns"), axis="index")


@foretest.hookimpl
def foretest_signals() -> dict[str, type[foretest.PanelSignal]]:
    return {"example_strength": RelativeStrength}
