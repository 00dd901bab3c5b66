"""Return and risk of each account."""

import empyrical
import numpy as np
import pandas as pd

from foretest.data.market import Floats
from foretest.trading.statement import Statement

DAYS_A_YEAR = 250
METRIC_COLUMNS = (
    "ar",
    "av",
    "mdd",
    "sharpe",
    "cagr",
    "total_return",
    "exposure",
    "fills",
    "fees",
    "refusals",
    "dividend_tax",
    "slippage",
    "turnover",
    "cost_drag",
)


def performance(returns: Floats, risk_free: Floats | float = 0.0) -> dict[str, Floats]:
    """Metrics of days x accounts simple returns. `risk_free` is annual, one rate or one for each day."""
    daily_risk_free = np.reshape(risk_free, (-1, 1)) / DAYS_A_YEAR
    sharpe = empyrical.sharpe_ratio(returns - daily_risk_free, annualization=DAYS_A_YEAR)
    return {
        "ar": DAYS_A_YEAR * returns.mean(axis=0),  # empyrical's annual_return is the CAGR
        "av": empyrical.annual_volatility(returns, annualization=DAYS_A_YEAR),
        "mdd": np.abs(empyrical.max_drawdown(returns)),
        "sharpe": np.where(returns.any(axis=0), sharpe, np.nan),
        "cagr": empyrical.annual_return(returns, annualization=DAYS_A_YEAR),
        "total_return": empyrical.cum_returns_final(returns),
    }


def account_metrics(statement: Statement, risk_free: Floats | float) -> pd.DataFrame:
    def total(log: np.ndarray, weights: Floats | None = None) -> np.ndarray:
        by_stock = np.bincount(log["stock"], weights, len(statement.symbols))
        return by_stock if statement.per_stock else by_stock.sum(keepdims=True)

    return pd.DataFrame(
        {
            "symbol": statement.accounts,
            **performance(statement.returns, risk_free),
            "exposure": (1 - statement.cash / statement.equity).mean(axis=0),
            "fills": total(statement.fill_log),
            "fees": total(statement.fill_log, statement.fill_log["fees"]).astype(np.float64),
            "dividend_tax": statement.dividend_tax if statement.per_stock else statement.dividend_tax.sum(),
            "slippage": statement.balances["slippage"].sum(axis=0),
            "turnover": DAYS_A_YEAR * (statement.traded / statement.equity_before).mean(axis=0) / 2,
            "cost_drag": DAYS_A_YEAR * (statement.costs / statement.equity_before).mean(axis=0),
            "refusals": total(statement.refusal_log),
        }
    )
