"""The scores and trades under each split of a study, and the sweep points behind their names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from foretest.forecast.scores import Scores
from foretest.forecast.split import Split
from foretest.sweeps import Point
from foretest.trading.contest import Run


@dataclass(frozen=True, eq=False)
class Round:
    point: Point
    split: Split
    scores: list[Scores]
    runs: list[Run]
    reruns: pd.DataFrame
    """The same runs' metrics under the other rules."""

    @classmethod
    def named(
        cls, point: Point, split: Split, scores: Sequence[Scores], runs: Sequence[Run], reruns: pd.DataFrame
    ) -> "Round":
        """With the split's point added to the name of each signal and strategy."""
        suffix = point.suffix
        named = [
            replace(run, strategy=run.strategy + suffix, signal=run.signal + suffix * (not run.is_baseline))
            for run in runs
        ]
        names = {"strategy": [run.strategy for run in named], "signal": [run.signal for run in named]}
        return cls(
            point,
            split,
            [replace(each, name=each.name + suffix) for each in scores],
            named,
            pd.DataFrame(names).join(reruns, how="inner"),
        )


def sweep_table(signals: Sequence[Point], strategies: Sequence[Point], rounds: Sequence[Round]) -> pd.DataFrame:
    rows = [
        (kind, point.name + each.point.suffix, point.table, key, label)
        for kind, points in (("signal", signals), ("strategy", strategies))
        for point in points
        for each in rounds
        for key, label in (*point.labels.items(), *((f"split.{k}", v) for k, v in each.point.labels.items()))
    ]
    return pd.DataFrame(rows, columns=["kind", "name", "table", "key", "value"])
