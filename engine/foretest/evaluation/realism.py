"""The price of realism: every strategy again, under the rules that the study did not use."""

from collections.abc import Mapping, Sequence

import pandas as pd

from foretest.config import Config
from foretest.data.dataset import Dataset
from foretest.errors import InputError
from foretest.evaluation.metrics import performance
from foretest.forecast.scores import Scores
from foretest.forecast.split import Split
from foretest.trading.contest import Contest, Run, StrategyPlan
from foretest.trading.rules import Rules

_COLUMNS = ["rules", "fill", "ar", "av", "mdd", "sharpe"]


def rerun_under_other_rules(
    config: Config,
    dataset: Dataset,
    split: Split,
    plans: Sequence[StrategyPlan],
    scores: Mapping[str, Scores],
    runs: Sequence[Run],
) -> pd.DataFrame:
    """A row for each run, in the same accounts; means where each stock has one."""
    is_real = config.market.rules == "china"
    other = {"rules": "frictionless", "fill": "close"} if is_real else {"rules": "china", "fill": "next_open"}
    if not runs or not config.evaluation.other_rules:
        return pd.DataFrame(columns=_COLUMNS)
    rules = Rules.from_config(config.market.model_copy(update=other))
    try:
        contest = Contest(dataset, rules, config.market.cash, split.last_training_day, config.seed)
    except InputError:  # the real fees of those years are not known
        return pd.DataFrame(columns=_COLUMNS)
    accounts = {run.strategy: run.accounts for run in runs}
    risk_free = dataset.risk_free.to_numpy()[split.last_training_day + 1 :]
    rows = [
        {**other, **pd.DataFrame(performance(run.statement.returns, risk_free)).mean().to_dict()}
        for plan in plans
        for run in contest.run(plan, scores, accounts[plan.name])
    ]
    return pd.DataFrame(rows)[_COLUMNS]
