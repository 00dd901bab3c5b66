"""The text-network logistic model, as a signal."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy import sparse

import foretest
from foretest_signals.choices import SMOOTHINGS, Some
from foretest_signals.tuned_signal import TunedSignal

Share = Annotated[float, Field(gt=0, le=1)]


@dataclass(kw_only=True, eq=False)
class TextNetwork(TunedSignal):
    """Sparse logistic regression on each week's words, smoothed over the network of words that occur together."""

    model: Literal["network", "mcp", "lasso"] = "network"
    period: Literal["day", "week", "month"] = "week"
    lag: PositiveInt = 1
    min_share: Share = 0.05
    level: Share = 0.05
    most_words: Annotated[int, Field(ge=1, le=5000)] = 200
    link_level: Share = 0.05
    signed: bool = False
    gamma: Annotated[float, Field(gt=1)] = 2.7
    lambda2: Some[NonNegativeFloat] = SMOOTHINGS

    uses_news = "words"
    usual_folds = 3

    def __post_init__(self) -> None:
        self.outcome = foretest.Outcome(period=self.period, lag=self.lag)

    def _documents(self, history: foretest.History) -> foretest.WordCounts:
        """One for each period that has ended on a day with a bar."""
        daily, ends = history.word_counts(), history.calendar[self.outcome.period_ends(history.calendar)]
        dates = ends.intersection(daily.dates)
        own_ends = pd.Series(ends, ends).reindex(daily.dates, method="bfill")
        days, rows = np.flatnonzero(own_ends.isin(dates)), dates.get_indexer(pd.Index(own_ends))
        summing = sparse.csr_array((np.ones(len(days)), (rows[days], days)), shape=(len(dates), len(daily.dates)))
        return foretest.WordCounts(summing @ daily.matrix, dates, daily.words)

    def fit(self, history: foretest.History) -> None:
        from foretest_signals.network import NetworkLogistic

        documents = self._documents(history)
        known = documents.dates.isin(history.target.index)
        splitter = self.cross_validation(known.sum(), history.seed)
        if not documents.matrix[known].nnz:
            raise foretest.NotEnoughHistory("it has no news in the training period")
        keys = ("min_share", "level", "most_words", "link_level", "signed", "gamma", "refine")
        self.fitted = NetworkLogistic(
            penalty="lasso" if self.model == "lasso" else "mcp",
            lambda2=self.lambda2 if self.model == "network" else [0.0],
            cv=splitter,
            **{name: getattr(self, name) for name in keys},
        ).fit(documents.matrix[known], np.where(history.target[documents.dates[known]] > 0, 1, -1))
        self._words = documents.words

    def _facts(self) -> dict[str, Any]:
        model = self.fitted
        words, links = self._words[model.columns_].tolist(), np.argwhere(np.triu(model.links_))
        return {
            **model.best_params_,
            "cv_auc": model.best_score_,
            "words_screened": len(words),
            "words_used": int(np.count_nonzero(model.coef_)),
            "density": 2 * len(links) / max(len(words) * (len(words) - 1), 1),
            "network": {"words": words, "coefficients": model.coef_.tolist(), "links": links.tolist()},
        }

    def predict(self, history: foretest.History) -> foretest.Forecast:
        documents, notes = self._documents(history), []
        if self.fitted.saturated_:
            notes.append("its words part the training periods exactly, so the fit was stopped; expect overfitting")
        if not self.fitted.coef_.any():
            notes.append("no word was kept, so it always calls the commoner direction")
        scores = self.fitted.decision_function(documents.matrix[:, : len(self._words)])
        return foretest.Forecast(pd.Series(scores, documents.dates), diagnostics=self._facts(), notes=notes)
