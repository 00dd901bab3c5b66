import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from foretest_signals.choices import PENALTIES
from foretest_signals.network import NetworkLogistic
from foretest_signals.svm import MultiViewSVC, TunedSVC, TunedSVR, View
from foretest_signals.svm.alignment import aligned_weights, moments
from foretest_signals.svm.solver import classify_path
from foretest_signals.words import LtcWords


def problem(seed, rows=90, columns=4):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) / np.sqrt(columns)
    return x, np.where(x[:, 0] + rng.normal(0, 0.6, rows) > 0, 1.0, -1.0)


def objective(coef, kernel, y):
    return coef @ kernel @ coef / 2 - coef @ y


@given(
    st.integers(0, 10_000),
    st.sampled_from([1, 4, 200]),
    st.sampled_from(["linear", "rbf", "poly"]),
    st.sampled_from(["plain", "duplicates", "contradictions", "zeros"]),
)
def test_the_solver_agrees_with_libsvm(seed, columns, name, flaw):
    x, y = problem(seed, columns=columns)
    if flaw == "zeros":
        x[::2] = 0
    elif flaw != "plain":
        x[30:60], y[30:60] = x[:30], y[:30] * (1 if flaw == "duplicates" else -1)
    kernel = pairwise_kernels(x[:70], x, metric=name, filter_params=True, gamma=0.5, coef0=0).astype(np.float32)
    train, labels = kernel[:, :70].astype(float), y[:70]
    path = classify_path(kernel, labels, PENALTIES[:-1], 1e-4)
    assert path.converged.all()
    for penalty, coef, intercept, decisions, _ in zip(PENALTIES[:-1], *path, strict=True):
        oracle = SVC(C=penalty, kernel="precomputed", tol=1e-5).fit(train, labels)
        theirs = np.zeros(70)
        theirs[oracle.support_] = oracle.dual_coef_[0]
        assert abs(coef.sum()) < 1e-7 * penalty
        assert ((coef * labels >= 0) & (coef * labels <= penalty)).all()
        assert objective(coef, train, labels) == pytest.approx(objective(theirs, train, labels), rel=1e-4)
        # Where no coefficient is free, a range of intercepts is optimal, so ours is judged by its loss.
        expected = oracle.decision_function(kernel[:, 70:].T) - oracle.intercept_
        np.testing.assert_allclose(decisions - intercept, expected, atol=0.02, rtol=0.01)
        losses = [np.maximum(1 - labels * (train @ coef + b), 0).mean() for b in (intercept, oracle.intercept_)]
        assert losses[0] <= losses[1] + 1e-4


@pytest.mark.parametrize("label", [1.0, -1.0])
def test_one_class_is_always_called(label):
    x, _ = problem(0)
    assert (TunedSVC().fit(x, np.full(len(x), label)).decision_function(x) == label).all()
    assert (MultiViewSVC().fit(x, np.full(len(x), label)).predict(x) == label).all()


def test_with_only_empty_documents_the_commoner_class_is_called():
    y = np.tile([1, -1, -1], 20)
    model = TunedSVC([View(kind="words")]).fit(sparse.csr_array((60, 5)), y)
    assert (model.predict(np.ones((3, 5))) == -1).all()


@pytest.mark.parametrize("cv", [TimeSeriesSplit(5), KFold(5)], ids=["forward", "blocks"])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_the_search_agrees_with_a_scikit_learn_pipeline(cv, kernel):
    x, y = problem(1, rows=200)
    x *= [1, 10, 1e6, 0.01]
    grid = {"C": [0.1, 1, 10], "gamma": [0.05, 0.2]}
    oracle = GridSearchCV(
        make_pipeline(MaxAbsScaler(), SVC(kernel=kernel, tol=1e-6)), {f"svc__{k}": v for k, v in grid.items()}, cv=cv
    ).fit(x[:150], y[:150])
    model = TunedSVC(kernels=[kernel], cv=cv, tol=1e-6, **grid).fit(x[:150], y[:150])
    np.testing.assert_allclose(model.cv_scores_.ravel(), oracle.cv_results_["mean_test_score"], atol=1e-9)
    assert [model.best_params_[key] for key in grid] == list(oracle.best_params_.values())
    np.testing.assert_allclose(model.decision_function(x[150:]), oracle.decision_function(x[150:]), atol=1e-3)


