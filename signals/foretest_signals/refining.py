"""The refining search: after a coarse grid, ever again the grid from half to one and a half times the best."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from sklearn.model_selection import GridSearchCV, ParameterGrid

Best = TypeVar("Best")


def around(value: float) -> tuple[float, ...]:
    return tuple(dict.fromkeys(float(f"{value * tenths / 10:.12g}") for tenths in range(5, 16)))


def refine(
    best: Best, search_near: Callable[[Best], Best], place: Callable[[Best], object], rounds: int
) -> tuple[Best, int]:
    """The best once its `place` stops moving or the rounds are spent, and the rounds that took."""
    for done in range(1, rounds + 1):
        before, best = best, search_near(best)
        if place(best) == place(before):
            return best, done
    return best, rounds


class RefiningSearchCV(GridSearchCV):
    """`GridSearchCV` that then refines each parameter whose values are floats. Ties go to the smaller values."""

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping[str, Sequence[Any]],
        *,
        rounds: int = 100,
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(estimator, param_grid, scoring=scoring, cv=cv, n_jobs=n_jobs, error_score="raise")
        self.rounds = rounds

    def _run_search(self, evaluate_candidates: Callable[..., Any], **context: Any) -> None:
        floats = {name for name, values in self.param_grid.items() if any(isinstance(v, float) for v in values)}

        def best_of(grid: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
            candidates = list(ParameterGrid(grid))
            scores = evaluate_candidates(candidates)["mean_test_score"]
            latest = np.nan_to_num(scores[-len(candidates) :], nan=-np.inf)
            self._winner = len(scores) - len(candidates) + int(latest.argmax())
            best: dict[str, Any] = candidates[latest.argmax()]
            return best

        def near(best: dict[str, Any]) -> dict[str, Any]:
            refined = {name for name in floats if isinstance(best[name], int | float)}
            return best_of({name: around(value) if name in refined else [value] for name, value in best.items()})

        _, self.n_rounds_ = refine(best_of(self.param_grid), near, dict, self.rounds)

    def _select_best_index(self, *args: Any) -> int:
        return self._winner
