"""run.json: what was run, on what, with what."""

import datetime as dt
import json
import platform
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from foretest.config import Config
from foretest.data.dataset import Dataset
from foretest.forecast.schedule import SignalPlan
from foretest.report.rounds import Round
from foretest.trading.contest import StrategyPlan

FORMAT_VERSION = 1
_PACKAGES = (
    *("foretest", "arch", "backtrader", "empyrical-reloaded", "numba", "numpy", "pandas", "pluggy", "pyarrow"),
    *("jieba", "rjieba", "scikit-learn", "scipy", "statsmodels", "stopwords-zh"),
)


def plain(value: object) -> Any:
    """What `json` should write for a value that it does not know."""
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return "<DataFrame>" if isinstance(value, pd.DataFrame) else str(value)


def resolved_config(config: Config, signals: Sequence[SignalPlan], strategies: Sequence[StrategyPlan]) -> Any:
    """The config with every default filled in and every path made whole."""
    resolved = dict(config)
    resolved["signals"] = {plan.name: {"use": plan.use, **plan.parameters} for plan in signals}
    resolved["strategies"] = {
        plan.name: {
            "use": plan.host.use,
            **plan.host.parameters,
            "signals": plan.signals,
            "baselines": [{"use": each.use, "name": each.name, **each.parameters} for each in plan.baselines],
        }
        for plan in strategies
    }
    return json.loads(json.dumps(resolved, default=plain))


def make_record(
    config: Mapping[str, Any],
    dataset: Dataset,
    rounds: Sequence[Round],
    hashes: Mapping[str, str],
    plugins: Iterable[str],
) -> dict[str, Any]:
    days = dataset.market.dates.strftime("%Y-%m-%d")
    periods = {
        each.point.suffix: {
            "test_start": days[each.split.last_training_day + 1],
            "training_days": each.split.last_training_day + 1,
            "test_days": each.split.last_day - each.split.last_training_day,
        }
        for each in rounds
    }
    return {
        "format_version": FORMAT_VERSION,
        "created": dt.datetime.now().astimezone().isoformat(timespec="seconds"),
        "seed": config["seed"],
        "config": config,
        "data": {
            "generated": dataset.generated,
            "stocks": len(dataset.market.symbols),
            "first_day": days[0],
            "last_day": days[-1],
            **(periods.get("") or {"splits": periods}),
        },
        "data_hashes": {**dataset.hashes, **hashes},
        "versions": {
            "python": platform.python_version(),
            **{name: version(name) for name in (*_PACKAGES, *plugins)},
        },
    }
