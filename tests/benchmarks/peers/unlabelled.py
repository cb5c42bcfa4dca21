"""Times k-means and PCA beside scikit-learn and oneDAL, and shows what each leaves unexplained."""

import json
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sklearnex.cluster
import sklearnex.decomposition
from sklearn import cluster, decomposition

from server import serve
from tables import correlated, nonlinear
from training import median_time


@dataclass(frozen=True)
class Workload:
    table: Callable[[], pd.DataFrame]
    learner: str
    params: dict[str, object]
    peers: dict[str, Any]
    statistic: str
    of_peer: Callable[[Any], float]


def explained(model: Any) -> float:
    return float(model.explained_variance_ratio_.sum())


PCA = {"scikit-learn": decomposition.PCA, "oneDAL": sklearnex.decomposition.PCA}
WORKLOADS = {
    "kmeans": Workload(
        lambda: nonlinear(500_000),
        "kmeans",
        {"n_clusters": 32, "n_init": 1, "max_iter": 100, "tol": 0},
        {"scikit-learn": cluster.KMeans, "oneDAL": sklearnex.cluster.KMeans},
        "inertia",
        lambda model: float(model.inertia_),
    ),
    "pca": Workload(
        lambda: correlated(500_000),
        "pca",
        {"n_components": 10},
        PCA,
        "explained_variance",
        explained,
    ),
}


def time_fitd(load: Workload, table: pd.DataFrame) -> tuple[float, float]:
    with serve() as fitd:
        table.to_csv(fitd.folder / "rows", index=False)
        fitd.run("datasets", "upload", "rows", fitd.folder / "rows")
        spec = ["--learner", load.learner, "--column", "*:scale=none", "--holdout", "0"]
        spec += [f"--param={key}={value}" for key, value in load.params.items()]
        seconds, printed = median_time(
            lambda: fitd.run("train", "dataset:rows", "--model", "m", "--json", *spec)
        )
    return seconds, json.loads(printed)["statistics"][load.statistic]


def time_peer(load: Workload, make: Any, x: np.ndarray) -> tuple[float, float]:
    seconds, model = median_time(lambda: make(**load.params).fit(x))
    return seconds, load.of_peer(model)


def main() -> None:
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or WORKLOADS:
        load = WORKLOADS[name]
        table = load.table().drop(columns="y")
        x = np.ascontiguousarray(table.values)
        results = {peer: time_peer(load, make, x) for peer, make in load.peers.items()}
        fastest = min(seconds for seconds, _ in results.values())
        results["fitd"] = time_fitd(load, table)
        for system, (seconds, value) in results.items():
            figures = f"{seconds:6.2f} s {fastest / seconds:6.2f}x  {load.statistic} {value:.6g}"
            print(f"{name:9} {system:13} {figures}")


if __name__ == "__main__":
    main()
