"""fitd's learners as scikit-learn estimators.

Each fit starts a private server and keeps only the model file, which predicts in this process.
"""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import grpc
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ._tables import Rows
from .embedded import load
from .errors import FitdError
from .local_server import local

__all__ = ["Classifier", "Regressor"]


class RefusedError(FitdError, ValueError):
    """scikit-learn expects ValueError for bad data and bad parameters."""


def _as_value_error(error: FitdError) -> FitdError:
    refusals = grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.FAILED_PRECONDITION
    return RefusedError(*error.args) if error.code in refusals else error


def _unused(name: str, frame: pd.DataFrame) -> str:
    while name in frame.columns:
        name += "_"
    return name


class _Estimator(BaseEstimator):
    """`options` are further keyword arguments of Client.train(), such as `columns` or `calibrate`.

    All other keyword arguments are the learner's hyperparameters, which a grid search can set.
    """

    def __init__(
        self,
        learner: str = "gradient_boosting",
        *,
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        **hyperparameters: Any,
    ) -> None:
        self.learner = learner
        self.time_limit = time_limit
        self.options = options
        self.random_state = random_state
        self.n_jobs = n_jobs
        self._hyperparameters = hyperparameters

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(super().get_params(deep)) | self._hyperparameters

    def set_params(self, **params: Any) -> Self:
        own = super().get_params(deep=False)
        super().set_params(**{name: params.pop(name) for name in own.keys() & params.keys()})
        self._hyperparameters = self._hyperparameters | params
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.non_deterministic = self.learner == "auto" or self.time_limit is not None
        return tags

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """A table keeps its types. Its columns are matched by position, as scikit-learn does."""
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        frame = Rows(X).frame
        assert frame is not None
        numbered = [f"column_{i + 1}" for i in range(frame.shape[1])]
        return frame.set_axis(getattr(self, "feature_names_in_", numbered), axis="columns")

    def _train(
        self, frame: pd.DataFrame, y: np.ndarray, sample_weight: Any, keywords: dict[str, Any]
    ) -> Self:
        check_consistent_length(frame, y, sample_weight)
        keywords["target"] = _unused("target", frame)
        added = {keywords["target"]: y}
        if sample_weight is not None:
            keywords["weight_column"] = _unused("sample_weight", frame)
            weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
            if weights.ndim != 1:
                raise ValueError("sample_weight must have one dimension")
            if not weights.any():
                raise ValueError("every sample weight is zero")
            added[keywords["weight_column"]] = weights
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        cores = os.cpu_count() or 1
        threads = self.n_jobs and max(
            self.n_jobs if self.n_jobs > 0 else cores + 1 + self.n_jobs, 1
        )
        # The caller does the holding out.
        keywords = {"holdout": 0, "seed": seed, "time_limit": self.time_limit} | keywords
        flags = ["--threads", str(threads)] if threads else []
        with local(flags=flags, progress=False) as client, tempfile.TemporaryDirectory() as folder:
            try:
                rows = frame.assign(**added)
                self.version_ = client.train(rows, "estimator", learner=self.learner, **keywords)
            except FitdError as error:
                raise _as_value_error(error) from None
            client.export_model(self.version_, Path(folder, "model"))
            self.model_ = load(Path(folder, "model"), threads=threads or 1)
        self.version_._environment = {}
        return self

    def _keywords(self, task: str) -> dict[str, Any]:
        options = dict(self.options or {})
        given = {name: value for name, value in self._hyperparameters.items() if value is not None}
        return options | {"task": task, "params": dict(options.get("params", {})) | given}

    def _target(self, y: Any, dtype: Any) -> np.ndarray:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        checked = check_array(y, dtype=dtype, ensure_2d=False, input_name="y", estimator=self)
        return np.asarray(column_or_1d(checked, warn=True))

    def _predict(self, X: Any, **keywords: Any) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        try:
            return self.model_.predict(self._frame(X, reset=False), **keywords)
        except FitdError as error:
            raise _as_value_error(error) from None


class Classifier(ClassifierMixin, _Estimator):
    __doc__ = _Estimator.__doc__

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, labels = self._frame(X, reset=True), self._target(y, None)
        check_classification_targets(labels)
        # The model's labels are the classes' positions, so that a class may be any object.
        self.classes_, positions = np.unique(labels, return_inverse=True)
        position_of = {label: i for i, label in enumerate(self.classes_.tolist())}
        keywords = self._keywords("classification")
        try:
            if "positive" in keywords:
                keywords["positive"] = position_of[keywords["positive"]]
            if isinstance(weights := keywords["params"].get("class_weight"), Mapping):
                keywords["params"]["class_weight"] = {position_of[k]: weights[k] for k in weights}
        except KeyError as label:
            raise ValueError(f"y has no class {label}") from None
        return self._train(frame, positions, sample_weight, keywords)

    def predict(self, X: Any) -> np.ndarray:
        positions = self._predict(X)["prediction"].to_numpy()
        return np.asarray(self.classes_[positions])

    def predict_proba(self, X: Any) -> np.ndarray:
        found = self._predict(X, probabilities=True)
        # A class whose rows all have no weight is unknown to the model.
        names = [f"probability_{i}" for i in range(len(self.classes_))]
        return np.asarray(found.reindex(columns=names, fill_value=0.0).to_numpy(copy=True))


class Regressor(RegressorMixin, _Estimator):
    __doc__ = _Estimator.__doc__

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, target = self._frame(X, reset=True), self._target(y, np.float64)
        return self._train(frame, target, sample_weight, self._keywords("regression"))

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self._predict(X)["prediction"].to_numpy(copy=True))
