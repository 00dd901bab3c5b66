"""ARIMA on daily returns, as a signal."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt

import foretest
from foretest_signals.market_view import require_rows


class Arima(foretest.Signal):
    """ARIMA on log returns: d by the ADF test, p and q by an information criterion."""

    uses_news = False

    def __init__(
        self,
        max_p: NonNegativeInt = 2,
        max_d: NonNegativeInt = 2,
        max_q: NonNegativeInt = 2,
        criterion: Literal["aic", "bic"] = "aic",
    ) -> None:
        self.max_p, self.max_d, self.max_q, self.criterion = max_p, max_d, max_q, criterion

    def fit(self, history: foretest.History) -> None:
        from foretest_signals.arima import AutoArima

        returns = np.log1p(history.returns.dropna().to_numpy())
        require_rows(len(returns))
        self.model = AutoArima(self.max_p, self.max_d, self.max_q, self.criterion).fit(returns)

    def predict(self, history: foretest.History) -> foretest.Forecast:
        returns = history.returns.dropna()
        forecasts = pd.Series(np.expm1(self.model.predict(np.log1p(returns.to_numpy()))), returns.index)
        diagnostics = {
            "order": "({}, {}, {})".format(*self.model.order_),
            "adf_statistic": self.model.adf_statistic_,
            "adf_p": self.model.adf_p_,
        }
        return foretest.Forecast(forecasts, forecasts, diagnostics)
