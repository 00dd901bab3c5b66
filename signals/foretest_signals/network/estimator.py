"""The text-network logistic model as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, stats
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from foretest import Floats
from foretest_signals.choices import SMOOTHINGS
from foretest_signals.labels import binary_labels, called_labels
from foretest_signals.network.solver import logistic_path
from foretest_signals.refining import around, refine
from foretest_signals.splitters import folds_of
from foretest_signals.words import chi_square, document_counts

_SHARES = tuple(np.geomspace(1, 0.02, 20).tolist())  # of the smallest lambda1 that keeps every word out


def word_links(standardised: Floats, level: float, signed: bool) -> Floats:
    """1 where two columns' Pearson correlation is significantly positive and, if `signed`, -1 where negative."""
    rows = len(standardised)
    t = stats.t.isf(level / (1 + signed), max(rows - 2, 1))
    correlations = standardised.T @ standardised / rows
    links = np.sign(correlations) * ((np.abs(correlations) if signed else correlations) > t / np.sqrt(rows - 2 + t**2))
    np.fill_diagonal(links, 0)
    return np.asarray(links)


class _Screened:
    """The words, their scale and their network, from some training rows."""

    def __init__(self, model: "NetworkLogistic", counts: sparse.csr_array, y: Floats) -> None:
        holding, positive_holding = document_counts(counts, y > 0)
        scores = chi_square(holding, positive_holding, y > 0)
        kept = np.flatnonzero((holding >= model.min_share * len(y)) & (scores >= stats.chi2.isf(model.level, 1)))
        kept = kept[np.argsort(-scores[kept], kind="stable")[: model.most_words]]
        self.columns = kept[counts[:, kept].toarray().std(axis=0) > 0]
        values = counts[:, self.columns].toarray()
        self.mean, self.scale = values.mean(axis=0), values.std(axis=0)
        self._x, self._y = self.standardise(counts), y
        self.links = word_links(self._x, model.link_level, model.signed)
        self.largest_penalty = float(np.abs(self._x.T @ (y - y.mean())).max(initial=0)) / len(y)
        self._gamma = np.inf if model.penalty == "lasso" else model.gamma

    def standardise(self, counts: sparse.csr_array) -> Floats:
        return np.asarray((counts[:, self.columns].toarray() - self.mean) / self.scale)

    def path(self, shares: Sequence[float], smoothing: float) -> tuple[Floats, int]:
        if np.ptp(self._y) == 0:
            return np.tile(np.append(np.zeros(len(self.columns)), 2 * self._y[0] - 1), (len(shares), 1)), len(shares)
        laplacian = np.diag(np.abs(self.links).sum(axis=1)) - self.links
        # A hair more, so that rounding lets no word in at the largest.
        penalties = [share * self.largest_penalty * (1 + 1e-9) for share in shares]
        return logistic_path(self._x, self._y, smoothing * laplacian, penalties, self._gamma)


class _Choice(NamedTuple):
    share: float
    smoothing: float
    auc: float


class NetworkLogistic(ClassifierMixin, BaseEstimator):
    """On documents x word counts. With `lambda2=[0]` it is plain MCP-logistic, or with `penalty="lasso"` the Lasso.

    Once fitted: `columns_` (the words kept), `coef_` (on their standardised counts), `links_`, `best_params_`,
    `best_score_` (AUC), and `saturated_`, true if the fit stopped because it parted the classes.
    """

    def __init__(
        self,
        *,
        penalty: str = "mcp",
        gamma: float = 2.7,
        lambda2: Sequence[float] = SMOOTHINGS,
        min_share: float = 0.05,
        level: float = 0.05,
        most_words: int = 200,
        link_level: float = 0.05,
        signed: bool = False,
        cv: Any = 3,
        refine: int = 0,
    ) -> None:
        self.penalty, self.gamma, self.lambda2, self.cv, self.refine = penalty, gamma, lambda2, cv, refine
        self.min_share, self.level, self.most_words = min_share, level, most_words
        self.link_level, self.signed = link_level, signed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.classifier_tags.multi_class, tags.classifier_tags.poor_score = False, True  # it screens on presence
        return tags

    def _tune(self, counts: sparse.csr_array, y: Floats) -> _Choice:
        """Ties go to the larger lambda1. A fold whose held-out rows are of one class has no AUC, and no say."""
        folds = [(_Screened(self, counts[a], y[a]), b) for a, b in folds_of(self.cv, y) if np.ptp(y[b])]

        def best_of(shares: Sequence[float], smoothings: Sequence[float]) -> _Choice:
            steps = _path_through(shares)
            areas = np.zeros((len(shares), len(smoothings)))
            for screened, test in folds:
                x, up = screened.standardise(counts[test]), y[test] > 0
                for place, smoothing in enumerate(smoothings):
                    ranks = stats.rankdata(screened.path(steps, smoothing)[0][-len(shares) :, :-1] @ x.T, axis=1)
                    areas[:, place] += (ranks[:, up].mean(axis=1) - (up.sum() + 1) / 2) / (~up).sum() / len(folds)
            row, column = divmod(int(areas.round(12).argmax()), len(smoothings))
            return _Choice(shares[row], smoothings[column], float(areas[row, column]) if folds else np.nan)

        def near(best: _Choice) -> _Choice:
            return max(best, best_of(around(best.share)[::-1], around(best.smoothing)), key=lambda choice: choice.auc)

        return refine(best_of(_SHARES, sorted(self.lambda2)), near, tuple, self.refine)[0]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.penalty not in ("mcp", "lasso"):
            raise ValueError(f"penalty must be 'mcp' or 'lasso', not {self.penalty!r}.")
        x, labels = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, ensure_min_samples=2)
        self.classes_, is_positive = binary_labels(labels)
        check_non_negative(x, type(self).__name__)
        counts, targets = sparse.csr_array(x), is_positive.astype(np.float64)
        share, smoothing, self.best_score_ = self._tune(counts, targets)
        self._screened, steps = _Screened(self, counts, targets), _path_through([share])
        path, solved = self._screened.path(steps, smoothing)
        self.coef_, self.intercept_, self.saturated_ = path[-1, :-1], float(path[-1, -1]), solved < len(steps)
        self.columns_, self.links_ = self._screened.columns, self._screened.links
        self.best_params_ = {"lambda1": share * self._screened.largest_penalty, "lambda2": smoothing}
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        counts = sparse.csr_array(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))
        return np.asarray(self._screened.standardise(counts) @ self.coef_ + self.intercept_)

    def predict_proba(self, X: ArrayLike) -> Floats:
        return np.asarray(expit(np.outer(self.decision_function(X), [-1, 1])))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return called_labels(self.decision_function(X), self.classes_)


def _path_through(shares: Sequence[float]) -> list[float]:
    """MCP has many local minima, so a penalty is always reached by the same steps from the largest."""
    return [*(share for share in _SHARES if share > shares[0]), *shares]
