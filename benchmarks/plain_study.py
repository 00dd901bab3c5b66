"""The seven-model study of one stock in plain jieba, scikit-learn and statsmodels.

It is written to be quick, not naive: each article is segmented once, each fold's features are made once for
the whole grid, and the multi-view models reuse the single-view searches.
"""

import itertools
import re
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import jieba
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import nnls
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import TimeSeriesSplit
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.stattools import adfuller
from stopwords import stopwords

from foretest_signals.choices import GAMMAS, PENALTIES, VOCABULARY_SIZES

KERNELS: list[dict[str, Any]] = [{"kernel": "linear"}, *({"kernel": "rbf", "gamma": gamma} for gamma in GAMMAS)]
Features = Callable[[int, int], np.ndarray]
"""Every row's features, given how many first rows train and the vocabulary size."""


def daily_counts(texts: Iterable[str], days: np.ndarray, length: int) -> tuple[Any, np.ndarray]:
    jieba.setLogLevel("WARNING")
    stops = {" ", *(word.lower() for word in stopwords("baidu"))}

    def words(text: str) -> list[str]:
        cut = map(str.lower, jieba.cut(re.sub("[^\u4e00-\u9fd5a-zA-Z0-9]+", " ", text)))
        return [word for word in cut if word not in stops and not word.isdigit()]

    vectorizer = CountVectorizer(analyzer=words)
    counts = vectorizer.fit_transform(texts)
    by_day = sparse.csr_array((np.ones(len(days)), (days, np.arange(len(days)))), shape=(length, len(days)))
    return sparse.csr_array(by_day @ counts), vectorizer.get_feature_names_out()


def _word_features(counts: Any, y: np.ndarray) -> Features:
    @cache
    def features(rows: int, size: int) -> np.ndarray:
        present, up = counts[:rows] > 0, y[:rows] > 0
        a, b = present[up].sum(axis=0).astype(float), present[~up].sum(axis=0).astype(float)
        c, d = up.sum() - a, (~up).sum() - b
        chi = rows * (a * d - b * c) ** 2 / np.maximum((a + b) * (a + c) * (b + d) * (c + d), 1)
        kept = np.argsort(-np.where(a + b > 0, chi, -1), kind="stable")[:size]
        tf = counts[:, kept].toarray()
        return np.asarray(normalize(np.where(tf > 0, 1 + np.log(tf.clip(1)), 0) * np.log(rows / (a + b)[kept].clip(1))))

    return features


def _number_features(values: np.ndarray) -> Features:
    return lambda rows, size: values / np.abs(values[:rows]).max(axis=0)


def _search(features: Features, sizes: Iterable[int], y: np.ndarray, folds: list[Any]) -> tuple[float, int, Any]:
    def accuracy(choice: tuple[float, int, Any]) -> float:
        penalty, size, kernel = choice
        scores = []
        for train, test in folds:
            x = features(len(train), size)
            scores.append(SVC(C=penalty, **kernel).fit(x[train], y[train]).score(x[test], y[test]))
        return round(float(np.mean(scores)), 12)

    best: tuple[float, int, Any] = max(itertools.product(PENALTIES, sizes, KERNELS), key=accuracy)
    return best


def _multi_view(views: list[tuple[Features, int, Any]], y: np.ndarray, folds: list[Any], rows: int) -> np.ndarray:
    def kernels(rows: int) -> np.ndarray:
        made = []
        for features, size, chosen in views:
            x = features(rows, size)
            k = pairwise_kernels(x, x[:rows], metric=chosen["kernel"], filter_params=True, **chosen)
            made.append(k / (k[:rows].diagonal().mean() - k[:rows].mean()))
        return np.array(made)

    def mix(stack: np.ndarray) -> np.ndarray:
        weights = nnls(np.vstack(blocks), np.hstack(targets))[0] if blocks else np.zeros(len(stack))
        return np.tensordot(weights / weights.sum() if weights.any() else weights + 1 / len(stack), stack, 1)

    blocks: list[np.ndarray] = []
    targets: list[np.ndarray] = []
    scores = []
    for train, test in folds:
        stack = kernels(len(train))
        k = mix(stack)
        scores.append(
            [SVC(C=c, kernel="precomputed").fit(k[train], y[train]).score(k[test], y[test]) for c in PENALTIES]
        )
        block = stack[:, test] - stack[:, test].mean(axis=1, keepdims=True)
        blocks.append((block - block.mean(axis=2, keepdims=True)).reshape(len(stack), -1).T)
        targets.append(np.outer(y[test], y[train]).ravel())
    k, penalty = mix(kernels(rows)), PENALTIES[int(np.mean(scores, axis=0).round(12).argmax())]
    return np.asarray(SVC(C=penalty, kernel="precomputed").fit(k[:rows], y[:rows]).decision_function(k[rows:]))


def _arima(returns: np.ndarray, rows: int) -> np.ndarray:
    scaled = returns / returns[:rows].std()
    with warnings.catch_warnings(action="ignore"):
        d = int(adfuller(scaled[:rows])[1] > 0.05)
        fits = [ARIMA(scaled[:rows], order=(p, d, q)).fit() for p in range(3) for q in range(3)]
        return np.asarray(min(fits, key=lambda fit: fit.aic).apply(scaled).predict(rows, len(scaled)))


def study_stock(bars: pd.DataFrame, news: pd.DataFrame, calendar: pd.DatetimeIndex, cut: pd.Timestamp) -> pd.DataFrame:
    """Each model's scores from the last training day on."""
    days = (calendar + pd.Timedelta(hours=15)).searchsorted(news["time"], side="right")
    counts, _ = daily_counts(news["title"] + "\n" + news["text"], days, len(calendar))
    returns = np.log(bars["close"] / bars["pre_close"])
    known = int((bars.index <= cut).sum())
    scores = {"arima": _arima(returns.to_numpy(), known)}

    bars, rows = bars.assign(log_return=returns)[6:], known - 7
    y = np.where(bars["log_return"].shift(-1) > 0, 1, -1)
    words = _word_features(counts[calendar.get_indexer(bars.index)], y)
    market = _number_features(bars[["log_return", "volume", "turnover_rate", "market_cap"]].to_numpy())
    views: dict[str, tuple[Features, Iterable[int]]] = {
        "svm_return": (_number_features(bars[["log_return"]].to_numpy()), [0]),
        "svm_market": (market, [0]),
        "svm_news": (words, VOCABULARY_SIZES),
        "svm_concat": (cache(lambda rows, size: np.hstack([market(rows, size), words(rows, size)])), VOCABULARY_SIZES),
    }
    folds, chosen = list(TimeSeriesSplit(5).split(y[:rows])), {}
    for name, (features, sizes) in views.items():
        penalty, size, kernel = _search(features, sizes, y, folds)
        x, chosen[name] = features(rows, size), (features, size, kernel)
        scores[name] = SVC(C=penalty, **kernel).fit(x[:rows], y[:rows]).decision_function(x[rows:])
    for name in ("return", "market"):
        scores[f"mvl_{name}"] = _multi_view([chosen[f"svm_{name}"], chosen["svm_news"]], y, folds, rows)
    return pd.DataFrame(scores, bars.index[rows:])
