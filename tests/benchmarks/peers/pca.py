"""Times PCA beside scikit-learn and oneDAL, and shows the share of the variance that each keeps."""

import json
import warnings
from typing import Any

import numpy as np
import pandas as pd
import sklearnex.decomposition
from sklearn import decomposition

from server import serve
from tables import correlated, save
from training import median_time

COMPONENTS = 10
PEERS = {"scikit-learn": decomposition.PCA, "oneDAL": sklearnex.decomposition.PCA}


def time_fitd(table: pd.DataFrame) -> tuple[float, float]:
    with serve() as fitd:
        save(table, fitd.folder / "rows")
        fitd.run("datasets", "upload", "rows", fitd.folder / "rows")
        spec = ["--learner=pca", "--column=*:scale=none", f"--param=n_components={COMPONENTS}"]
        seconds, printed = median_time(
            lambda: fitd.run("train", "dataset:rows", "--model=m", "--holdout=0", "--json", *spec)
        )
    return seconds, json.loads(printed)["statistics"]["explained_variance"]


def time_peer(make: Any, x: np.ndarray) -> tuple[float, float]:
    seconds, model = median_time(lambda: make(COMPONENTS).fit(x))
    return seconds, float(model.explained_variance_ratio_.sum())


def main() -> None:
    warnings.simplefilter("ignore")
    table = correlated(500_000).drop(columns="y")
    x = np.ascontiguousarray(table.values)
    results = {peer: time_peer(make, x) for peer, make in PEERS.items()}
    fastest = min(seconds for seconds, _ in results.values())
    results["fitd"] = time_fitd(table)
    for system, (seconds, share) in results.items():
        print(f"{system:13} {seconds:6.2f} s {fastest / seconds:6.2f}x  explains {share:.6g}")


if __name__ == "__main__":
    main()