def documents(seed, rows=240, words=60):
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], rows)
    rates = np.full((rows, words), 0.3)
    rates[:, :3] += 0.8 * (y[:, None] > 0)
    return rng.poisson(rates), y


def test_words_are_chosen_inside_each_fold():
    counts, y = documents(2)
    grid = {"ltcwords__words": [3, 10, 40], "svc__C": [0.5, 5]}
    oracle = GridSearchCV(make_pipeline(LtcWords(), SVC(gamma=1, tol=1e-6)), grid, cv=TimeSeriesSplit(5))
    oracle.fit(counts, y)
    model = TunedSVC([View(kind="words")], kernels=["rbf"], C=[0.5, 5], gamma=[1], words=[3, 10, 40], tol=1e-6)
    model.fit(sparse.csr_array(counts), y)
    np.testing.assert_allclose(model.cv_scores_[:, :, 0].T.ravel(), oracle.cv_results_["mean_test_score"], atol=1e-9)
    np.testing.assert_allclose(model.decision_function(counts), oracle.decision_function(counts), atol=1e-3)


def test_ties_go_to_the_smaller_c():
    x = np.tile([[-1.0], [1.0]], (30, 1))
    assert TunedSVC(C=[100, 10, 1]).fit(x, x[:, 0]).best_params_ == {"C": 1, "kernel": "linear"}


def test_the_multi_view_model_is_an_svm_on_its_reported_mix():
    counts, y = documents(3)
    rng = np.random.default_rng(3)
    numbers, noise = y[:, None] * 0.5 + rng.normal(size=(len(y), 2)), rng.normal(size=(len(y), 2))
    x = np.hstack([numbers, noise, counts])
    views = [View([0, 1]), View([2, 3]), View(slice(4, None), "words")]
    model = MultiViewSVC(views, words=[5], tol=1e-6).fit(x, y)
    assert model.weights_.sum() == pytest.approx(1)
    assert 0 <= model.weights_[1] < min(model.weights_[[0, 2]])

    parts = [MaxAbsScaler().fit_transform(part) for part in (numbers, noise)] + [LtcWords(5).fit_transform(counts, y)]
    mixed = 0
    for part, weight, chosen in zip(parts, model.weights_, model.view_params_, strict=True):
        kernel = pairwise_kernels(part, metric=chosen["kernel"], filter_params=True, **chosen)
        mixed = mixed + weight * kernel / (kernel.diagonal().mean() - kernel.mean())
    oracle = SVC(kernel="precomputed", tol=1e-6, **model.best_params_).fit(mixed, y)
    np.testing.assert_allclose(model.decision_function(x), oracle.decision_function(mixed), atol=5e-3)


def test_the_weights_have_the_highest_centred_alignment():
    x, y = problem(4)
    kernels = [pairwise_kernels(x[:, :2]), pairwise_kernels(x, metric="rbf", gamma=3)]
    centre = np.eye(len(y)) - 1 / len(y)

    def alignment(share):
        mixed = centre @ (share * kernels[0] + (1 - share) * kernels[1]) @ centre
        return y @ mixed @ y / np.linalg.norm(mixed)

    best = max(np.linspace(0, 1, 501), key=alignment)
    assert aligned_weights([moments(kernels, y, y)], np.ones(2)) == pytest.approx([best, 1 - best], abs=0.002)


def test_shared_work_changes_nothing():
    memory, views = {}, [View([0]), View([1, 2, 3])]
    for seed in (0, 0, 1):
        x, y = problem(seed)
        shared, alone = (MultiViewSVC(views, memory=each).fit(x, y) for each in (memory, None))
        assert (shared.decision_function(x) == alone.decision_function(x)).all()
    assert len(memory) == 8  # two problems x two views x (its folds, its search)


SMALL = {"C": (0.1, 10), "gamma": (1.0,), "cv": 2}


@parametrize_with_checks(
    [
        TunedSVC(**SMALL),
        MultiViewSVC(**SMALL),
        TunedSVR(C=(1, 10), gamma=(0.1,), cv=2),
        LtcWords(),
        NetworkLogistic(lambda2=(0.1,), cv=2),
    ]
)
def test_scikit_learn_estimator_checks(estimator, check):
    if isinstance(estimator, NetworkLogistic) and "check_decision_proba_consistency" in repr(check):
        pytest.skip("this check passes negative counts")
    check(estimator)
