"""Running each strategy table once for each of its signals and baselines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from foretest.data.dataset import Dataset
from foretest.data.market import Floats
from foretest.errors import blame
from foretest.forecast.scores import Scores
from foretest.progress import track
from foretest.sweeps import Point
from foretest.trading.backtest import Backtester
from foretest.trading.rules import Rules
from foretest.trading.statement import Statement
from foretest.trading.strategy import Accounts, PanelStrategy


@dataclass(frozen=True)
class Entry:
    name: str
    use: str
    cls: type[PanelStrategy]
    parameters: Mapping[str, Any]

    @property
    def p(self) -> SimpleNamespace:
        return SimpleNamespace(**self.parameters)


@dataclass(frozen=True)
class StrategyPlan:
    """A [strategies.NAME] table, or one point of its sweep, checked."""

    point: Point
    host: Entry
    signals: list[str]
    baselines: list[Entry]
    baselines_named: bool
    """False if they are the defaults."""

    @property
    def name(self) -> str:
        return self.point.name

    def contenders(self, accounts: Accounts) -> list[str | Entry]:
        """Signals by name, then the strategies that need none."""
        # An index is a portfolio, so it does not stand beside single stocks unless asked for.
        with_index = self.baselines_named or not accounts.per_stock
        own: Sequence[str | Entry] = self.signals if self.host.cls.uses_signals else [self.host]
        return [*own, *(entry for entry in self.baselines if with_index or not entry.cls.holds_benchmark)]


@dataclass(frozen=True, eq=False)
class Run:
    strategy: str
    signal: str
    is_baseline: bool
    accounts: Accounts
    statement: Statement


class Contest:
    def __init__(self, dataset: Dataset, rules: Rules, cash: float, first_day: int, seed: int) -> None:
        self._benchmark, self._seed = dataset.benchmark, seed
        self._stocks = Backtester(dataset.market, rules, cash=cash, first_day=first_day)
        self._scores: dict[str, Scores] = {}

    def run(self, plan: StrategyPlan, scores: Sequence[Scores]) -> Iterator[Run]:
        self._scores = {each.name: each for each in scores}
        with blame(f"strategies.{plan.name}"):
            accounts = plan.host.cls.accounts(plan.host.p, plan.signals, partial(self._trial, plan))
        contenders = plan.contenders(accounts)
        for contender in track(contenders, "Trading", len(contenders)):
            name = contender if isinstance(contender, str) else contender.name
            with blame(f"strategies.{plan.name} with {name}"):
                statement = self._backtest(plan.host, contender, accounts)
            yield Run(plan.name, name, not isinstance(contender, str), accounts, statement)

    def _trial(self, plan: StrategyPlan, accounts: Accounts) -> dict[str, pd.DataFrame]:
        returns = {}
        for contender in plan.contenders(accounts):
            if isinstance(contender, str) or not contender.cls.holds_benchmark:
                done = self._backtest(plan.host, contender, accounts)
                name = contender if isinstance(contender, str) else contender.name
                returns[name] = pd.DataFrame(done.returns, done.dates[1:], list(done.accounts))
        return returns

    def _backtest(self, host: Entry, contender: str | Entry, accounts: Accounts) -> Statement:
        stocks = self._stocks
        if isinstance(contender, str):
            return stocks.run(host.cls, self._scores[contender].held(), params=host.parameters, accounts=accounts)
        if contender.cls.holds_benchmark:
            assert self._benchmark is not None
            rules = Rules.frictionless("close")
            index = Backtester(self._benchmark, rules, cash=stocks.cash, first_day=stocks.first_day)
            return index.run(contender.cls, params=contender.parameters)
        scores = self._own_scores(contender)
        # A baseline with scores takes a signal's place, so that top_k is compared with k random stocks.
        trader = host if scores is not None and host.cls.uses_signals else contender
        return stocks.run(trader.cls, scores, params=trader.parameters, accounts=accounts)

    def _own_scores(self, entry: Entry) -> Floats | None:
        market, days = self._stocks.market, slice(self._stocks.first_day, None)
        scores = entry.cls.own_scores(entry.p, market, self._seed)
        return None if scores is None else np.where(market.has_bar[days], scores[days], np.nan)
