"""Support vector machines that tune themselves, on one kernel or on a kernel for each view."""

import functools
import operator
import warnings
from collections.abc import Hashable, MutableMapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from foretest import Floats
from foretest_signals.choices import DEFAULT_KERNELS, GAMMAS, PENALTIES, VOCABULARY_SIZES
from foretest_signals.labels import binary_labels, called_labels
from foretest_signals.refining import around, refine
from foretest_signals.splitters import folds_of
from foretest_signals.svm.alignment import aligned_weights, common_scale, moments
from foretest_signals.svm.kernels import Geometry, Kernel, Matrix, kernel_grid
from foretest_signals.svm.search import Choice, Grid, first_best, joined_geometries, search
from foretest_signals.svm.views import EncodedFold, FoldedView, View


class _Term(NamedTuple):
    """One kernel of the fitted sum."""

    views: Sequence[int]
    size: int
    kernel: Kernel
    factor: float


class _SelfTuning(BaseEstimator):
    def __init__(
        self,
        views: Sequence[View] | None = None,
        *,
        kernels: Sequence[str] = DEFAULT_KERNELS,
        C: Sequence[float] = PENALTIES,
        gamma: Sequence[float] = GAMMAS,
        words: Sequence[int] = VOCABULARY_SIZES,
        cv: Any = 5,
        refine: int = 0,
        tol: float = 1e-3,
        memory: MutableMapping[Hashable, Any] | None = None,
    ) -> None:
        """`cv` is a number of forward folds, or any scikit-learn splitter. `refine` is the most refining rounds.

        Estimators that are given the same `memory` share the work on views that they have in common.
        """
        self.views, self.kernels, self.C, self.gamma, self.words = views, kernels, C, gamma, words
        self.cv, self.refine, self.tol, self.memory = cv, refine, tol, memory

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = all(view.kind == "words" for view in self._views)
        return tags

    @property
    def _views(self) -> Sequence[View]:
        return self.views or [View()]

    def _search(self, views: Sequence[FoldedView], grid: Grid) -> Choice:
        memory, key = {} if self.memory is None else self.memory, (*(view.key for view in views), grid)
        choice: Choice = memory[key] if key in memory else memory.setdefault(key, search(views, grid))
        return choice

    def _tune(self, views: Sequence[FoldedView], grid: Grid) -> tuple[list[_Term], float]:
        """The kernels to sum, and C. By default, one kernel on all the views side by side."""
        choice = self._search(views, grid)
        self.best_params_ = {"C": choice.penalty, **_described(choice, views)}
        self.best_score_, self.cv_scores_, self.n_rounds_ = choice.score, choice.scores.copy(), choice.rounds
        return [_Term(range(len(views)), choice.size, choice.kernel, 1.0)], choice.penalty

    def _grid(self) -> Grid:
        for name in ("C", "gamma", "words"):
            if not len(getattr(self, name)) or min(getattr(self, name)) <= 0:
                raise ValueError(f"{name} must be one or more numbers above 0, not {getattr(self, name)!r}.")
        kernels = kernel_grid(self.kernels, self.gamma)
        return Grid(tuple(sorted(map(float, self.C))), tuple(sorted(self.words)), kernels, self.tol, self.refine)

    def _folded(self, x: Any, y: Floats, grid: Grid) -> list[FoldedView]:
        folds = folds_of(self.cv, y)
        views = [FoldedView(view.kind, view.take(x), y, folds, grid.sizes[-1]) for view in self._views]
        for view in views:
            if view.kind == "words":
                check_non_negative(view.data, type(self).__name__)
        return views if self.memory is None else [self.memory.setdefault(view.key, view) for view in views]

    def _fit(self, x: Any, y: Floats, grid: Grid) -> Self:
        views = self._folded(x, y, grid)
        self._terms, penalty = self._tune(views, grid)

        kernel = sum(
            term.factor * _kernel_of([views[place].whole for place in term.views], term.size, term.kernel)
            for term in self._terms
        )
        path = grid._replace(penalties=(*(each for each in grid.penalties if each < penalty), penalty)).path(
            np.asarray(kernel), y
        )
        self.converged_ = bool(path.converged[-1])
        if not self.converged_:
            warnings.warn("The solver stopped early. Try smaller C or gamma.", ConvergenceWarning, stacklevel=2)
        self.support_ = np.flatnonzero(path.coefs[-1])
        self.dual_coef_, self.intercept_ = path.coefs[-1, self.support_], float(path.intercepts[-1])
        self.encoders_ = [view.whole.encoder for view in views]
        self._support_vectors = self._features([view.data[self.support_] for view in views])
        return self

    def _features(self, parts: Sequence[Any]) -> list[Floats]:
        """For each term."""
        return [
            np.hstack([self.encoders_[place].features(parts[place], term.size) for place in term.views])
            for term in self._terms
        ]

    def _decide(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        x = validate_data(self, X, accept_sparse="csr", reset=False)
        decisions = np.full(x.shape[0], self.intercept_)
        features = self._features([view.take(x) for view in self._views])
        for term, rows, support in zip(self._terms, features, self._support_vectors, strict=True):
            decisions += term.factor * (term.kernel(Geometry.between(rows, support)) @ self.dual_coef_)
        return decisions


class _Classifier(ClassifierMixin, _SelfTuning):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, labels = validate_data(self, X, y, accept_sparse="csr", ensure_min_samples=2)
        self.classes_, is_positive = binary_labels(labels)
        return self._fit(x, np.where(is_positive, 1.0, -1.0), self._grid())

    def decision_function(self, X: ArrayLike) -> Floats:
        return self._decide(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return called_labels(self._decide(X), self.classes_)


def _kernel_of(parts: Sequence[EncodedFold], size: int, kernel: Kernel) -> Matrix:
    return kernel(next(joined_geometries(parts, [size])))


def _described(choice: Choice, views: Sequence[FoldedView]) -> dict[str, Any]:
    available = [len(words.columns_) for view in views if (words := view.whole.encoder.words)]
    return {
        "kernel": choice.kernel.name,
        **({} if choice.kernel.gamma is None else {"gamma": choice.kernel.gamma}),
        **({"words": min(choice.size, max(available))} if available else {}),
    }


class TunedSVC(_Classifier):
    """One kernel on all the views side by side, chosen with C and the vocabulary size by cross-validation.

    Once fitted: `best_params_`, `best_score_`, `n_rounds_`, and `cv_scores_` by C, vocabulary size and kernel.
    """


class TunedSVR(RegressorMixin, _SelfTuning):
    """The same for epsilon-regression, scored by "mae", "rmse" or "r2". The target's range becomes 0 to 1."""

    def __init__(
        self,
        views: Sequence[View] | None = None,
        *,
        kernels: Sequence[str] = ("rbf",),
        C: Sequence[float] = PENALTIES,
        gamma: Sequence[float] = PENALTIES,
        epsilon: float = 0.01,
        scoring: str = "mae",
        cv: Any = 5,
        refine: int = 0,
        tol: float = 1e-3,
    ) -> None:
        self.views, self.kernels, self.C, self.gamma, self.epsilon = views, kernels, C, gamma, epsilon
        self.scoring, self.cv, self.refine, self.tol = scoring, cv, refine, tol

    words, memory = VOCABULARY_SIZES, None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.scoring not in ("mae", "rmse", "r2") or any(view.kind == "words" for view in self._views):
            raise ValueError("scoring must be 'mae', 'rmse' or 'r2', and no view may be of words, which need classes.")
        x, targets = validate_data(self, X, y, accept_sparse="csr", y_numeric=True, ensure_min_samples=2)
        grid = self._grid()._replace(epsilon=self.epsilon, scoring=self.scoring)
        return self._fit(x, np.asarray(targets, np.float64), grid)

    def predict(self, X: ArrayLike) -> Floats:
        return self._decide(X)


class MultiViewSVC(_Classifier):
    """A weighted sum of kernels, each the one that did best on its own view.

    Once fitted: `view_params_`, `weights_`, `best_params_` and `best_score_`.
    """

    def _tune(self, views: Sequence[FoldedView], grid: Grid) -> tuple[list[_Term], float]:
        choices = [self._search([view], grid) for view in views]
        y, folds = views[0].y, views[0].folds

        def scaled_kernels(parts: Sequence[EncodedFold]) -> tuple[list[Matrix], Floats]:
            kernels = [_kernel_of([part], c.size, c.kernel) for part, c in zip(parts, choices, strict=True)]
            scales = [common_scale(kernel) for kernel in kernels]
            return [kernel * scale for kernel, scale in zip(kernels, scales, strict=True)], np.array(scales)

        by_fold = [scaled_kernels([view.encoded[number] for view in views]) for number in range(len(folds))]
        # On held-out rows only: words picked for matching the training labels would always seem aligned there.
        evidence = [
            moments([kernel[:, len(train) :] for kernel in kernels], y[train], y[test])
            for (kernels, _), (train, test) in zip(by_fold, folds, strict=True)
        ]
        mixes = []
        for (kernels, scales), fold in zip(by_fold, folds, strict=True):
            inside = [e for e, other in zip(evidence, folds, strict=True) if np.isin(np.hstack(other), fold[0]).all()]
            weights = aligned_weights(inside, np.sign(scales)).tolist()
            mixes.append(functools.reduce(operator.add, map(operator.mul, kernels, weights)))

        def best_of(penalties: tuple[float, ...]) -> tuple[float, float]:
            own = grid._replace(penalties=penalties)
            accuracies = np.mean([own.held_out_scores(mix, y, fold) for mix, fold in zip(mixes, folds, strict=True)], 0)
            [best] = first_best(accuracies)
            return penalties[best], float(accuracies[best])

        (penalty, self.best_score_), _ = refine(
            best_of(grid.penalties), lambda best: best_of(around(best[0])), tuple, grid.rounds
        )

        _, scales = scaled_kernels([view.whole for view in views])
        self.weights_ = aligned_weights(evidence, np.sign(scales))
        self.view_params_ = [_described(choice, [view]) for choice, view in zip(choices, views, strict=True)]
        self.best_params_ = {"C": penalty}
        factors = (self.weights_ * scales).tolist()
        return [_Term([place], c.size, c.kernel, factors[place]) for place, c in enumerate(choices)], penalty
