import pickle

import numpy as np
import pandas as pd
import pytest
from fitd.sklearn import Classifier, Regressor
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import (
    parametrize_with_checks,
)

EXCEPTIONS = {"check_sample_weight_equivalence_on_dense_data": "inner folds and leaves count rows"}


@parametrize_with_checks([Classifier(), Regressor()], expected_failed_checks=lambda _: EXCEPTIONS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_weighted_least_squares_is_scikit_learns():
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(80, 3)), random.uniform(size=80)
    y = X @ [1, 2, 3] + random.normal(size=80)
    expected = linear_model.LinearRegression().fit(X, y, weights).predict(X)
    assert Regressor("linear_regression").fit(X, y, weights).predict(X) == pytest.approx(expected)


def test_a_grid_search_sets_hyperparameters_on_a_raw_frame(birds):
    X = birds.drop(columns="species").rename(columns={"sex": "target"})
    grid = GridSearchCV(Classifier("decision_tree"), {"max_depth": [1, 4]}, cv=2, n_jobs=2)
    best = pickle.loads(pickle.dumps(grid.fit(X, birds.species).best_estimator_))
    assert clone(best).get_params()["max_depth"] == best.version_.params["max_depth"] == 4
    assert (best.predict(X) == birds.species).mean() > 0.95


def test_classes_may_be_spelled_in_any_way():
    X, y = np.arange(90.0)[:, None] // 30, np.repeat(["NA", "yes", "Yes"], 30)
    fitted = Classifier("logistic_regression").fit(X, pd.Series(y))
    assert list(fitted.predict(X)) == list(y)
    assert list(fitted.classes_[fitted.predict_proba(X).argmax(axis=1)]) == list(y)
    weighted = Classifier("logistic_regression", class_weight={"yes": 1000}).fit(
        X * 0 + [[0], [1]] * 45, y
    )
    assert set(weighted.predict([[0], [1]])) == {"yes"}
