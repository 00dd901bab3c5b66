"""Support vector machines on market data, as signals."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

import foretest
from foretest_signals.market_view import FEWEST_ROWS, MARKET_FEATURES, market_view


class SvmMarket(foretest.Signal):
    """An SVM on return, volume, turnover rate and market cap, tuned on forward folds."""

    def __init__(
        self,
        features: Annotated[Sequence[str], Field(min_length=1)] = MARKET_FEATURES,
        market_window: PositiveInt = 1,
        lag: Literal[0, 1] = 1,
    ) -> None:
        self.features, self.market_window = features, market_window
        self.outcome = foretest.Outcome(lag=lag)

    def _view(self, history: foretest.History) -> pd.DataFrame:
        return market_view(history, self.features, self.market_window, self.outcome.lag)

    def fit(self, history: foretest.History) -> None:
        from foretest_signals.svm import TunedSVC

        view, target = self._view(history).align(history.target, join="inner", axis="index")
        if len(view) < FEWEST_ROWS:
            raise foretest.NotEnoughHistory(f"it has {len(view)} complete training rows and needs {FEWEST_ROWS}")
        self.model = TunedSVC().fit(view.to_numpy(), np.where(target > 0, 1, -1))

    def predict(self, history: foretest.History) -> foretest.Forecast:
        view = self._view(history)
        scores = pd.Series(self.model.decision_function(view.to_numpy()), view.index)
        return foretest.Forecast(scores, diagnostics=self.model.best_params_)


class SvmReturn(SvmMarket):
    """An SVM on the return alone, tuned on forward folds."""

    def __init__(self, market_window: PositiveInt = 1, lag: Literal[0, 1] = 1) -> None:
        super().__init__(("return",), market_window, lag)
