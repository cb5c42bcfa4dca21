"""Training time beside the fastest peers, on the same rows and cores.

fitd is timed from outside, as `fitctl train` on an uploaded dataset, so its time includes starting
the job and storing the model. Peers are timed in process, on arrays that are already in memory.
"""

import argparse
import io
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import faiss
import lightgbm
import numpy as np
import pandas as pd
import sklearnex.ensemble
import sklearnex.linear_model
import sklearnex.svm
import xgboost
from sklearn import ensemble, linear_model, naive_bayes, neighbors, pipeline, svm
from sklearn.feature_extraction.text import TfidfVectorizer

from server import serve
from tables import correlated, messages, nonlinear

TEST_ROWS = 20_000
RUNS = 3


@dataclass
class Workload:
    table: Callable[[int], pd.DataFrame]
    rows: int
    learner: str
    params: dict[str, object]
    peers: dict[str, Callable[[], Any]]
    # Whether predicting the test rows is timed too, for a learner that does its work then.
    is_lazy: bool = False
    column_options: str = "*:scale=none"


class FaissNeighbors:
    """The vote of the nearest rows on two classes, by Faiss's exact search."""

    def __init__(self, count: int) -> None:
        self.count = count

    def fit(self, x: np.ndarray, y: np.ndarray) -> "FaissNeighbors":
        self.index, self.y = faiss.IndexFlatL2(x.shape[1]), y
        self.index.add(x.astype(np.float32))
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        _, rows = self.index.search(x.astype(np.float32), self.count)
        return np.asarray(2 * self.y[rows].sum(axis=1) > self.count, dtype=int)


TREES: dict[str, Any] = {"n_estimators": 100, "learning_rate": 0.1}
WORKLOADS = {
    "boosting": Workload(
        nonlinear,
        500_000,
        "gradient_boosting",
        {**TREES, "num_leaves": 31, "max_bin": 255, "early_stopping_rounds": 0},
        {
            "LightGBM": lambda: lightgbm.LGBMClassifier(**TREES, verbose=-1),
            "XGBoost": lambda: xgboost.XGBClassifier(
                **TREES, max_leaves=31, max_depth=0, grow_policy="lossguide"
            ),
            "scikit-learn": lambda: ensemble.HistGradientBoostingClassifier(early_stopping=False),
        },
    ),
    "forest": Workload(
        nonlinear,
        100_000,
        "random_forest",
        {"n_estimators": 50},
        {
            "scikit-learn": lambda: ensemble.RandomForestClassifier(50, n_jobs=-1),
            "oneDAL": lambda: sklearnex.ensemble.RandomForestClassifier(50, n_jobs=-1),
        },
    ),
    "svm": Workload(
        nonlinear,
        20_000,
        "svm",
        {"kernel": "rbf", "C": 1, "gamma": 0.03},
        {
            "scikit-learn": lambda: svm.SVC(gamma=0.03, cache_size=1000),
            "oneDAL": lambda: sklearnex.svm.SVC(gamma=0.03, cache_size=1000),
        },
    ),
    "knn": Workload(
        nonlinear,
        100_000,
        "knn",
        {"n_neighbors": 9},
        {
            "scikit-learn": lambda: neighbors.KNeighborsClassifier(9),
            "Faiss": lambda: FaissNeighbors(9),
        },
        is_lazy=True,
    ),
    "logistic": Workload(
        correlated,
        500_000,
        "logistic_regression",
        {"C": 1},
        {
            "scikit-learn": linear_model.LogisticRegression,
            "oneDAL": sklearnex.linear_model.LogisticRegression,
        },
    ),
    "text": Workload(
        messages,
        200_000,
        "naive_bayes",
        {"alpha": 1},
        {
            "scikit-learn": lambda: pipeline.make_pipeline(
                TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2),
                naive_bayes.MultinomialNB(),
            ),
        },
        column_options="text:weighting=tfidf,ngrams=2,min_count=2",
    ),
}


def median_time(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def time_fit(
    load: Workload, fit: Callable[[], Any], predict: Callable[[Any], Any]
) -> tuple[float, Any]:
    if load.is_lazy:
        return median_time(lambda: predict(fit()))
    seconds, model = median_time(fit)
    return seconds, predict(model)


def inputs(table: pd.DataFrame) -> Any:
    return table.text if "text" in table else np.ascontiguousarray(table.drop(columns="y").values)


def time_peer(
    load: Workload, make: Callable[[], Any], train: pd.DataFrame, test: pd.DataFrame
) -> tuple[float, np.ndarray]:
    x, x_test = inputs(train), inputs(test)
    return time_fit(load, lambda: make().fit(x, train.y.values), lambda fit: fit.predict(x_test))


def time_fitd(load: Workload, train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, np.ndarray]:
    with serve() as fitd:
        for name, part in ("train", train), ("test", test):
            part.to_csv(fitd.folder / name, index=False)
            fitd.run("datasets", "upload", name, fitd.folder / name)
        spec = ["--target", "y", "--learner", load.learner, "--column", load.column_options]
        spec += [f"--param={key}={value}" for key, value in load.params.items()]
        seconds, printed = time_fit(
            load,
            lambda: fitd.run("train", "dataset:train", "--model", "m", "--holdout", 0, *spec),
            lambda trained: fitd.run("predict", trained.split(": ")[0], "dataset:test"),
        )
    return seconds, pd.read_csv(io.StringIO(printed)).prediction.values


def compare(name: str, load: Workload) -> None:
    table = load.table(load.rows + TEST_ROWS)
    train, test = table[: load.rows], table[load.rows :]
    results = {peer: time_peer(load, make, train, test) for peer, make in load.peers.items()}
    fastest = min(seconds for seconds, _ in results.values())
    results["fitd"] = time_fitd(load, train, test)
    for system, (seconds, guess) in results.items():
        error = np.mean(guess != test.y.values)
        print(f"{name:9} {system:13} {seconds:6.2f} s {fastest / seconds:6.2f}x  error {error:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().workloads or WORKLOADS:
        compare(name, WORKLOADS[name])


if __name__ == "__main__":
    main()
