"""Training time beside the fastest peers, on the same rows and cores.

fitd is timed from outside, as `fitctl train` on an uploaded dataset, so its time includes starting
the job and storing the model. Peers are timed in process, on arrays that are already in memory.
"""

import argparse
import io
import json
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import faiss
import lightgbm
import numpy as np
import pandas as pd
import sklearnex.cluster
import sklearnex.ensemble
import sklearnex.linear_model
import sklearnex.svm
import torch
import xgboost
from sklearn import (
    cluster,
    ensemble,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    pipeline,
    svm,
)
from sklearn.feature_extraction.text import TfidfVectorizer

from server import Fitd, serve
from tables import amounts, correlated, linear, messages, nonlinear, save

TEST_ROWS = 20_000
RUNS = 3


def error_rate(guess: np.ndarray, test: pd.DataFrame) -> float:
    return float(np.mean(guess != test.y.values))


def rmse(guess: np.ndarray, test: pd.DataFrame) -> float:
    return float(np.sqrt(np.mean((guess - test.y.values) ** 2)))


def inertia(guess: np.ndarray, test: pd.DataFrame) -> float:
    return float(((test - test.groupby(guess).transform("mean")) ** 2).values.sum() / len(test))


@dataclass
class Workload:
    table: Callable[[int], pd.DataFrame]
    rows: int
    learner: str
    params: dict[str, object]
    peers: dict[str, Callable[[], Any]]
    # Whether predicting the test rows is timed too, for a learner that does its work then.
    is_lazy: bool = False
    column: str = "*"
    column_options: dict[str, object] = field(default_factory=lambda: {"scale": "none"})
    search: dict[str, object] | None = None
    loss: Callable[[np.ndarray, pd.DataFrame], float] = error_rate

    def spec(self) -> str:
        """As JSON."""
        spec = {"learner": self.learner, "params": self.params, "search": self.search}
        columns = [{"name": self.column, "options": self.column_options}]
        targets = [] if self.loss is inertia else ["y"]
        task = "TASK_CLASSIFICATION" if self.loss is error_rate else "TASK_UNSPECIFIED"
        return json.dumps({**spec, "task": task, "columns": columns, "targets": targets})

    def upload(self, fitd: Fitd, train: pd.DataFrame) -> list[object]:
        """Returns the words that make fitctl train."""
        save(train, fitd.folder / "train")
        fitd.run("datasets", "upload", "train", fitd.folder / "train")
        (fitd.folder / "spec").write_text(self.spec())
        return [
            "train",
            "dataset:train",
            "--model=m",
            "--holdout=0",
            "--spec",
            fitd.folder / "spec",
        ]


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


class TorchMlp:
    def fit(self, x: np.ndarray, y: np.ndarray) -> "TorchMlp":
        nn, rows, classes = torch.nn, torch.tensor(x, dtype=torch.float32), torch.tensor(y)
        self.net = nn.Sequential(
            nn.Linear(x.shape[1], 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 2)
        )
        adam = torch.optim.Adam(self.net.parameters(), 1e-3, fused=True)
        for _ in range(10):
            for batch in torch.randperm(len(rows)).split(200):
                adam.zero_grad()
                nn.functional.cross_entropy(self.net(rows[batch]), classes[batch]).backward()
                adam.step()
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(self.net(torch.tensor(x, dtype=torch.float32)).argmax(1))


ALPHAS = [float(f"{alpha:.3g}") for alpha in np.logspace(-4, 0, 20)]
LLOYD: dict[str, Any] = {"n_clusters": 32, "n_init": 1, "max_iter": 100, "tol": 0}
MLP: dict[str, Any] = {"hidden_layer_sizes": [128, 64], "max_iter": 10, "batch_size": 200}
MLP |= {"learning_rate_init": 1e-3, "early_stopping": False}
TREES: dict[str, Any] = {"n_estimators": 100, "learning_rate": 0.1}
BOOSTING: dict[str, Any] = {**TREES, "num_leaves": 31, "max_bin": 255, "early_stopping_rounds": 0}


def objective_workload(objective: str) -> Workload:
    return Workload(
        lambda rows: amounts(rows, objective),
        500_000,
        "gradient_boosting",
        {**BOOSTING, "objective": objective},
        {"LightGBM": lambda: lightgbm.LGBMRegressor(**TREES, objective=objective, verbose=-1)},
        loss=rmse,
    )


WORKLOADS = {
    "boosting": Workload(
        nonlinear,
        500_000,
        "gradient_boosting",
        BOOSTING,
        {
            "LightGBM": lambda: lightgbm.LGBMClassifier(**TREES, verbose=-1),
            "XGBoost": lambda: xgboost.XGBClassifier(
                **TREES, max_leaves=31, max_depth=0, grow_policy="lossguide"
            ),
            "scikit-learn": lambda: ensemble.HistGradientBoostingClassifier(early_stopping=False),
        },
    ),
    **{name: objective_workload(name) for name in ("poisson", "gamma", "tweedie", "huber")},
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
        column="text",
        column_options={"weighting": "tfidf", "ngrams": 2, "min_count": 2},
    ),
    "kmeans": Workload(
        lambda rows: nonlinear(rows).drop(columns="y"),
        500_000,
        "kmeans",
        LLOYD,
        {
            "scikit-learn": lambda: cluster.KMeans(**LLOYD),
            "oneDAL": lambda: sklearnex.cluster.KMeans(**LLOYD),
        },
        loss=inertia,
    ),
    "mlp": Workload(
        nonlinear,
        100_000,
        "mlp",
        MLP,
        {"scikit-learn": lambda: neural_network.MLPClassifier(**MLP), "PyTorch": TorchMlp},
    ),
    "tuning": Workload(
        linear,
        200_000,
        "lasso",
        {},
        {"scikit-learn": lambda: linear_model.LassoCV(alphas=ALPHAS, cv=5)},
        search={"method": "SEARCH_METHOD_GRID", "space": [{"key": "alpha", "values": ALPHAS}]},
        loss=rmse,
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
    x = table.drop(columns="y", errors="ignore")
    if "text" in x:
        return x.text
    return x if "category" in list(x.dtypes) else np.ascontiguousarray(x.values)


def time_peer(
    load: Workload, make: Callable[[], Any], train: pd.DataFrame, test: pd.DataFrame
) -> tuple[float, np.ndarray]:
    x, x_test = inputs(train), inputs(test)
    y = train.y.values if "y" in train else None
    return time_fit(load, lambda: make().fit(x, y), lambda fit: fit.predict(x_test))


def time_fitd(load: Workload, train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, np.ndarray]:
    with serve() as fitd:
        words = load.upload(fitd, train)
        save(test, fitd.folder / "test")
        fitd.run("datasets", "upload", "test", fitd.folder / "test")
        seconds, printed = time_fit(
            load,
            lambda: fitd.run(*words),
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
        loss = load.loss(guess, test)
        figures = f"{seconds:6.2f} s {fastest / seconds:6.2f}x  loss {loss:.4f}"
        print(f"{name:16} {system:13} {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().workloads or WORKLOADS:
        compare(name, WORKLOADS[name])


if __name__ == "__main__":
    main()
