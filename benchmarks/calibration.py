"""How often the verdict claims an edge, with none planted and with some: python benchmarks/calibration.py [MARKETS]

Each market has 37 correlated stocks and 182 test days. Twenty signals trade in a basket under A-share rules.
"""

import sys

import joblib
import numpy as np
import pandas as pd

import foretest
from foretest.data.dataset import Dataset
from foretest.evaluation.daily import by_date, daily_table
from foretest.evaluation.edge import edge_p_values
from foretest.evaluation.ranks import critical_difference, rank
from foretest.trading.contest import Run

STOCKS, WARM_UP, TEST_DAYS, ALPHA = 37, 120, 182, 0.05
WINDOWS = (1, 2, 5, 10, 20, 60, 120)
COINS = 6


def claims(seed: int, strength: float) -> tuple[bool, bool, bool]:
    """Whether the verdict finds an edge; whether it does for the slowest reversal alone; whether Nemenyi parts two."""
    market = foretest.generate_market(stocks=STOCKS, days=WARM_UP + TEST_DAYS + 1, signal_strength=strength, seed=seed)
    returns = pd.DataFrame(market.returns())
    trends = [returns.rolling(window, min_periods=1).mean().to_numpy() for window in WINDOWS]
    coins = np.random.default_rng(seed).normal(size=(COINS, *returns.shape))
    held = ((np.array([*coins, *trends, *(-trend for trend in trends)]) > 0) & market.has_bar)[:, WARM_UP:]
    statements = foretest.Backtester(market, cash=1e7, first_day=WARM_UP).run_weights(held / STOCKS, jobs=1)
    runs = [Run("basket", str(n), False, foretest.Accounts(), each, False, False) for n, each in enumerate(statements)]
    dataset = Dataset(market, None, None, pd.Series(0.0, market.dates), True, {}, [])
    corrected, alone = edge_p_values(by_date(daily_table(runs, dataset, False), "active").to_numpy(), seed)
    by_stock = (held[:, :-1] * np.nan_to_num(returns.to_numpy()[WARM_UP + 1 :])).mean(axis=1).T
    spread = np.ptp(rank(pd.DataFrame(by_stock), True).mean().to_numpy())
    return corrected.min() <= ALPHA, alone[-1] <= ALPHA, spread > critical_difference(len(held), STOCKS, ALPHA)


def main() -> None:
    markets = int(sys.argv[1]) if sys.argv[1:] else 1_000
    print("| Planted | Markets | Any edge | 120-day reversal, uncorrected | Nemenyi on AR |\n" + "|---" * 5 + "|")
    for strength, count in ((0, markets), *((strength, markets // 5) for strength in (0.03, 0.06, 0.1, 0.15))):
        found = joblib.Parallel(-1)(joblib.delayed(claims)(seed, strength) for seed in range(count))
        print(
            f"| {strength} | {count:,} | {' | '.join(f'{rate:.1%}' for rate in np.mean(found, axis=0))} |", flush=True
        )


if __name__ == "__main__":
    main()
