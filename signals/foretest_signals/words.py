"""From word counts to features: chi-square selection and ltc weights."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from foretest import Floats


def document_counts(counts: sparse.csr_array, is_positive: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """For each word, the documents that hold it, and the positive ones among them."""
    present = sparse.csr_array(((counts.data > 0).astype(np.float64), counts.indices, counts.indptr), counts.shape)
    return present.T @ np.ones(len(is_positive)), present.T @ is_positive.astype(np.float64)


def chi_square(holding: Floats, positive_holding: Floats, is_positive: NDArray[np.bool_]) -> Floats:
    """Of each word's 2 x 2 table of presence against the label; 0 where a margin is empty."""
    documents, positives = len(is_positive), float(is_positive.sum())
    margins = holding * (documents - holding) * positives * (documents - positives)
    scores: Floats = documents * (documents * positive_holding - holding * positives) ** 2 / np.maximum(margins, 1)
    return scores


def unit_rows(weights: Floats) -> Floats:
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    scaled: Floats = weights / np.where(lengths > 0, lengths, 1)
    return scaled


class LtcWords(TransformerMixin, BaseEstimator):
    """Keeps the `words` columns of a count matrix that best tell two classes apart, with ltc weights.

    Columns come out best first, ties in their original order. A word in no training row is never kept.
    """

    def __init__(self, words: int = 1000) -> None:
        self.words = words

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.target_tags.required = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        counts, labels = validate_data(self, X, y, accept_sparse="csr")
        check_non_negative(counts, type(self).__name__)
        return self.select(sparse.csr_array(counts), labels == np.unique(labels)[-1])

    def select(self, counts: sparse.csr_array, is_positive: NDArray[np.bool_]) -> Self:
        """`fit`, for input that has been checked."""
        holding, positive_holding = document_counts(counts, is_positive)
        seen = np.flatnonzero(holding)
        scores = chi_square(holding[seen], positive_holding[seen], is_positive)
        best = np.argsort(-scores, kind="stable")[: self.words]
        self.columns_, self.chi_square_ = seen[best], scores[best]
        self.idf_ = np.log(len(is_positive) / holding[self.columns_])
        return self

    def weigh(self, counts: sparse.csr_array) -> Floats:
        """(1 + ln tf) x ln(N / df), not yet scaled, so that any smaller vocabulary is its first columns."""
        kept = counts[:, self.columns_].astype(np.float64)
        kept.eliminate_zeros()
        kept.data = (1 + np.log(kept.data)) * self.idf_[kept.indices]
        weights: Floats = kept.toarray()
        return weights

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return unit_rows(self.weigh(sparse.csr_array(validate_data(self, X, accept_sparse="csr", reset=False))))
