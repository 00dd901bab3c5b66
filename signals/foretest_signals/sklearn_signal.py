"""Any scikit-learn classifier or regressor on lagged features, as a signal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt

import foretest
from foretest_signals.choices import Some
from foretest_signals.market_view import market_view, reads_news, require_rows
from foretest_signals.tuned_signal import TunedSignal


@dataclass(kw_only=True, eq=False)
class Sklearn(TunedSignal):
    """A scikit-learn classifier or regressor, by import path, on lagged features."""

    estimator: Any
    params: dict[str, Any] | None = None
    features: Some[str] = ("return",)
    lags: PositiveInt = 5
    horizon: PositiveInt = 1
    scale: bool = True
    tune: dict[str, Some[Any]] | None = None

    def __post_init__(self) -> None:
        from sklearn.base import clone, is_classifier, is_regressor
        from sklearn.model_selection import ParameterGrid

        self.outcome, given = foretest.Outcome(horizon=self.horizon), self.estimator
        self.uses_news = reads_news(self.features)
        given = foretest.import_class(given, "estimator") if isinstance(given, str) else given
        try:
            params = self.params or {}
            self._model = given(**params) if isinstance(given, type) else clone(given).set_params(**params)
            self._classifies = is_classifier(self._model)
            if not self._classifies and not is_regressor(self._model):
                raise TypeError("it is no classifier or regressor")
            for point in ParameterGrid({name: list(values) for name, values in (self.tune or {}).items()}):
                tried = clone(self._model).set_params(**point)
                if hasattr(tried, "_parameter_constraints"):
                    tried._validate_params()
        except (TypeError, ValueError, AttributeError) as error:
            raise foretest.InputError(f"estimator {self.estimator!r}: {error}") from None

    def _pipeline(self, seed: int, y: np.ndarray) -> Any:
        from sklearn.pipeline import Pipeline
        from sklearn.preprocessing import StandardScaler

        from foretest_signals.refining import RefiningSearchCV

        unseeded = [key for key, value in self._model.get_params().items() if "random_state" in key and value is None]
        model = self._model.set_params(**dict.fromkeys(unseeded, seed))
        pipeline = Pipeline([("scale", StandardScaler() if self.scale else None), ("model", model)])
        if not self.tune:
            return pipeline
        splitter = self.cross_validation(len(y), seed)
        folds = [(train, test) for train, test in splitter.split(y) if len(np.unique(y[train])) > 1]
        grid = {f"model__{name}": list(values) for name, values in self.tune.items()}
        scoring = "accuracy" if self._classifies else "neg_mean_squared_error"
        return RefiningSearchCV(pipeline, grid, rounds=self.refine, scoring=scoring, cv=folds) if folds else pipeline

    def fit(self, history: foretest.History) -> None:
        view, target = market_view(history, self.features, self.lags, 1).align(history.target, "inner", axis="index")
        require_rows(len(view))
        y = np.where(target > 0, 1, -1) if self._classifies else target.to_numpy()
        if np.ptp(y) == 0:
            raise foretest.NotEnoughHistory("every training day went the same way")
        self.model = self._pipeline(history.seed, y).fit(view.to_numpy(), y)

    def predict(self, history: foretest.History) -> foretest.Forecast:
        view, model = market_view(history, self.features, self.lags, 1), self.model
        x = view.to_numpy()
        if self._classifies and hasattr(model, "predict_proba"):
            values = model.predict_proba(x)[:, 1] - 0.5
        else:
            values = getattr(model, "decision_function", model.predict)(x)
        scores = pd.Series(np.ravel(values), view.index)
        chosen = {name.removeprefix("model__"): value for name, value in getattr(model, "best_params_", {}).items()}
        return foretest.Forecast(scores, None if self._classifies else scores, chosen)
