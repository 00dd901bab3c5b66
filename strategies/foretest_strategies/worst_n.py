"""A stress test: the basket on the stocks where one signal did worst against its rivals."""

from typing import Any

import pandas as pd
from pydantic import PositiveInt

import foretest
from foretest_strategies.basket import Basket


class WorstN(Basket):
    """The basket on the n stocks where the focus signal trails its best rival most."""

    params = {"n": 5, "focus": None}
    param_types = {"n": PositiveInt, "focus": str | None}

    @classmethod
    def check(cls, p: Any, signals: list[str], cash: float) -> None:
        super().check(p, signals, cash)
        if not signals:
            raise foretest.InputError("it needs a traded signal to focus on. Add a [signals.NAME] table.")
        if p.focus is not None and p.focus not in signals:
            raise foretest.InputError(f"focus is '{p.focus}'. Choose from: {', '.join(signals)}.")

    @classmethod
    def accounts(cls, p: Any, signals: list[str], trial: foretest.Trial) -> foretest.Accounts:
        focus = p.focus or signals[-1]
        returns = trial(foretest.Accounts(per_stock=True))
        # AR is a fixed multiple of the mean daily return, so both put the stocks in the same order.
        means = pd.DataFrame({name: daily.mean() for name, daily in returns.items()})
        if means.shape[1] < 2:
            raise foretest.InputError(f"'{focus}' has no rival. Add a signal or a baseline.")
        lead = means[focus] - means.drop(columns=focus).max(axis="columns")
        worst = tuple(sorted(lead.round(15).nsmallest(p.n).index))
        return foretest.Accounts(
            symbols=worst,
            cash_floor=p.cash_floor,
            hindsight=f"{', '.join(worst)}: the stocks where {focus} trailed its best rival most",
        )
